// Profiles side by side, as `fleetprof evaluate` scores them.
import { h } from "../lib/dom.js";
import { bytes, code, count, counted, name, NONE, signed } from "../lib/format.js";
import { embedded } from "../lib/local_file.js";
import { warnings } from "../lib/panel.js";
import { table } from "../lib/table.js";
import { hint } from "../lib/widgets.js";

/** @typedef {import("../lib/api.js").Api} Api */
/** @typedef {[key: keyof Score, label: string, show: (value: number) => string]} Row */

const MOST_RESULTS = 200;
const share = (/** @type {number} */ value) => `${value.toFixed(2)}%`;
/** @type {Row[]} */
const ROWS = [
  ["methods", "Methods", count],
  ["classes", "Classes", count],
  ["preloaded_classes", "Preloaded classes", count],
  ["code_bytes", "Dex code", bytes],
  ["unknown_lines", "Lines that name nothing", count],
  ["coverage_percent", "Method votes covered", share],
  ["startup_coverage_percent", "Startup votes covered", share],
  ["class_coverage_percent", "Class votes covered", share],
  ["preloaded_coverage_percent", "Class votes preloaded", share],
  ["measured_percent", "Measured Java time covered", share],
];

/** @param {import("../lib/local_file.js").LocalFile} file */
export const fileProfile = async (file) => ({ name: file.name, files: [await embedded(file)] });

/**
 * The result that people fetch, as a profile to score: that of the scope's job, or else the
 * stream's newest. There is none if that has no such file in any output.
 * @param {Api} api
 * @param {import("../lib/scope.js").Scope} scope
 * @param {string} file
 */
export async function fetchedResult(api, { build, stream, origin }, file) {
  let id = origin?.current_result;

  if (!origin) {
    const { results } = await api.get("results",
      { build: build.name, package: stream.package, limit: MOST_RESULTS });
    id = results.find((result) =>
      result.current && result.kind === stream.kind && result.package === stream.package)?.id;
  }
  const found = id ? await api.result(id) : undefined;
  const base = (/** @type {string} */ path) => path.split("/").pop();
  if (!found?.files.some((each) => base(each.name) === base(file))) {
    return undefined;
  }
  return { name: `result ${found.id} (${found.job})`, result: found.id };
}

/**
 * @param {number | null} before
 * @param {number | null} after
 * @param {Row[2]} show
 */
function change(before, after, show) {
  if (before === null || after === null) {
    return NONE;
  }
  // A change of a percentage is in points.
  return signed(after - before, show).replace("%", "");
}

/**
 * @param {string} title
 * @param {Gains} gains
 */
function gainTable(title, { gain, lose }) {
  const rows = [...gain, ...[...lose].reverse()];

  return rows.length > 0 && table(rows, [
    [title, (row) => name(row.name || "(none)")],
    ["Before", (row) => share(row.from_percent), "number minor"],
    ["After", (row) => share(row.to_percent), "number"],
    ["Change", (row) => change(row.from_percent, row.to_percent, share), "number"],
  ]);
}

/** @param {Comparison} comparison */
function details({ from, to, packages, labels, dropped, dropped_lines: droppedLines }) {
  return h("details", { class: "stack" },
    h("summary", {}, "Against ", name(from), ", ", name(to),
      packages.total > 0 && ` gains in ${count(packages.gaining)} and loses in ` +
        `${count(packages.losing)} of ${counted(packages.total, "package")}, and`,
      ` drops ${counted(droppedLines, "line")} with votes`),
    gainTable("Package", packages),
    labels && gainTable("Label", labels),
    dropped.length > 0 && table(dropped, [
      ["Most used of the dropped lines", (row) =>
        [row.kind === "preloaded" && "preloading ", code(row.java_name)]],
      ["Votes", (row) => count(row.votes), "number"],
    ]));
}

/** @param {Questions["evaluate"]} answer */
export function scores(answer) {
  const { profiles, comparison, scored_devices: devices } = answer;
  const [first, last] = [profiles[0], profiles[profiles.length - 1]];
  const rows = ROWS.filter(([key]) =>
    profiles.some((profile) => (key === "unknown_lines" ? profile[key] : profile[key] !== null)));
  /** @type {Array<import("../lib/table.js").Column<Row>>} */
  const columns = profiles.map((profile) => [name(profile.name), ([key, , show]) => {
    const value = profile[key];
    return value === null ? NONE : show(value);
  }, "number"]);

  return [
    warnings(answer.warnings),
    table(rows, [["", ([, label]) => label], ...columns,
      [profiles.length > 2 ? "Against the first" : "Change",
        ([key, , show]) => change(first[key], last[key], show), "number minor"]]),
    comparison && details(comparison),
    hint(`The votes are those of ${counted(devices, "device")}. They say what ran, and not for ` +
      "how long, so measure the winner on a device."),
  ];
}
