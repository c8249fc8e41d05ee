// One setting: its curve, a slider under that, and a box for an exact value.
import { markedCurve } from "./chart.js";
import { fill, h } from "./dom.js";
import { compact, count, counted, percent, words } from "./format.js";
import { BUDGET, parseSetting, spellSetting, whatFits } from "./settings.js";

/** @typedef {import("./settings.js").Setting} Setting */
/** @typedef {import("./chart.js").Pin} Pin */

const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

/**
 * People group thousands with commas, dots or blanks. "1,5" is not grouped, and must not become 15.
 * @param {string} text
 */
const withoutGrouping = (text) =>
  (/^\d{1,3}([,.\s]\d{3})+$/.test(text) ? text.replace(/\D/g, "") : text);

export class Slider {
  /**
   * @param {Setting} setting
   * @param {(value: number | null) => void} moved
   * @param {() => void} released the user has let go of it, or entered a value
   */
  constructor(setting, moved, released) {
    const { option, label } = setting;

    this.setting = setting;
    /** @type {Sweep["points"]} */
    this.points = [];
    /** @type {Pin[]} */
    this.pins = [];
    /** @type {number | null} */
    this.value = null;
    /** @type {Totals | undefined} */
    this.totals = undefined;
    /** @type {number | null} the value before the user began to type */
    this.untyped = null;
    this.mark = (/** @type {[number, number] | null} */ _point) => {};

    this.readout = h("span", { class: "readout" });
    this.complaint = h("div", { role: "alert" });
    this.plot = h("div", {},
      h("div", { class: "chart" }, h("p", { class: "loading" }, "Sweeping…")));
    /** @type {HTMLInputElement} */
    this.range = h("input", {
      type: "range", disabled: true, name: option, "aria-label": label,
      oninput: () => moved(this.range.valueAsNumber), onpointerup: released,
    });
    /** @type {HTMLInputElement} */
    this.box = h("input", {
      class: "exact", inputmode: "decimal", "aria-label": `Exact ${label.toLowerCase()}`,
      placeholder: setting === BUDGET && "none",
      onfocus: () => this.beginTyping(),
      oninput: () => this.type(moved),
      onchange: () => this.enter(moved, released),
    });
    this.element = h("section", { class: "card slider" },
      h("div", { class: "toolbar spread" },
        h("div", { class: "field" }, h("h2", {}, label), this.box,
          h("span", {}, setting === BUDGET ? "methods" : "%")),
        this.readout),
      this.complaint, this.plot, this.range);
  }

  /** The value in the box, or undefined if it has none. */
  get typed() {
    const text = this.box.value.trim();
    // In many countries a share has a decimal comma.
    const plain = this.setting === BUDGET ? withoutGrouping(text) || spellSetting(null)
      : text.replace(",", ".").replace(/\s*%$/, "");
    return parseSetting(this.setting, plain);
  }

  beginTyping() {
    this.untyped = this.value;
  }

  /**
   * An empty box may only be on its way to another value.
   * @param {(value: number | null) => void} moved
   */
  type(moved) {
    fill(this.complaint);
    if (typeof this.typed === "number" && this.typed !== this.value) {
      moved(this.typed);
    }
  }

  /**
   * The start of a wrong entry, such as the 15 of 150, has been in force, and must not stay so.
   * @param {(value: number | null) => void} moved
   * @param {() => void} released
   */
  enter(moved, released) {
    const { typed } = this;
    const text = this.box.value;
    const value = typed === undefined ? this.untyped : typed;

    if (value !== this.value) {
      moved(value);
    }
    if (typed === undefined) {
      this.box.value = String(value ?? "");
      fill(this.complaint, h("p", { class: "notice warn" },
        `“${text}” is not ${whatFits(this.setting)}, so the value is as before.`));
    }
    this.beginTyping();
    released();
  }

  /**
   * @param {Sweep["points"]} points
   * @param {Pin[]} pins other profiles, to mark beside the curve
   */
  draw(points = this.points, pins = this.pins) {
    this.points = points;
    this.pins = pins;
    if (points.length === 0) {
      return;
    }
    const { figure, label } = this.setting;
    const isBudget = this.setting === BUDGET;
    const step = points.length > 1 ? points[1].value : 1;
    const widest = Math.max(points[points.length - 1].value, ...pins.map(({ at }) => at[0]));
    const end = step * Math.ceil(widest / step);
    /** @type {Array<[number, number]>} */
    const curve = points.map((point) =>
      [isBudget ? point.methods : point.value, point[figure] ?? 0]);
    const drawn = markedCurve({
      label: isBudget ? "Share of the votes covered, by number of methods"
        : `${words(figure)} by ${label.toLowerCase()}`,
      x: [0, end],
      ticks: QUARTERS.map((part) => Math.round(part * end))
        .map((at) => [at, isBudget ? compact(at) : `${at}%`]),
      top: isBudget ? 100 : Math.max(...curve.map(([, height]) => height)),
      unit: isBudget ? (value) => `${value}%` : compact,
    }, curve, pins);

    Object.assign(this.range, { max: end, step, disabled: false });
    this.mark = drawn.mark;
    fill(this.plot, drawn.element);
    this.show(this.value, this.totals);
  }

  /**
   * @param {number | null} value
   * @param {Totals | undefined} totals of the present selection, if they are known yet
   */
  show(value, totals) {
    const { figure } = this.setting;
    const isBudget = this.setting === BUDGET;
    const height = totals?.[figure];
    const across = isBudget ? totals?.methods : value;
    let amount = "…";

    if (totals && height !== undefined) {
      amount = isBudget ? `${count(totals.methods)} methods cover ${percent(height)} of the votes`
        : counted(height, figure === "methods" ? "method" : "class");
    }
    // An answer must not wipe out what the user is typing.
    if (document.activeElement !== this.box || (value !== this.value && value !== this.typed)) {
      this.box.value = String(value ?? "");
    }
    if (value !== this.value) {
      fill(this.complaint);
    }
    this.value = value;
    this.totals = totals;
    this.range.valueAsNumber = value ?? across ?? this.range.valueAsNumber;
    this.range.setAttribute("aria-valuetext", `${value ?? "none"}: ${amount}`);
    this.mark(typeof across === "number" && height !== undefined ? [across, height] : null);
    fill(this.readout, amount);
  }
}
