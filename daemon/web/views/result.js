// One result: its files, what made it, and the admin's say over it.
import { action, dialog, download } from "../lib/actions.js";
import { ApiError, session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, code, count, message, name, when } from "../lib/format.js";
import { hasClasses, kindOf, streamName, streamOptions } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { empty, Panel } from "../lib/panel.js";
import { resultQuery, streamQuery } from "../lib/scope.js";
import { List, table } from "../lib/table.js";
import { card, facts, figures, heading, hint, link, toolbar } from "../lib/widgets.js";
import { states } from "./results.js";

/** @typedef {import("../lib/api.js").Api} Api */
/** @typedef {import("../lib/page.js").Page} Page */

const DEVICES_SHOWN = 48;
const UNSET = ["null", "false", "0", "[]", "{}"];

/**
 * @param {Api} api
 * @param {Result} held
 * @param {"release" | "reject"} decision
 */
async function decide(api, held, decision) {
  const key = { ...streamOptions(held.build, held), job: held.job };
  // The route takes whichever result is held, and a later merge may have replaced this one.
  const waiting = await api.get("result", { ...key, held: true });
  if (waiting.id !== held.id) {
    throw new ApiError("conflict", `result ${waiting.id} is now the held one; review that instead`);
  }
  await api.send("POST", `result/${decision}`, key);
}

/**
 * @param {Result} shown
 * @returns {[verb: string, effect: string, work: (api: Api) => Promise<unknown>]}
 */
function changeFor(shown) {
  const { id } = shown;
  if (shown.held) {
    return ["Release", "It is published despite its gate, for all who fetch this job's result.",
      (api) => decide(api, shown, "release")];
  }
  return shown.pinned
    ? ["Unpin", "The job's newest result becomes its current one again.",
      (api) => api.send("DELETE", "results/pin", { id })]
    : ["Pin", "All who fetch this job's result get this one, and it is kept, until it is unpinned.",
      (api) => api.send("POST", "results/pin", { id })];
}

/**
 * @param {Result} shown
 * @param {() => Promise<void>} changed
 */
function control(shown, changed) {
  const [verb, effect, work] = changeFor(shown);

  if (!session.isAdmin) {
    return h("span", { class: "hint" },
      `To ${verb.toLowerCase()} it, sign in with an admin's token.`);
  }
  return action(verb, async (api) => {
    if (await dialog(`${verb} result ${shown.id}?`, h("p", {}, effect), verb)) {
      await work(api);
      await changed();
    }
  }, { class: shown.held && "primary", "data-key": "control" });
}

/** @param {Result} shown */
function rejection(shown) {
  return action("Reject", async (api) => {
    const effect = h("p", {}, "It is deleted, and the job's current result stays as it is.");
    if (await dialog(`Reject result ${shown.id}?`, effect, "Reject")) {
      await decide(api, shown, "reject");
      location.hash = href("results", { build: shown.build, job: shown.job });
    }
  });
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
 * Those that are empty, zero or off come last, folded away.
 * @param {ResultDetail} shown
 */
function options(shown) {
  /** @type {Array<[string, string]>} */
  const all = Object.entries(shown.options).filter(([key]) => key !== "build")
    .map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]);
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
  /** @type {Panel} */
  const body = new Panel(page, "Loading the result…", async (api) => {
    const shown = await api.get("results/detail", { id, limit: 1 });
    const { build, job } = shown;
    return [
      hint(states(shown), " Job ", link(href("results", { build, job }), name(job)), " · ",
        link(href("build", streamQuery(build, shown)), name(build)), " · ", name(streamName(shown)),
        " · ", when(shown.created)),
      h("p", { class: shown.held ? "notice warn" : "summary" }, message(shown.reason)),
      shown.warnings.map((warning) => h("p", { class: "notice warn" }, message(warning))),
      toolbar(
        kindOf(shown.kind).unit && [
          h("a", { class: "button", href: href("diff", { to: id }) }, "See what changed"),
          h("a", { class: "button", href: href("build", resultQuery(shown)) },
            "Explore its selection"),
        ],
        control(shown, () => body.load()),
        shown.held && session.isAdmin && rejection(shown)),
      figures(["Devices", count(shown.devices)], ["Methods", count(shown.methods)],
        hasClasses(shown) && ["Classes", count(shown.classes)]),
      card("Files", files(shown)),
      origins(page, shown),
    ];
  });

  page.title(`Result ${id}`);
  return [heading("Result ", name(id)), body.element];
}
