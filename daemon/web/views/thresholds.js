// How large the selection should be: a budget and the thresholds, each on its curve. A curve gives
// the figures while its slider moves. The daemon is asked once that rests, and until it has
// answered, nothing from before is left to be taken for the present.
import { fill, h } from "../lib/dom.js";
import { bytes, count, message, percent, signed } from "../lib/format.js";
import { filePicker, localFile } from "../lib/local_file.js";
import { isFinal, Panel, warnings } from "../lib/panel.js";
import { BUDGET, describeSetting, spellSetting } from "../lib/settings.js";
import { Slider } from "../lib/slider.js";
import { card, figures, hint, link } from "../lib/widgets.js";
import { otherFiles } from "./other_files.js";
import { publishing } from "./publishing.js";
import { fetchedResult, fileProfile, scores } from "./scores.js";
import { outliers } from "./set_aside.js";

/** @typedef {import("../lib/api.js").Api} Api */
/** @typedef {import("../lib/scope.js").Scope} Scope */

const REST_MS = 200;
// As on the command line, a first budget takes the place of the threshold.
const FIRST_BUDGET = { method_threshold: undefined };
/** @type {Array<[keyof Totals, string, (value: number) => string]>} */
const FIGURES = [["methods", "Methods", count], ["classes", "Classes", count],
  ["preloaded_classes", "Preloaded classes", count], ["code_bytes", "Dex code", bytes]];

/**
 * @param {Scope} scope
 * @param {Totals | undefined} totals
 * @param {Totals | undefined} start
 */
function summary(scope, totals, start) {
  const shown = FIGURES.filter(([key]) => scope.kind.figures.includes(key));

  return figures(...shown.map(([key, label, show]) => {
    const value = totals?.[key];
    if (value === undefined) {
      return /** @type {[string, string]} */ ([label, "…"]);
    }
    const change = value - (start?.[key] ?? value);
    const note = change === 0 ? "unchanged" : signed(change, show);
    return /** @type {[string, string, string]} */ ([label, show(value), note]);
  }));
}

/**
 * The budgets that have no slider, and would otherwise hold the figures down unseen.
 * @param {Scope} scope
 * @param {Counted} answer
 */
function otherBudgets(scope, { other_budgets: budgets = {} }) {
  return scope.settings.filter(({ option }) => option in budgets).map((setting) =>
    h("p", { class: "notice plain" },
      `These options also have ${describeSetting(setting, budgets[setting.option])}. `,
      link(scope.page.link({ [setting.option]: spellSetting(null) }), "Remove it")));
}

class Tuner {
  /** @param {Scope} scope */
  constructor(scope) {
    const { page } = scope;

    this.scope = scope;
    /** @type {Counted | undefined} while it is about the present settings */
    this.answer = undefined;
    /** @type {Counted | undefined} the figures with no setting tried */
    this.start = undefined;
    /** @type {Slider[]} */
    this.sliders = [];
    /** @type {Map<Slider, string>} the other settings, as they were for its curve */
    this.bases = new Map();
    /** @type {Record<string, number | null | undefined>} changes that the URL does not have yet */
    this.moves = {};
    this.timer = 0;
    /** @type {import("../lib/local_file.js").LocalFile | undefined} */
    this.marked = undefined;

    this.totals = h("div", { class: "totals", "aria-live": "polite" });
    this.limits = h("div", { class: "stack" });
    this.controls = h("div", { class: "stack" });
    /** Why a mark is missing from the budget's curve. */
    this.problem = h("div");
    this.curves = new Panel(page, "", (api) => this.sweep(api));
    this.scores = new Panel(page, "", (api) => this.score(api));
    this.outcome = new Panel(page, "Counting…", (api) => this.count(api).finally(() => {
      if (!api.signal?.aborted) {
        this.curves.load();
        this.scores.load();
      }
    }));
    [this.outcome, this.scores].forEach(({ element }) => element.classList.add("perishable"));
  }

  /**
   * The other settings, as they would be once this slider has moved.
   * @param {Slider} slider
   * @returns {import("../lib/api.js").Query}
   */
  othersThan({ setting, value }) {
    const others = { ...this.scope.trial, ...this.moves, [setting.option]: undefined };
    return setting === BUDGET && value === null ? { ...others, ...FIRST_BUDGET } : others;
  }

  /** @param {Counted} answer */
  makeSliders(answer) {
    const { scope } = this;

    this.sliders = scope.settings.filter(({ option }) => option in answer.sweepable)
      .map((setting) => {
        /** @type {Slider} */
        const slider = new Slider(setting, (value) => this.move(slider, value), () => this.rest());
        return slider;
      });
    const budget = this.sliders.find(({ setting }) => setting === BUDGET);
    budget?.element.classList.add("budget");
    budget?.element.append(
      filePicker("Mark your tree's file…", scope.stream, () => this.scores.load()), this.problem);
    fill(this.controls, budget?.element, h("div", { class: "columns" },
      this.sliders.map((slider) => slider !== budget && slider.element)));
  }

  /**
   * @param {Slider} slider
   * @param {number | null} value
   */
  move(slider, value) {
    const isCurrent = this.bases.get(slider) === JSON.stringify(this.othersThan(slider));
    const totals = isCurrent ? slider.points.find((point) => point.value === value) : undefined;

    if (slider.setting === BUDGET && slider.value === null && value !== null) {
      Object.assign(this.moves, FIRST_BUDGET);
    }
    this.moves[slider.setting.option] = value;
    this.answer = undefined;
    this.sliders.forEach((each) => each.show(each === slider ? value : each.value, totals));
    fill(this.totals, summary(this.scope, totals, this.start));
    [this.outcome, this.curves, this.scores].forEach((each) => each.cancel());
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.rest(), REST_MS);
  }

  /** The URL changes only now, since browsers limit how often it may. */
  rest() {
    const { page } = this.scope;

    clearTimeout(this.timer);
    if (Object.keys(this.moves).length > 0 && !page.signal.aborted) {
      page.set(Object.fromEntries(Object.entries(this.moves)
        .map(([option, value]) => [option, value !== undefined && spellSetting(value)])));
      this.moves = {};
      this.outcome.load();
    }
  }

  /** @param {Api} api */
  async count(api) {
    const { scope } = this;
    const isTrial = scope.tried.length > 0;

    if (isTrial && !this.start) {
      this.start = await scope.count(api, scope.start);
    }
    const answer = await scope.count(api);
    api.signal?.throwIfAborted();
    this.start = this.start || answer;
    this.answer = answer;
    if (this.sliders.length === 0) {
      this.makeSliders(answer);
    }
    this.sliders.forEach((slider) => slider.show(answer.sweepable[slider.setting.option], answer));
    fill(this.totals, summary(scope, answer, this.start));
    fill(this.limits, otherBudgets(scope, answer));
    const others = otherFiles(answer, this.start);
    return [
      warnings(answer.warnings),
      outliers(answer, () => this.recount()),
      others && card("These settings apply to the other files too", others),
      publishing(scope, answer, this.start),
    ];
  }

  /**
   * For when the votes themselves have changed.
   * @returns {Promise<void>}
   */
  recount() {
    this.start = undefined;
    this.bases.clear();
    return this.outcome.load();
  }

  /**
   * Redraws the curves that another setting has changed.
   * @param {Api} api
   */
  async sweep(api) {
    for (const slider of this.answer ? this.sliders : []) {
      const others = this.othersThan(slider);
      const basis = JSON.stringify(others);
      if (this.bases.get(slider) !== basis) {
        const { sweep } = await this.scope.ask(api, "what-if", { sweep: slider.setting.option },
          { ...this.scope.start, ...others });
        api.signal?.throwIfAborted();
        this.bases.set(slider, basis);
        slider.draw(sweep.points);
      }
    }
    return null;
  }

  /**
   * Scores them and the selection, or else says why it cannot.
   * @param {Api} api
   * @param {object[]} profiles
   */
  async evaluate(api, profiles) {
    const { scope } = this;

    try {
      const options = { ...scope.options, profiles, hold_out: 0 };
      const scored = await scope.ask(api, "evaluate", {}, options);
      api.signal?.throwIfAborted();
      return scored;
    } catch (error) {
      if (!isFinal(error)) {
        throw error;
      }
      fill(this.problem,
        h("p", { class: "notice warn" }, "A mark is missing. ", message(error.message)));
      return undefined;
    }
  }

  /**
   * Sets the selection beside the user's file and the last result, and marks those on the curve.
   * @param {Api} api
   */
  async score(api) {
    const { scope, answer } = this;
    const budget = this.sliders.find(({ setting }) => setting === BUDGET);
    if (!answer || !budget) {
      return null;
    }
    const file = localFile(scope.stream);
    const last = await fetchedResult(api, scope, answer.file);
    const mine = file ? [await fileProfile(file)] : [];

    // The marks stay while a slider moves, but not once they are of another file.
    if (file !== this.marked) {
      budget.draw(undefined, []);
    }
    this.marked = file;
    fill(this.problem);
    const scored = (last && await this.evaluate(api, [...mine, last])) ||
      (file && await this.evaluate(api, mine));
    if (!scored) {
      return null;
    }
    budget.draw(undefined, scored.profiles.slice(0, -1).flatMap((profile) => {
      const { name, methods, coverage_percent: coverage } = profile;
      const note = `${count(methods)} methods, ${percent(coverage)}`;
      const shape = profile.result === null ? 0 : 1;
      return methods === null || coverage === null ? []
        : [{ name, at: [methods, coverage], note, shape }];
    }));
    if (file && scored.profiles[0].methods === null) {
      fill(this.problem, hint("It lists only classes, so it has a score below, but no mark."));
    }
    return card("Side by side", scores(scored),
      hint("The selection is scored on the devices that it is made from."));
  }
}

/** @type {import("../views.js").RenderTab} */
export function thresholds(_page, scope) {
  const { totals, limits, controls, curves, outcome, scores: scored } = new Tuner(scope);

  return [totals, limits, controls, curves.element, outcome.element, scored.element];
}
