import { stackedBars } from "../lib/chart.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { streamName } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { empty, Panel, panel } from "../lib/panel.js";
import { streamQuery } from "../lib/scope.js";
import { List, table } from "../lib/table.js";
import { badge, card, choice, command, figures, heading, hint, link } from "../lib/widgets.js";
import { jobLink } from "./results.js";

/** @typedef {import("../lib/page.js").Page} Page */

const { count, counted, name, when } = format;
const LIST_ROWS = 10;
const STREAMS_SHOWN = 4;
/** @type {Array<[string, string]>} */
const PERIODS = [["48", "48 hours"], ["168", "7 days"], ["720", "30 days"], ["2160", "90 days"]];
/** @type {Record<string, "good" | "warn" | "bad">} */
const TONES = { published: "good", held: "warn", failed: "bad", job_failed: "bad", daemon: "bad" };
/** @type {Record<string, import("../lib/api.js").Query>} */
const DEVICE_FILTERS = {
  quiet_devices: { quiet: "7d" }, agent_trouble: { troubled: 1 }, set_aside: {}, token_spent: {},
};

/** @param {Concern} concern */
function placeOf({ kind, result, build, job }) {
  if (result) {
    return link(href("result", { id: result }), `Open result ${result}`);
  }
  if (kind === "refusals") {
    return link(href("refusals"), "Open refusals");
  }
  if (kind in DEVICE_FILTERS) {
    return link(href("devices", DEVICE_FILTERS[kind]), "Open devices");
  }
  return build &&
    link(href(job ? "results" : "build", { build, job }), job ? "Open the job" : "Open build");
}

/** @param {Concern} concern */
function concernRow(concern) {
  const tone = concern.kind === "pinned" ? "plain" : TONES[concern.kind] || "warn";
  return h("li", {}, badge(format.words(concern.kind), tone), h("div", {},
    h("p", {}, format.message(concern.message), " ", placeOf(concern)),
    concern.command && command(concern.command)));
}

/** @param {import("../lib/api.js").Api} api */
async function health(api) {
  const [status, { items }] = await Promise.all([api.get("status"), api.get("attention")]);
  // The status repeats the jobs' troubles, which `items` has with their cures.
  const own = status.problems.filter((text) => !text.includes("`fleetprof jobs --") &&
    !text.startsWith("job "));
  /** @type {Concern[]} */
  const concerns = [...own.map((message) => ({ kind: "daemon", message })), ...items];

  return [
    figures(["Devices", count(status.devices)],
      ["Builds", count(status.totals ? status.totals.builds : status.builds.length)],
      ["Database", format.bytes(status.database_bytes)], ["Daemon started", when(status.started)]),
    concerns.length === 0 ? h("p", { class: "notice good" }, "Nothing needs attention.")
      : card("Needs attention", h("ul", { class: "concerns" }, concerns.map(concernRow))),
  ];
}

/** @param {Hour[]} hours */
function uploadChart(hours) {
  const [accepted, refused] = hours.reduce(
    ([good, bad], hour) => [good + hour.accepted, bad + hour.refused], [0, 0]);
  if (accepted + refused === 0) {
    return empty("No uploads in this period.",
      "Choose a longer one, or check that devices can reach the daemon.");
  }
  const daily = hours.length > 168;
  /** @type {Map<string, number[]>} */
  const sums = new Map();
  for (const hour of hours) {
    const key = daily ? hour.hour.slice(0, 10) : hour.hour.slice(0, 16).replace("T", " ");
    const [good, bad] = sums.get(key) || [0, 0];
    sums.set(key, [good + hour.accepted, bad + hour.refused]);
  }
  const tally = (/** @type {number[]} */ [good, bad]) =>
    `${count(good)} accepted, ${count(bad)} refused`;
  /** @type {Array<[number, string]>} */
  const ticks = [...sums.keys()].flatMap((key, i) => {
    const midnight = daily || key.endsWith("00:00");
    const wanted = midnight || (hours.length <= 48 && /(06|12|18):00$/.test(key));
    const day = new Date(key.slice(0, 10)).toLocaleDateString("en",
      { month: "short", day: "numeric", timeZone: "UTC" });
    return wanted ? [[i, midnight ? day : key.slice(11)]] : [];
  });
  const label = `${tally([accepted, refused])}. A bar is ${daily ? "a day" : "an hour"}, in UTC.`;
  const top = Math.max(...[...sums.values()].map(([good, bad]) => good + bad));

  return [
    stackedBars({ label, x: [0, sums.size], ticks, top },
      [["accepted", "series-0"], ["refused", "series-bad"]],
      [...sums].map(([key, values]) => ({ title: `${key}: ${tally(values)}`, values }))),
    hint(label),
  ];
}

/** @param {Page} page */
function uploads(page) {
  const period = () => page.query.hours || PERIODS[0][0];
  const chart = new Panel(page, "Loading uploads…",
    async (api) => uploadChart((await api.get("activity", { hours: period() })).hours));

  return card(null, h("div", { class: "toolbar spread" }, h("h2", {}, "Uploads"),
    choice("Last", PERIODS, period(), (hours) => {
      page.set({ hours });
      chart.load();
    })), chart.element);
}

/** @param {Build} build */
function streamLinks(build) {
  const more = build.streams.length - STREAMS_SHOWN;
  return h("ul", {}, build.streams.slice(0, STREAMS_SHOWN).map((stream) => h("li", {},
    link(href("build", streamQuery(build.name, stream)), name(streamName(stream))), " ",
    h("span", { class: "hint whole" }, `(${counted(stream.devices, "device")})`))),
  more > 0 && h("li", { class: "hint" }, `and ${count(more)} more, in its Stream menu`),
  build.streams.length === 0 && h("li", { class: "hint" }, "no uploads yet"));
}

/** @param {Page} page */
function builds(page) {
  return new List(page, "builds", async (api, slice) => {
    const answer = await api.get("builds", slice);
    return [answer.total, answer.total === 0
      ? empty("No builds yet.", "A build appears with its first upload:",
        "fleetprof submit --build BUILD --device DEVICE PROFILE")
      : table(answer.builds, [
        ["Build", (build) => link(href("build", { build: build.name }), name(build.name))],
        ["Streams", streamLinks],
        ["Jars", (build) => count(build.jars), "number minor"],
        ["Last active", (build) => when(build.last_active), "minor"],
      ])];
  }, LIST_ROWS).filtered("Filter builds");
}

/** @param {Page} page */
function jobs(page) {
  return new List(page, "jobs", async (api, slice) => {
    const answer = await api.get("jobs", slice);
    const schedules = answer.schedules.map((schedule) => hint(name(schedule.job),
      ` runs every ${format.period(schedule.every_seconds)}; next: `,
      when(schedule.next_run), "."));
    return [answer.total, [answer.total === 0
      ? empty("No job has run yet.", "Add one to “jobs” in the configuration, or merge by hand:",
        "fleetprof merge --build BUILD --boot-image-merge")
      : table(answer.jobs, [
        ["Job", (job) => link(jobLink(job), name(job.job))],
        ["Build", (job) => name(job.build)],
        ["Stream", (job) => name(streamName(job)), "minor"],
        ["Outcome", (job) =>
          h("span", { title: job.message }, badge(format.words(job.outcome), TONES[job.outcome]),
            job.held && job.outcome !== "held" && [" ", badge("still held", TONES.held)])],
        ["Last run", (job) => when(job.last_run), "minor"],
        ["Next run", (job) => when(job.next_run), "minor"],
      ]), schedules]];
  }, LIST_ROWS).element;
}

/** @param {Page} page */
export function overview(page) {
  return [
    heading("Overview"),
    panel(page, "Loading the status…", health),
    card("Builds", builds(page)),
    uploads(page),
    card("Jobs", jobs(page)),
  ];
}
