import { h } from "../lib/dom.js";
import { count, message, name, when } from "../lib/format.js";
import { href } from "../lib/page.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { card, choice, heading, hint, link } from "../lib/widgets.js";

/** @type {Array<[string, string]>} */
const SILENCES = [["", "all devices"], ["1d", "quiet for a day"], ["7d", "quiet for a week"],
  ["30d", "quiet for 30 days"]];

/** @param {Content[]} entries */
const lines = (entries) => h("ul", {}, entries.map((entry) => h("li", {}, entry)));

/** @param {string} build */
const buildLink = (build) => link(href("build", { build }), name(build));

/** @param {Device[]} rows */
function deviceTable(rows) {
  const labelsOf = (/** @type {Device} */ device) =>
    Object.entries(device.labels).map((label) => name(label.join("=")));

  return table(rows, [
    ["Device", (device) => name(device.name)],
    ["Builds", (device) => lines(device.builds.map(buildLink)), "minor"],
    rows.some((device) => labelsOf(device).length > 0) &&
      ["Labels", (device) => lines(labelsOf(device)), "minor"],
    rows.some((device) => device.trouble) &&
      ["Trouble", (device) => device.trouble && message(device.trouble)],
    ["Last upload", (device) => when(device.last_upload)],
    ["Refusals", (device) => device.refusals &&
      link(href("refusals", { refusals_match: device.name }), count(device.refusals)), "number"],
  ]);
}

/** @param {import("../lib/page.js").Page} page */
export function devices(page) {
  const { build } = page.query;
  const list = new List(page, "devices", async (api, slice) => {
    const { quiet } = page.query;
    const answer = await api.get("devices", { ...slice, build, quiet });

    if (answer.total > 0) {
      return [answer.total, deviceTable(answer.devices)];
    }
    return [0, quiet
      ? empty("No device has been quiet for so long.", "Choose a shorter time to see more.")
      : empty("No devices yet.", "A device appears with its first upload:",
        "fleetprof submit --build BUILD --device DEVICE PROFILE")];
  });

  return [
    heading("Devices"),
    build && hint("Only those of ", buildLink(build), ". ", link(href("devices"), "Show all")),
    card(null, list.filtered("Filter devices", choice("Show", SILENCES, page.query.quiet || "",
      (quiet) => list.update({ quiet: quiet || null })))),
  ];
}
