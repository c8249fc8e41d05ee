import { h } from "../lib/dom.js";
import { count, counted, message, name, shellOption, when, words } from "../lib/format.js";
import { hasClasses, streamName } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { badge, card, heading, hint, link } from "../lib/widgets.js";

const MOST_JOBS = 1000;
const JOBS_SHOWN = 10;
/** @type {Array<["held" | "released" | "current" | "pinned", "good" | "warn" | "plain"]>} */
const STATES = [["held", "warn"], ["current", "good"], ["pinned", "plain"], ["released", "plain"]];

/** @param {Result} result */
const statesOf = (result) => STATES.filter(([state]) => result[state]);

/** @param {Result} result */
export const states = (result) => statesOf(result).map(([state, tone]) => badge(state, tone));

/**
 * For a menu.
 * @param {Result} result
 */
export function resultTitle(result) {
  const marks = statesOf(result).map(([state]) => state).join(", ");
  return `result ${result.id}${marks && ` (${marks})`}: ${result.job}, ${result.build}`;
}

/** @param {Job | Result} of */
export const jobLink = (of) =>
  href("results", { build: of.build, job: of.job, package: of.package });

/**
 * How a job's last runs went, where the results do not show it.
 * @param {import("../lib/api.js").Api} api
 * @param {Record<string, string | undefined>} filter
 * @param {boolean} hasResults
 */
async function lastRuns(api, { build, job, package: app }, hasResults) {
  const { jobs } = await api.get("jobs", { build, match: job, limit: MOST_JOBS });
  const runs = jobs.filter((run) => (!job || run.job === job) && (!app || run.package === app) &&
    (!hasResults || run.outcome === "failed" || run.held));
  const more = runs.length - JOBS_SHOWN;

  return runs.length > 0 && [
    runs.slice(0, JOBS_SHOWN).map((run) => h("p", { class: "notice warn" },
      "The last run", !job && [" of the job ", link(jobLink(run), name(run.job))],
      " for ", name(streamName(run)), !build && [" of ", name(run.build)], ", ",
      when(run.last_run), ", ended as ", h("strong", {}, words(run.outcome)), ". ",
      run.message && message(run.message))),
    more > 0 && hint(`Not shown: ${counted(more, "more run")}.`)];
}

/** @param {import("../lib/page.js").Page} page */
export function results(page) {
  const { build, job, package: app } = page.query;
  const filter = { build, job, package: app };
  const only = (/** @type {string} */ key, /** @type {string} */ text) =>
    link(page.link({ [key]: text, results_offset: null }), name(text));
  const list = new List(page, "results", async (api, { offset, limit }) => {
    const answer = await api.get("results", { ...filter, offset, limit });
    const runs = (job || answer.total === 0) && await lastRuns(api, filter, answer.total > 0);

    if (answer.total === 0) {
      return [0, runs ? [runs, hint(job ? "The job has no result." : "There is no result yet.")]
        : empty("No results yet.", "A merge publishes one:",
          `fleetprof merge ${shellOption("--build", build || "BUILD")} --boot-image-merge`)];
    }
    return [answer.total, [runs, table(answer.results, [
      ["Result", (row) => link(href("result", { id: row.id }), `Result ${row.id}`), "whole"],
      ["State", states],
      ["Created", (row) => when(row.created), "minor"],
      ["Job and build", (row) => [only("job", row.job), " · ", only("build", row.build)]],
      ["Stream", (row) => name(streamName(row)), "minor"],
      ["Devices", (row) => count(row.devices), "number minor"],
      ["Methods", (row) => count(row.methods), "number minor"],
      ["Classes", (row) => count(hasClasses(row) ? row.classes : null), "number minor"],
    ])]];
  });

  return [
    heading("Results"),
    (build || job || app) && hint("Only those", job && [" of the job ", name(job)],
      build && [" for ", link(href("build", { build }), name(build))], app && [" and ", name(app)],
      ". ", link(href("results"), "Show all")),
    card(null, list.element),
  ];
}
