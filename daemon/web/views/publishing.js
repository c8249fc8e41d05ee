// Three ways to publish a selection: a button, a command and a scheduled job.
import { action, dialog } from "../lib/actions.js";
import { ApiError, isUnanswered } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { code, counted, message, name, shellOption } from "../lib/format.js";
import { hasClasses } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { session } from "../lib/session.js";
import { card, command, hint, toolbar } from "../lib/widgets.js";
import { otherFiles } from "./other_files.js";

/** @typedef {import("../lib/api.js").Api} Api */
/** @typedef {import("../lib/scope.js").Scope} Scope */

const USUAL_JOB = "manual";

/**
 * @param {Scope} scope
 * @param {string} job
 */
function scheduleNote({ origin }, job) {
  return origin?.job === job
    ? h("p", { class: "notice warn" }, "The job's next scheduled run goes by the configuration.")
    : h("p", { class: "notice bad" }, "That job runs on a schedule, and this merge has none of ",
      "its options, outputs or gates. To keep them, explore one of its results instead.");
}

/**
 * @param {Scope} scope
 * @param {{start: Counted, shown: Counted, fresh: Counted}} figures
 * @param {string[]} scheduled the configured jobs
 * @returns {Promise<string | null>} the job to publish as, if the user agrees
 */
async function askForJob(scope, { start, shown, fresh }, scheduled) {
  const job = h("input", { placeholder: USUAL_JOB, list: "jobs", spellcheck: "false" });
  const chosen = () => job.value.trim() || USUAL_JOB;
  const caution = h("div", { role: "status" });
  const warn = () => fill(caution, scheduled.includes(chosen()) && scheduleNote(scope, chosen()));
  const jobs = new Set([USUAL_JOB, scope.origin?.job ?? USUAL_JOB]);
  const amounts = [counted(fresh.methods, "method"),
    ...(hasClasses(scope.stream) ? [counted(fresh.classes, "class")] : [])];

  job.addEventListener("input", warn);
  warn();
  const agreed = await dialog("Publish this selection?", [
    fresh.expect !== shown.expect && h("p", { class: "notice warn" },
      "The samples or the code have changed since the page counted. These are the new figures."),
    h("p", {}, name(fresh.file), ` gets ${amounts.join(" and ")}, from `,
      counted(fresh.devices, "device"), "."),
    otherFiles(fresh, start),
    h("label", { class: "field" }, h("span", {}, "Job"), job,
      h("datalist", { id: "jobs" }, [...jobs].map((value) => h("option", { value })))),
    caution,
    hint("Those who fetch that job's result get this one, unless another is pinned, or a gate " +
      "among these options holds it. It replaces any result that the job has held."),
  ], "Publish");
  return agreed ? chosen() : null;
}

/**
 * Opens the result that a merge has made.
 * @param {Api} api
 * @param {Scope} scope
 * @param {MergeReport} report
 */
async function showOutcome(api, scope, report) {
  const { build, job, package: app } = report;
  const { results } = await api.get("results", { build, job, package: app });
  const made = report.files.length > 0 && results.find((result) =>
    result.kind === report.kind && result.package === app && result.created === report.created);

  if (!made) {
    await dialog("Nothing was published", h("p", {}, message(report.reason)));
  } else if (!scope.page.signal.aborted) {
    location.hash = href("result", { id: made.id });
  }
}

/**
 * @param {Api} api
 * @param {Scope} scope
 * @param {Counted} shown
 * @param {Counted} start
 */
async function publish(api, scope, shown, start) {
  const { options } = scope;
  const fresh = scope.isKept ? shown : await scope.count(api, options);
  const { schedules } = await api.get("jobs", { limit: 1 });
  const scheduled = schedules.map((each) => each.job);
  const job = await askForJob(scope, { start, shown, fresh }, scheduled);
  if (job === null) {
    return;
  }
  const merge = { ...options, job, force_merge: true, expect: fresh.expect ?? undefined };
  const answer = await api.send("POST", "merges", { result: scope.query.result },
    JSON.stringify(merge)).catch((error) => {
    throw isUnanswered(error) ? new ApiError(error.code,
      `${error.message}, so the merge may or may not run; look under Results`) : error;
  });
  await showOutcome(api, scope, await answer.json());
}

/** @param {Scope} scope */
function destination({ origin }) {
  return ["The command publishes as the job ", name(USUAL_JOB), ".",
    origin && origin.job !== USUAL_JOB && [" For the result's own job, add ",
      code(shellOption("--job", origin.job)), "."]];
}

/**
 * @param {Scope} scope
 * @param {{name: string}} job
 */
function schedule({ origin }, job) {
  const where = job.name === origin?.job ? ["Put this in the place of the job ", name(job.name)]
    : "Add this to “jobs”";

  return card("Publish it on a schedule", command(JSON.stringify(job, null, 2)),
    hint(where, " in the configuration, and reload the daemon."));
}

/**
 * @param {Scope} scope
 * @param {Counted} answer
 * @param {Counted} start the figures with no setting tried
 */
export function publishing(scope, answer, start) {
  const button = session.isAdmin
    ? action("Publish", (api) => publish(api, scope, answer, start), { class: "primary" })
    : hint("To publish from here, sign in with an admin's token.");

  return h("div", { class: "columns" },
    card("Publish this once", toolbar(button), command(answer.command),
      hint(scope.isKept ? "Both use the result's own votes, whatever has been uploaded since. "
        : "Both use the samples as they are then, and warn if those have changed. ",
      destination(scope))),
    answer.job && schedule(scope, answer.job));
}
