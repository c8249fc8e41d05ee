// How much of the time that simpleperf measured is spent in selected methods.
import { fill, h } from "../lib/dom.js";
import { code, count, counted, percent, weight } from "../lib/format.js";
import { List, table } from "../lib/table.js";
import { badge, card, figures, hint, link, meter } from "../lib/widgets.js";
import { measuredBasis } from "./top.js";

/** @type {Array<[string, string]>} */
const STANDINGS = [["covered", "Selected"], ["partly", "Some overloads"], ["missed", "Missed"],
  ["native", "Native"], ["elsewhere", "In other code"]];

/** @param {Questions["coverage"]["shares"]} shares */
function summary(shares) {
  return figures(...STANDINGS.map(([key, label]) => /** @type {[string, string, string]} */ (
    [label, percent(shares[key].percent), counted(shares[key].names, "name")])));
}

/** @type {import("../views.js").RenderTab} */
export function coverage(page, scope) {
  const shares = h("div", { class: "stack" });
  const list = new List(page, "misses", async (api, { offset, limit }) => {
    const answer = await scope.ask(api, "coverage", { offset, limit });
    const misses = table(answer.misses, [
      ["Method", (row) => [link(scope.link("why", { name: row.name }), code(row.name)), " ",
        row.standing === "partly" && badge("some overloads", "warn")]],
      ["Share", (row) => meter(row.self.percent / 100, percent(row.self.percent)), "number"],
      ["Self", (row) => weight(row.self.weight, answer.measured.unit), "number minor"],
      ["Overloads", (row) => count(row.overloads.length), "number minor"],
      ["Devices", (row) => count(row.devices), "number minor"],
    ]);

    fill(shares, h("h2", {}, "Measured Java time, by the method that spent it"),
      summary(answer.shares), measuredBasis(answer.measured));
    return [answer.total, answer.total === 0 ? hint("It misses none that was measured.")
      : [hint("simpleperf cannot tell a method's overloads apart."), misses]];
  });

  return [shares, card("The costliest methods that the selection misses", list.element)];
}
