// One result: its files, what made it, and the admin's say over it.
import { download } from "../lib/actions.js";
import { nullIfAbsent } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, code, count, message, name, when } from "../lib/format.js";
import { hasClasses, hasNames, streamName } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { empty, Panel, warnings } from "../lib/panel.js";
import { resultQuery } from "../lib/scope.js";
import { List, table } from "../lib/table.js";
import { card, facts, figures, heading, hint, link, toolbar } from "../lib/widgets.js";
import { decisions } from "./decisions.js";
import { jobLink, states } from "./results.js";

/** @typedef {import("../lib/page.js").Page} Page */

const DEVICES_SHOWN = 48;
const UNSET = ["null", "false", "0", "[]", "{}"];

/**
 * Says what people get instead, unless they get this.
 * @param {Result} shown
 */
function whatIsFetched({ current, current_result: id }) {
  return !current && hint(id === null ? "Those who fetch this job's result get none yet."
    : ["Those who fetch this job's result get ", link(href("result", { id }), `result ${id}`),
      "."]);
}

/** @param {ResultDetail} shown */
function files(shown) {
  return table(shown.files, [
    ["File", (file) => name(file.name)],
    ["Methods", (file) => count(file.methods || null), "number minor"],
    hasClasses(shown) && ["Classes", (file) => count(file.classes || null), "number minor"],
    ["Size", (file) => bytes(file.size), "number"],
    ["SHA-256", (file) =>
      h("code", { title: file.sha256 }, `${file.sha256.slice(0, 12)}…`), "minor"],
    ["", (file) => download("Download", file.name.replace(/\//g, "-"),
      (api) => api.send("GET", "result/file", { id: shown.id, name: file.name })), "number"],
  ]);
}

/**
 * An option's value as JSON. A named output has every option, and most of them are not set.
 * @param {unknown} value
 */
const spell = (value) => JSON.stringify(value, (key, member) =>
  (key && (member === null || member.length === 0) ? undefined : member));

/**
 * Those that are empty, zero or off come last, folded away.
 * @param {ResultDetail} shown
 */
function options(shown) {
  /** @type {Array<[string, string]>} */
  const all = Object.entries(shown.options).filter(([key]) => key !== "build")
    .map(([key, value]) => [key, typeof value === "string" ? value : spell(value)]);
  const unset = all.filter(([, text]) => UNSET.includes(text));
  const show = (/** @type {typeof all} */ rows) =>
    facts(...rows.map(([key, text]) => /** @type {[string, Node]} */ ([key, code(text)])));

  return [show(all.filter((row) => !unset.includes(row))), unset.length > 0 && h("details", {},
    h("summary", {}, `${unset.length} more are empty, zero or off`), show(unset))];
}

/**
 * @param {Page} page
 * @param {ResultDetail} shown
 */
function origins(page, shown) {
  const devices = new List(page, "devices", async (api, { offset, limit }) => {
    const answer = await api.get("results/detail", { id: shown.id, offset, limit });
    return [answer.total,
      h("ul", { class: "names" }, answer.device_names.map((text) => h("li", {}, name(text))))];
  }, DEVICES_SHOWN);

  return [
    h("div", { class: "columns" },
      card("Options", options(shown)),
      shown.jars.length > 0 && card("Jars", table(shown.jars, [
        ["Jar", (jar) => name(jar.name)],
        ["Role", (jar) => jar.role, "whole"],
        ["Checksums", (jar) => h("code", {}, jar.checksums.join(" "))],
      ]))),
    card("Devices", devices.element),
  ];
}

/** @param {Page} page */
export function result(page) {
  const { id } = page.query;
  if (!id) {
    return [heading("Result"),
      empty("This address names no result.", link(href("results"), "List the results"))];
  }
  let elsewhere = link(href("results"), "List the results");
  /** @type {Panel} */
  const body = new Panel(page, "Loading the result…", async (api) => {
    const shown = await api.result(id).catch(nullIfAbsent);
    if (!shown) {
      return empty(`There is no result ${id}.`,
        ["A held result goes when it is rejected, or its job makes another. ", elsewhere]);
    }
    const { build, job } = shown;
    elsewhere = link(jobLink(shown), "See the job's results");
    return [
      hint(states(shown), " Job ", link(jobLink(shown), name(job)), " · ",
        link(href("build", { build }), name(build)), " · ", name(streamName(shown)),
        " · ", when(shown.created)),
      h("p", { class: shown.held ? "notice warn" : "summary" },
        shown.released && "An admin released it. It had been held: ", message(shown.reason)),
      whatIsFetched(shown),
      warnings(shown.warnings),
      toolbar(
        hasNames(shown) && [
          h("a", { class: "button", href: href("diff", { to: id }) }, "See what changed"),
          h("a", { class: "button", href: href("build", resultQuery(shown)) },
            "Explore its selection"),
        ],
        decisions(page, shown, () => body.load())),
      figures(["Devices", count(shown.devices)], ["Methods", count(shown.methods)],
        hasClasses(shown) && ["Classes", count(shown.classes)]),
      card("Files", files(shown)),
      origins(page, shown),
    ];
  });

  page.title(`Result ${id}`);
  return [heading("Result ", name(id)), body.element];
}
