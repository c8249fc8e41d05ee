import { count, name, shellOption, when } from "../lib/format.js";
import { hasClasses, streamName } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { badge, card, heading, hint, link } from "../lib/widgets.js";

/** @param {Result} result */
export function states(result) {
  return [
    result.held && badge("held", "warn"),
    result.current && badge("current", "good"),
    result.pinned && badge("pinned"),
  ];
}

/** @param {import("../lib/page.js").Page} page */
export function results(page) {
  const { build, job } = page.query;
  const only = (/** @type {string} */ key, /** @type {string} */ text) =>
    link(page.link({ [key]: text, results_offset: null }), name(text));
  const list = new List(page, "results", async (api, { offset, limit }) => {
    const answer = await api.get("results", { build, job, offset, limit });

    return [answer.total, answer.total === 0
      ? empty("No results yet.", "A merge publishes one:",
        `fleetprof merge ${shellOption("--build", build || "BUILD")} --boot-image-merge`)
      : table(answer.results, [
        ["Result", (row) => link(href("result", { id: row.id }), `Result ${row.id}`), "whole"],
        ["State", states],
        ["Created", (row) => when(row.created), "minor"],
        ["Build", (row) => only("build", row.build)],
        ["Job", (row) => only("job", row.job), "minor"],
        ["Stream", (row) => name(streamName(row)), "minor"],
        ["Devices", (row) => count(row.devices), "number minor"],
        ["Methods", (row) => count(row.methods), "number minor"],
        ["Classes", (row) => count(hasClasses(row) ? row.classes : null), "number minor"],
      ])];
  });

  return [
    heading("Results"),
    (build || job) && hint("Only those", job && [" of the job ", name(job)],
      build && [" for ", link(href("build", { build }), name(build))], ". ",
      link(href("results"), "Show all")),
    card(null, list.element),
  ];
}
