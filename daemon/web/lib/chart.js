// Line and bar charts. Each has a label for screen readers, and its view gives the figures too.
import { fill, h, responsive, svg } from "./dom.js";
import { compact } from "./format.js";

/** @typedef {(value: number) => number} Scale */
/** @typedef {{name: string, points: Array<[number, number]>}} Series */
/** @typedef {{name: string, note: string, at: [number, number], shape: number}} Pin */
/**
 * @typedef {object} Axes
 * @property {string} label
 * @property {[number, number]} x its range
 * @property {Array<[number, string]>} ticks on it, of which every n-th is shown as room allows
 * @property {number} top the highest value
 * @property {number} [bottom] the lowest level, if not 0
 * @property {(value: number) => string} [unit]
 */

// charts.css lines the sliders up with `left` and `right`.
const MARGIN = { left: 46, right: 20, top: 10, bottom: 24 };
const LETTER_PIXELS = 7;
const GRID_LINES = 4;
// A diamond and a square, around the point. charts.css has the same for the legend.
const PIN_SHAPES = ["m0,-9l9,9l-9,9l-9,-9z", "m-6,-6h12v12h-12z"];

/**
 * Round whole values from 0 to at least `top`.
 * @param {number} top
 */
function roundTicks(top) {
  const least = Math.max(top / GRID_LINES, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const steps = [1, 2, 2.5, 5, 10].map((factor) => factor * power);
  const step = steps.find((size) => size >= least && Number.isInteger(size)) || least;
  return Array.from({ length: Math.max(Math.ceil(top / step), 1) + 1 }, (_, i) => i * step);
}

/**
 * @param {Axes} axes
 * @param {(x: Scale, y: Scale) => Content} marks
 */
function chart({ label, x: [first, last], ticks, top, bottom = 0, unit = compact }, marks) {
  const levels = roundTicks(top - bottom).map((level) => level + bottom);
  const tickRoom = LETTER_PIXELS * (3 + Math.max(...ticks.map(([, text]) => text.length)));
  const box = h("div", { class: "chart", role: "img", "aria-label": label });

  return responsive(box, (width, height) => {
    const across = width - MARGIN.left - MARGIN.right;
    const floor = height - MARGIN.bottom;
    /** @type {Scale} */
    const x = (value) => MARGIN.left + (across * (value - first)) / (last - first || 1);
    /** @type {Scale} */
    const y = (value) =>
      floor - ((floor - MARGIN.top) * (value - bottom)) / (levels[levels.length - 1] - bottom);
    const stride = Math.ceil((ticks.length * tickRoom) / Math.max(across, 1));

    return svg("svg", { width, height },
      levels.map((level) => [
        svg("line", { class: "grid", x1: x(first), x2: x(last), y1: y(level), y2: y(level) }),
        svg("text", { x: MARGIN.left - 8, y: y(level) + 4, "text-anchor": "end" }, unit(level)),
      ]),
      ticks.map(([value, text], i) => i % stride === 0 &&
        svg("text", { x: x(value), y: height - 6, "text-anchor": "middle" }, text)),
      marks(x, y));
  });
}

/**
 * @param {number[][]} points
 * @param {Scale} x
 * @param {Scale} y
 */
const trace = (points, x, y) => points.map((point) => `${x(point[0])},${y(point[1])}`).join(" ");

/** @param {Array<[name: string, colour: string]>} entries */
const legend = (entries) => h("ul", { class: "legend" },
  entries.map(([name, colour]) => h("li", { class: colour }, name)));

/**
 * @param {Axes} axes
 * @param {Series[]} series
 */
export function lineChart(axes, series) {
  const plot = chart(axes, (x, y) => series.map(({ name, points }, i) =>
    svg("g", { class: `series-${i}` },
      svg("polyline", { class: "line", points: trace(points, x, y) }),
      points.map(([at, value]) => svg("circle", { cx: x(at), cy: y(value), r: 3.5 },
        svg("title", {}, `${name}: ${(axes.unit || compact)(value)}`))))));
  return [legend(series.map(({ name }, i) => [name, `series-${i}`])), plot];
}

/**
 * A filled curve, with a marker that `mark` moves or hides.
 * @param {Axes} axes
 * @param {Array<[number, number]>} points
 * @param {Pin[]} pins
 */
export function markedCurve(axes, points, pins) {
  const marker = svg("g", { class: "marker" });
  /** @type {[number, number] | null} */
  let marked = null;
  let place = () => {};
  const plot = chart(axes, (x, y) => {
    place = () => fill(marker, marked && [
      svg("line", { x1: x(marked[0]), x2: x(marked[0]), y1: MARGIN.top, y2: y(0) }),
      svg("circle", { cx: x(marked[0]), cy: y(marked[1]), r: 4.5 })]);
    place();
    const outline = [[points[0][0], 0], ...points, [points[points.length - 1][0], 0]];
    return svg("g", { class: "series-0" },
      svg("polygon", { class: "area", points: trace(outline, x, y) }),
      svg("polyline", { class: "line", points: trace(points, x, y) }),
      pins.map(({ name, at, shape }) => svg("path",
        { class: `pin pin-${shape}`, d: `M${x(at[0])},${y(at[1])}${PIN_SHAPES[shape]}` },
        svg("title", {}, name))),
      marker);
  });
  const mark = (/** @type {typeof marked} */ point) => {
    marked = point;
    place();
  };
  const key = legend(pins.map((pin) => [`${pin.name}: ${pin.note}`, `pin pin-${pin.shape}`]));
  return { element: [pins.length > 0 && key, plot], mark };
}

/**
 * Bar i stands from i to i + 1, with a part for each of `parts`.
 * @param {Axes} axes
 * @param {Array<[name: string, colour: string]>} parts
 * @param {Array<{title: string, values: number[]}>} bars
 */
export function stackedBars(axes, parts, bars) {
  const plot = chart(axes, (x, y) => bars.map(({ title, values }, i) => {
    const width = (x(1) - x(0)) * 0.8;
    let level = y(0);
    return svg("g", {}, svg("title", {}, title), values.map((value, part) => {
      // One refusal among thousands of uploads must still show.
      const height = value && Math.max(y(0) - y(value), 2);
      level -= height;
      return value > 0 &&
        svg("rect", { class: parts[part][1], x: x(i + 0.1), y: level, width, height });
    }));
  }));
  return [legend(parts), plot];
}
