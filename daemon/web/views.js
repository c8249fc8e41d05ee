// Every view. To add one, write it in views/, and list it here and in local.mk.
import { convergence } from "./views/convergence.js";
import { coverage } from "./views/coverage.js";
import { devices } from "./views/devices.js";
import { diff } from "./views/diff.js";
import { mismatches } from "./views/mismatches.js";
import { overview } from "./views/overview.js";
import { packages } from "./views/packages.js";
import { refusals } from "./views/refusals.js";
import { result } from "./views/result.js";
import { results } from "./views/results.js";
import { search } from "./views/search.js";
import { selection } from "./views/selection.js";
import { thresholds } from "./views/thresholds.js";
import { top } from "./views/top.js";
import { why } from "./views/why.js";

/** @typedef {import("./lib/page.js").Page} Page */
/**
 * A view is in the menu, unless it is `under` the path of one that is.
 * @typedef {{path: string, title: string, under?: string}} Entry
 * @typedef {Entry & {render: (page: Page) => Content}} View
 */
/**
 * A tab of a build, for streams of these `kinds`. The first that fits is the build's front page.
 * It `needs` the live samples, the build's own stream of them, or recordings that go with them.
 * @typedef {(page: Page, scope: import("./lib/scope.js").Scope) => Content} RenderTab
 * @typedef {"samples" | "stream" | "recordings"} Need
 * @typedef {Entry & {kinds: string[], needs?: Need, render: RenderTab}} Tab
 */

/** @type {View[]} */
export const VIEWS = [
  { path: "", title: "Overview", render: overview },
  { path: "results", title: "Results", render: results },
  { path: "result", title: "Result", under: "results", render: result },
  { path: "diff", title: "Diff", under: "results", render: diff },
  { path: "devices", title: "Devices", render: devices },
  { path: "refusals", title: "Refusals", render: refusals },
];

const ART = ["boot", "regular"];
const VOTED = [...ART, "mono"];

/** @type {Tab[]} */
export const TABS = [
  { path: "selection", title: "Selection", kinds: ART, render: selection },
  { path: "thresholds", title: "Thresholds", kinds: VOTED, render: thresholds },
  { path: "search", title: "Search", kinds: VOTED, render: search },
  { path: "why", title: "Why", under: "search", kinds: VOTED, render: why },
  { path: "packages", title: "Packages", kinds: ["boot"], render: packages },
  { path: "convergence", title: "Convergence", kinds: ART, needs: "samples", render: convergence },
  { path: "coverage", title: "Time", kinds: ART, needs: "recordings", render: coverage },
  { path: "mismatches", title: "Mismatches", kinds: ART, needs: "stream", render: mismatches },
  { path: "top", title: "Top methods", kinds: ["simpleperf"], render: top },
];
