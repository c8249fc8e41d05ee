// How the fleet fares: its agents, the devices that are set aside, and each device.
import { fill, h } from "../lib/dom.js";
import { count, message, name, when } from "../lib/format.js";
import { href } from "../lib/page.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { card, choice, heading, hint, link } from "../lib/widgets.js";
import { agents } from "./agents.js";
import { overrule, setAside, standing } from "./set_aside.js";

/** @typedef {import("../lib/api.js").Query} Query */

const TROUBLED = "troubled";
/** @type {Array<[string, string]>} */
const SORTS = [["", "all devices"], [TROUBLED, "in trouble"], ["1d", "quiet for a day"],
  ["7d", "quiet for a week"], ["30d", "quiet for 30 days"]];
const UNFILTERED = { build: null, enrolled_by: null, quiet: null, troubled: null };

/** @param {Content[]} entries */
const lines = (entries) => h("ul", {}, entries.map((entry) => h("li", {}, entry)));

/** @param {string} build */
const buildLink = (build) => link(href("build", { build }), name(build));

/** @param {Device} device */
function lastUpload(device) {
  // An agent's device has a date from its enrolment on.
  const hasUploaded = device.last_upload && (device.builds.length > 0 || !device.enrolled_by);
  return hasUploaded ? when(device.last_upload) : "never";
}

/**
 * @param {Device[]} rows
 * @param {() => Promise<unknown>} reload
 */
function deviceTable(rows, reload) {
  const labelsOf = (/** @type {Device} */ device) =>
    Object.entries(device.labels).map((label) => name(label.join("=")));

  return table(rows, [
    ["Device", (device) => [name(device.name), device.standing !== "normal" &&
      [" ", standing(device), " ", device.standing === "admitted" && overrule(device, reload)]]],
    ["Builds", (device) => lines(device.builds.map(buildLink)), "minor"],
    rows.some((device) => labelsOf(device).length > 0) &&
      ["Labels", (device) => lines(labelsOf(device)), "minor"],
    rows.some((device) => device.trouble) &&
      ["Trouble", (device) => device.trouble && message(device.trouble)],
    ["Last upload", lastUpload],
    ["Refusals", (device) => device.refusals && [
      link(href("refusals", { device: device.name }), count(device.refusals)),
      h("span", { class: "hint minor" }, ", last ", when(device.last_refusal))], "number"],
  ]);
}

/** @param {import("../lib/page.js").Page} page */
export function devices(page) {
  const [note, menu] = [h("div"), h("div")];
  const reload = () => Promise.all([list.panel.load(), aside.panel.load()]);
  const aside = setAside(page, reload);

  /** @type {List} */
  const list = new List(page, "devices", async (api, slice) => {
    const { build, enrolled_by, quiet, troubled } = page.query;
    const filter = { build, enrolled_by, quiet, troubled };

    fill(menu, choice("Show", SORTS, troubled ? TROUBLED : quiet || "", (sort) => list.update(
      { troubled: sort === TROUBLED && 1, quiet: sort !== TROUBLED && (sort || null) })));
    fill(note, (build || enrolled_by) && hint("Only those", build && [" of ", name(build)],
      enrolled_by && [" that enrolled with ", name(enrolled_by)], ". ",
      link(page.link(UNFILTERED), "Show all")));

    const answer = await api.get("devices", { ...slice, ...filter, with_refused: true });
    if (answer.total > 0) {
      return [answer.total, deviceTable(answer.devices, reload)];
    }
    return [0, Object.values(filter).some(Boolean)
      ? empty("There is no such device.", link(page.link(UNFILTERED), "Show all"))
      : empty("No devices yet.", "A device appears with its first upload:",
        "fleetprof submit --build BUILD --device DEVICE PROFILE")];
  });
  const [filters, rows] = list.filtered("Filter devices by name", menu);
  const each = card(null, filters, note, rows);

  const show = async (/** @type {Query} */ filter) => {
    await list.update({ ...UNFILTERED, ...filter });
    each.scrollIntoView();
  };
  return [heading("Devices"), h("div", { class: "columns" }, agents(page, show), aside.element),
    each];
}
