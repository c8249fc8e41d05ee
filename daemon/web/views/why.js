// The evidence for one method or class.
import { h } from "../lib/dom.js";
import {
  bytes, capital, code, count, counted, message, name, percent, voteShare, weight, words,
} from "../lib/format.js";
import { empty, panel } from "../lib/panel.js";
import { table } from "../lib/table.js";
import { card, facts, hint, link, meter } from "../lib/widgets.js";
import { verdict } from "./search.js";
import { measuredBasis } from "./top.js";

/** @typedef {import("../lib/kinds.js").Kind} Kind */

const PACKAGES_SHOWN = 10;

/**
 * @param {Evidence} item
 * @param {number} needed
 */
function gauge(item, needed) {
  const share = (/** @type {number} */ votes) =>
    `${Math.min((100 * votes) / (item.top_votes || 1), 100)}%`;
  const style = { "--share": share(item.votes), "--needed": share(needed) };

  return [
    h("div", { class: `gauge ${item.selected ? "good" : ""}`, style, "aria-hidden": "true" }),
    hint(h("strong", {}, `${count(item.votes)} of ${counted(item.top_votes, "vote")}`),
      ` (${voteShare(item, item.threshold_percent)}).`,
      ` The threshold is ${item.threshold_percent}%, and the mark is at the `,
      `${counted(needed, "vote")} that it needs.`),
  ];
}

/** @param {Evidence} item */
function voters(item) {
  const show = (/** @type {Evidence["by_package"]} */ rows) => table(rows, [
    ["Package", (row) => name(row.name || "(none)")],
    ["Votes", (row) => meter(row.votes / item.votes, count(row.votes)), "number"],
    ["Its devices", (row) => count(row.devices), "number"],
  ]);
  const rest = item.by_package.slice(PACKAGES_SHOWN);

  return h("div", {}, h("h3", {}, "Who used it"),
    item.by_package.length > 0 && show(item.by_package.slice(0, PACKAGES_SHOWN)),
    rest.length > 0 &&
      h("details", {}, h("summary", {}, counted(rest.length, "more package")), show(rest)),
    item.hidden_packages > 0 &&
      hint(`Hidden for having few devices: ${counted(item.hidden_packages, "package")}.`),
    item.votes === 0 && hint("No device has reported it."));
}

/**
 * @param {Evidence} item
 * @param {Kind} kind
 */
function particulars(item, kind) {
  /** @type {Array<[string, string]>} */
  const flags = Object.entries(item.flag_votes || {})
    .map(([flag, votes]) => [capital(words(flag)), counted(votes, "vote")]);
  const hasDexCode = item.kind === "method" && kind.figures.includes("code_bytes");

  return h("div", {}, h("h3", {}, "Details"), facts(
    ["Full name", code(item.name)],
    [kind.unit || "", name(item.jar)],
    ["File", name(item.file)],
    ["Rule", words(item.rule)],
    hasDexCode && ["Dex code", bytes(item.code_bytes)],
    hasDexCode && ["Flags", item.flags || "none"],
    ...(hasDexCode ? flags : [])));
}

/**
 * @param {Timed & {overloads: number}} timed
 * @param {Measured} measured
 */
function time(timed, measured) {
  const show = (/** @type {Weighed} */ part) =>
    `${weight(part.weight, measured.unit)} (${percent(part.percent)}) in ` +
    counted(part.samples, "sample");

  return [h("h3", {}, "Measured time"),
    facts(["Self", show(timed.self)], ["Inclusive", show(timed.inclusive)]),
    timed.overloads > 1 &&
      hint(`This is the sum of ${timed.overloads} overloads, which simpleperf cannot tell apart.`),
    measuredBasis(measured)];
}

/**
 * @param {Evidence} item
 * @param {Kind} kind
 * @param {Measured | null} measured
 */
function evidence(item, kind, measured) {
  const receivers = item.receivers || [];
  const subject = [item.kind === "preloaded" && "Preloading ", code(item.java_name)];
  // The gauge marks the general threshold, which says nothing where a rank or a share decided.
  const byThreshold = !item.rank && item.rule !== "special_package_share";

  return card([verdict(item), " ", subject],
    h("p", { class: "summary" }, item.explanation),
    byThreshold && item.votes_needed !== null && gauge(item, item.votes_needed),
    h("div", { class: "columns" }, particulars(item, kind), voters(item)),
    item.measured && measured && time(item.measured, measured),
    receivers.length > 0 && [h("h3", {}, "Receivers at its call sites"), table(receivers, [
      ["Dex pc", (row) => row.dex_pc, "number"],
      ["Type", (row) => code(row.type)],
      ["Votes", (row) => count(row.votes), "number"],
      ["Kept", (row) => (row.kept ? "yes" : "no")],
    ])]);
}

/** @type {import("../views.js").RenderTab} */
export function why(page, scope) {
  const { text, only } = page.query;
  const back = link(scope.link("search", { text, only }), "← Search");

  if (!page.query.name) {
    return empty("This address names no method or class.", back);
  }
  return [h("p", {}, back), panel(page, "Gathering the evidence…", async (api) => {
    const answer = await scope.ask(api, "why", { name: page.query.name }).catch((error) => {
      if (error.code !== "not_found") {
        throw error;
      }
      return empty(message(error.message), "Search for a part of the name, or in another file.");
    });
    if (answer instanceof Element) {
      return answer;
    }
    const { items, omitted, measured } = answer;
    return [items.map((item) => evidence(item, scope.kind, measured)),
      omitted > 0 && hint(`Not shown: ${counted(omitted, "more name")}. Search to see all.`)];
  })];
}
