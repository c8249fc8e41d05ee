// A squarified treemap of links. It is one stop for Tab, and the arrow keys move within it.
import { h, responsive, visible } from "./dom.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/**
 * @typedef {object} Tile
 * @property {string[]} labels ever shorter; the first that fits is shown
 * @property {string} title
 * @property {string} detail
 * @property {number} size
 * @property {string} target
 * @property {Tile[]} inside drawn within it, for the mouse, as room allows
 */

const SMALLEST_TILE_AREA = 500;
const LABEL_ROOM = { width: 52, height: 24 };
const LABEL_PADDING = 14;
const LETTER_PIXELS = 7.5;
const DETAIL_HEIGHT = 44;
const FRAME = { head: 24, edge: 3 };
const NESTING_ROOM = { width: 120, height: 90 };
const COLOURS = 6;
/** @type {Record<string, number>} */
const ARROWS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * How far from square the worst of these areas is, when they share a strip of this length.
 * @param {number[]} areas
 * @param {number} length
 */
function worstRatio(areas, length) {
  const square = (sum(areas) / length) ** 2;
  return Math.max(Math.max(...areas) / square, square / Math.min(...areas));
}

/**
 * Divides a box in proportion to positive sizes, which are best given largest first.
 * @param {number[]} sizes
 * @param {number} width
 * @param {number} height
 */
export function squarify(sizes, width, height) {
  const scale = (width * height) / sum(sizes);
  const areas = sizes.map((size) => size * scale);
  /** @type {Box[]} */
  const boxes = [];
  let [x, y] = [0, 0];

  while (areas.length > 0) {
    const upright = width - x >= height - y;
    const length = upright ? height - y : width - x;
    const strip = areas.splice(0, 1);
    while (areas.length > 0 &&
      worstRatio([...strip, areas[0]], length) <= worstRatio(strip, length)) {
      strip.push(...areas.splice(0, 1));
    }
    const depth = sum(strip) / length;
    let along = 0;
    for (const area of strip) {
      boxes.push(upright ? { x, y: y + along, width: depth, height: area / depth }
        : { x: x + along, y, width: area / depth, height: depth });
      along += area / depth;
    }
    [x, y] = upright ? [x + depth, y] : [x, y + depth];
  }
  return boxes;
}

/** @param {Box} box */
const styleOf = ({ x, y, width, height }) =>
  ({ left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });

/**
 * @param {Box} box
 * @param {Tile} tile
 */
function caption({ width, height }, { labels, detail }) {
  const letters = (width - LABEL_PADDING) / LETTER_PIXELS;
  const label = labels.find((text) => text.length <= letters) || labels[labels.length - 1];

  return width >= LABEL_ROOM.width && height >= LABEL_ROOM.height && [h("bdi", {}, label),
    height >= DETAIL_HEIGHT && detail.length <= letters + 1 && h("small", {}, detail)];
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const links = [.../** @type {Element} */ (event.currentTarget).querySelectorAll("a")]
    .filter((tile) => tile.dataset.key);
  const index = links.findIndex((tile) => tile === event.target);
  const next = event.key in ARROWS && !event.altKey && links[index + ARROWS[event.key]];

  if (next) {
    event.preventDefault();
    links[index].tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  }
}

/**
 * Tiles too small to hit share a last box with whatever else makes up `total`.
 * @param {Tile[]} tiles
 * @param {number} total
 * @param {Box} frame
 */
function arrange(tiles, total, { x, y, width, height }) {
  const shown = tiles.filter(({ size }) => (size / total) * width * height >= SMALLEST_TILE_AREA)
    .sort((a, b) => b.size - a.size);
  const sizes = shown.map(({ size }) => size);
  const rest = total - sum(sizes);
  // That box is cut off first, or the last tiles would be slivers beside it.
  const share = 1 - rest / total;
  const [across, down] = width > height ? [width * share, height] : [width, height * share];
  const boxes = [...squarify(sizes, across, down), width > height
    ? { x: across, y: 0, width: width - across, height }
    : { x: 0, y: down, width, height: height - down }];

  return { shown, rest, boxes: boxes.map((box) => ({ ...box, x: x + box.x, y: y + box.y })) };
}

/** @param {Tile} tile */
const titleOf = (tile) => visible(`${tile.title}: ${tile.detail}`);

/**
 * @param {Tile} tile
 * @param {Box} box
 * @param {string} colour
 */
function nested(tile, { x, y, width, height }, colour) {
  const { head, edge } = FRAME;
  const { shown, boxes } = arrange(tile.inside, tile.size,
    { x: x + edge, y: y + head, width: width - 2 * edge, height: height - head - edge });

  return h("div", { "aria-hidden": "true" }, shown.map((part, i) => h("a", {
    class: `tile inner ${colour}`, style: styleOf(boxes[i]), title: titleOf(part),
    href: part.target, tabindex: -1,
  }, caption(boxes[i], part))));
}

/**
 * @param {Tile} tile
 * @param {Box} box
 * @param {number} rank
 */
function draw(tile, box, rank) {
  const colour = `colour-${rank % COLOURS}`;
  const title = titleOf(tile);
  const nests = tile.inside.length > 0 &&
    box.width >= NESTING_ROOM.width && box.height >= NESTING_ROOM.height;

  return [h("a", {
    class: `tile ${colour} ${nests ? "outer" : ""}`, style: styleOf(box), title,
    "aria-label": title, href: tile.target, tabindex: rank === 0 ? 0 : -1, "data-key": tile.target,
  }, caption(box, tile)), nests && nested(tile, box, colour)];
}

/**
 * @param {Tile[]} tiles
 * @param {number} total
 * @param {(shown: number, size: number) => string} describeRest
 */
export function treemap(tiles, total, describeRest) {
  const map = h("div",
    { class: "treemap", role: "group", "aria-label": "Treemap", onkeydown: moveFocus });

  return responsive(map, (width, height) => {
    const { shown, boxes, rest } = arrange(tiles, total, { x: 0, y: 0, width, height });
    const [last, text] = [boxes[shown.length], describeRest(shown.length, rest)];
    const classes = last.width < last.height ? "tile rest upright" : "tile rest";

    return [shown.map((tile, i) => draw(tile, boxes[i], i)), rest > 0 &&
      h("div", { class: classes, style: styleOf(last), title: text },
        Math.min(last.width, last.height) >= LABEL_ROOM.height && h("span", {}, text))];
  });
}
