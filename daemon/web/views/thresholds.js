// A slider under each threshold's curve. The curve gives the figures while the slider moves, and
// the daemon is asked again once it rests, since the other curves may have changed.
import { markedCurve } from "../lib/chart.js";
import { fill, h } from "../lib/dom.js";
import { bytes, count, message, words } from "../lib/format.js";
import { Panel } from "../lib/panel.js";
import { card, command, figures, hint } from "../lib/widgets.js";

/** @typedef {import("../lib/scope.js").Scope} Scope */
/** @typedef {import("../lib/scope.js").Threshold} Threshold */

const REST_MS = 200;
/** @type {Array<[number, string]>} */
const TICKS = [0, 25, 50, 75, 100].map((value) => [value, `${value}%`]);
/** @type {Array<[keyof Totals, string, (value: number) => string]>} */
const FIGURES = [["methods", "Methods", count], ["classes", "Classes", count],
  ["preloaded_classes", "Preloaded classes", count], ["code_bytes", "Dex code", bytes]];

class Slider {
  /**
   * @param {Scope} scope
   * @param {Threshold} threshold
   * @param {(value: number, totals: Totals) => void} moved
   */
  constructor(scope, threshold, moved) {
    this.threshold = threshold;
    /** @type {Array<Totals & {value: number}>} */
    this.points = [];
    /** The other options, as they were for `points`. */
    this.basis = "";
    this.mark = (/** @type {[number, number]} */ _point) => {};
    this.readout = h("span", { class: "readout" });
    this.plot = h("div", {},
      h("div", { class: "chart" }, h("p", { class: "loading" }, "Sweeping…")));
    this.input = h("input", {
      type: "range", min: 0, max: 100, disabled: true, name: threshold.option,
      value: scope.trial[threshold.option] || 0, "aria-label": threshold.label,
    });
    this.input.addEventListener("input", () => moved(this.input.valueAsNumber, this.show()));
    this.element = h("section", { class: "card slider" },
      h("div", { class: "toolbar spread" }, h("h2", {}, threshold.label), this.readout),
      this.plot, this.input);
  }

  /**
   * @param {Sweep} sweep
   * @param {string} basis
   */
  take(sweep, basis) {
    const { figure, label } = this.threshold;
    const top = Math.max(...sweep.points.map((point) => point[figure]));
    const curve = markedCurve(
      { label: `${words(figure)} by ${label.toLowerCase()}`, x: [0, 100], ticks: TICKS, top },
      sweep.points.map((point) => [point.value, point[figure]]));

    if (this.input.disabled) {
      this.input.valueAsNumber = sweep.value;
      this.input.disabled = false;
    }
    this.points = sweep.points;
    this.basis = basis;
    this.mark = curve.mark;
    fill(this.plot, curve.element);
    this.show();
  }

  /** Marks the slider's point on the curve, and returns it. */
  show() {
    const { figure } = this.threshold;
    const point = this.points[this.input.valueAsNumber];
    const amount = `${count(point[figure])} ${words(figure)}`;

    this.mark([point.value, point[figure]]);
    fill(this.readout, h("strong", {}, `${point.value}%`), ` · ${amount}`);
    this.input.setAttribute("aria-valuetext", `${point.value}%: ${amount}`);
    return point;
  }
}

/**
 * @param {Scope} scope
 * @param {Totals} totals
 * @param {Totals | undefined} start
 */
function summary(scope, totals, start) {
  const shown = FIGURES.filter(([key]) => scope.kind.figures.includes(key));

  return figures(...shown.map(([key, label, show]) => {
    const change = start ? totals[key] - start[key] : 0;
    const note = change === 0 ? "unchanged"
      : `${change > 0 ? "+" : "−"}${show(Math.abs(change))}`;
    return /** @type {[string, string, string]} */ ([label, show(totals[key]), note]);
  }));
}

/** @param {Questions["what-if"]} answer */
function recipe(answer) {
  const warnings = answer.warnings.map((text) => h("p", { class: "notice warn" }, message(text)));

  return [warnings, h("div", { class: "columns" },
    card("Publish this once", command(answer.command),
      hint("Moving a slider publishes nothing.")),
    answer.job && card("Publish it on a schedule", command(JSON.stringify(answer.job, null, 2)),
      hint("Add this to “jobs” in the configuration, and reload the daemon.")))];
}

/** @type {import("../views.js").RenderTab} */
export function thresholds(page, scope) {
  const totals = h("div", { class: "totals", "aria-live": "polite" });
  /** @type {Totals | undefined} the figures with no threshold moved */
  let start;
  let timer = 0;

  const sliders = scope.thresholds.map((threshold) =>
    new Slider(scope, threshold, (value, point) => {
      fill(totals, summary(scope, point, start));
      outcome.cancel();
      clearTimeout(timer);
      timer = setTimeout(() => page.signal.aborted || outcome.load(), REST_MS);
      page.set({ [threshold.option]: value });
    }));

  const grid = h("div", { class: "columns" }, sliders.map(({ element }) => element));

  /** @param {import("../lib/api.js").Api} api */
  async function refresh(api) {
    const { options, trial } = scope;
    /** @type {Questions["what-if"] | undefined} */
    let answer;

    // Some files have no sweeps, so this may be the only answer that names the others.
    if (!start && (Object.keys(trial).length > 0 || scope.query.file)) {
      const untried = Object.entries(options).filter(([key]) => !(key in trial));
      start = await scope.ask(api, "what-if", {}, Object.fromEntries(untried));
    }
    for (const slider of sliders) {
      const { option } = slider.threshold;
      const basis = JSON.stringify({ ...trial, [option]: undefined });
      if (slider.basis !== basis) {
        const swept = await scope.ask(api, "what-if", { sweep: option }, options);
        answer = swept;
        start = start || swept;
        slider.take(swept.sweep, basis);
        fill(totals, summary(scope, swept, start));
      }
    }
    return recipe(answer || await scope.ask(api, "what-if", {}, options));
  }

  const outcome = new Panel(page, "Counting…", (api) => {
    totals.hidden = grid.hidden = false;
    return refresh(api).catch((error) => {
      totals.hidden = grid.hidden = sliders[0].points.length === 0;
      throw error;
    });
  });

  return [totals, grid, outcome.element];
}
