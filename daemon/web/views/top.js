// The methods on which simpleperf saw most time spent.
import { fill, h } from "../lib/dom.js";
import { code, count, counted, percent, weight } from "../lib/format.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { card, choice, hint, meter } from "../lib/widgets.js";

/** @type {Array<[string, string]>} */
const ORDERS = [["self", "self"], ["inclusive", "inclusive"]];

/**
 * Says what the percentages are of.
 * @param {Measured} measured
 */
export function measuredBasis({ event, unit, devices, java_weight, java_samples, all_weight }) {
  return hint(`Shares are of the ${weight(java_weight, unit)} of `, code(event),
    ` in ${counted(java_samples, "sample")} with a Java frame, from ${counted(devices, "device")}`,
    `. That is ${percent((100 * java_weight) / (all_weight || 1))} of all that was recorded.`);
}

/** @param {Lists["top"]} answer */
function ranking({ methods, unit, by }) {
  const other = by === "self" ? "inclusive" : "self";
  const titles = { self: "Self", inclusive: "Inclusive" };

  return table(methods, [
    ["Method", (row) => code(row.name)],
    ["Share", (row) => meter(row[by].percent / 100, percent(row[by].percent)), "number"],
    [titles[by], (row) => weight(row[by].weight, unit), "number"],
    [titles[other], (row) => weight(row[other].weight, unit), "number minor"],
    ["Samples", (row) => count(row[by].samples), "number minor"],
    ["Devices", (row) => count(row.devices), "number minor"],
  ]);
}

/**
 * @param {Array<{name: string}>} entries
 * @returns {Array<[string, string]>}
 */
const optionsOf = (entries) => entries.map(({ name }) => [name, name]);

/** @type {import("../views.js").RenderTab} */
export function top(page, scope) {
  const build = scope.build.name;
  const choices = h("div", { class: "toolbar" });
  /** @type {Lists["top"]["packages"] | undefined} only an answer about the whole build has them */
  let packages;

  /** @type {List} */
  const list = new List(page, "methods", async (api, slice) => {
    const { by, event, package: app } = page.query;
    const answer = await api.get("top", { ...slice, build, by, event, package: app });

    packages = packages || (app ? await api.get("top", { build, limit: 1 }) : answer).packages;
    fill(choices,
      choice("Package", [["", "the whole build"], ...optionsOf(packages)], app || "",
        (chosen) => list.update({ package: chosen || null, event: null })),
      answer.events.length > 1 && choice("Event", optionsOf(answer.events), answer.event,
        (chosen) => list.update({ event: chosen })),
      choice("Rank by", ORDERS, answer.by, (chosen) => list.update({ by: chosen })));
    if (answer.total > 0) {
      return [answer.total, [measuredBasis(answer), ranking(answer)]];
    }
    return [0, answer.java_samples > 0
      ? empty("Each method is hidden for having few devices.", "An admin's token shows them.")
      : empty("No sample has a Java frame.", "Record with call stacks, and submit again:",
        "simpleperf record -g --app PACKAGE")];
  });

  return card("Where the time goes",
    hint("Self weight counts a method's own samples; inclusive adds those of what it calls."),
    list.filtered("Filter methods", choices));
}
