import { download } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { code, count, name, voteShare, words } from "../lib/format.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { badge, card, choice, link, meter, searchBox, toolbar } from "../lib/widgets.js";

/** @typedef {import("../lib/scope.js").Scope} Scope */

/** @type {Array<[string, string]>} */
const SIDES = [["", "in or out"], ["in", "only in"], ["out", "only out"]];

/** @param {Item} item */
export const verdict = (item) => (item.selected ? badge("in", "good") : badge("out"));

/**
 * @param {Scope} scope
 * @param {string[]} nearest
 */
function nothing(scope, nearest) {
  return empty("No name passes these filters.", nearest.length === 0
    ? "Try a shorter part of the name, or widen the filters."
    : ["The nearest names are:",
      nearest.map((text) => [h("br"), link(scope.link("why", { name: text }), name(text))])]);
}

/** @type {import("../views.js").RenderTab} */
export function search(page, scope) {
  const isBoot = scope.stream.kind === "boot";
  const list = new List(page, "names", async (api, { offset, limit }) => {
    const { text, only } = page.query;
    const answer = await scope.ask(api, "search", { text, only, offset, limit });
    const total = answer.total + answer.unvoted.total;

    return [total, total === 0 ? nothing(scope, answer.nearest)
      : table([...answer.items, ...answer.unvoted.items], [
        ["Name", (item) =>
          link(scope.link("why", { name: item.name, text, only }), code(item.java_name))],
        [scope.kind.unit || "", (item) => name(item.jar), "minor whole"],
        ["Votes", (item) => count(item.votes), "number minor"],
        ["Share", (item) => meter(item.percent / 100, voteShare(item)), "number"],
        isBoot && ["Packages", (item) => count(item.packages), "number minor"],
        ["Verdict", (item) => [verdict(item), " ",
          h("span", { class: "hint minor" }, item.selected ? item.flags : words(item.rule))],
        "whole"],
      ])];
  });
  const box = searchBox(`Part of a name, such as ${scope.kind.example}`, page, "text",
    () => list.update({}));

  // The build's frame arrives after the page has placed the focus.
  requestAnimationFrame(() =>
    document.activeElement === document.querySelector("main") && box.focus());
  return card(null,
    toolbar(box,
      choice("Verdict", SIDES, page.query.only || "",
        (only) => list.update({ only: only || null })),
      scope.kind.code && download("Export CSV", "votes.csv",
        (api) => scope.send(api, "export", { text: page.query.text, only: page.query.only }))),
    list.element);
}
