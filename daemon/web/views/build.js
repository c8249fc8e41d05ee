// The frame around a build's tabs: it finds the stream, and says what the figures are of.
import { fill, h } from "../lib/dom.js";
import { counted, name, shellOperand, shellOption, when } from "../lib/format.js";
import { streamName } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { empty, panel } from "../lib/panel.js";
import { Scope, streamQuery } from "../lib/scope.js";
import { describeSetting, whatFits } from "../lib/settings.js";
import { choice, heading, hint, link, menu, toolbar } from "../lib/widgets.js";
import { states } from "./results.js";

/** @typedef {import("../lib/api.js").Api} Api */
/** @typedef {import("../lib/page.js").Page} Page */
/** @typedef {import("../views.js").Tab} Tab */

const MOST_BUILDS = 1000;

/**
 * The stream that the URL names, or else the first that has the URL's tab. Boot streams come first.
 * @param {Page} page
 * @param {Build} found
 * @param {Tab | undefined} tab
 */
function streamOf({ query }, { streams }, tab) {
  const alike = streams.filter(({ kind }) =>
    (query.kind ? kind === query.kind : !tab || tab.kinds.includes(kind)));

  // A stream that spans packages has none of its own.
  return alike.find((stream) => query.package && stream.package === query.package) ||
    alike.find((stream) => !stream.package || !(query.package || query.kind));
}

/**
 * Whether the build has recordings that go with the stream.
 * @param {Api} api
 * @param {Scope} scope
 */
async function hasRecordings(api, { build, stream }) {
  if (!build.streams.some(({ kind }) => kind === "simpleperf")) {
    return false;
  }
  const top = api.get("top", { build: build.name, package: stream.package, limit: 1 });
  return top.then(() => true, (error) => error.code !== "not_found");
}

/**
 * Those that have something to show.
 * @param {Api} api
 * @param {Scope} scope
 * @param {Tab[]} tabs
 */
async function tabsFor(api, scope, tabs) {
  const fitting = tabs.filter(({ kinds }) => kinds.includes(scope.stream.kind));
  const has = {
    samples: !scope.isKept,
    stream: !scope.isKept && scope.build.streams.some((stream) =>
      stream.kind === scope.stream.kind && stream.package === scope.stream.package),
    recordings: fitting.some(({ needs }) => needs === "recordings") &&
      await hasRecordings(api, scope),
  };
  return fitting.filter(({ needs }) => !needs || has[needs]);
}

/** @param {Scope} scope */
function streamChoice({ page, build: { name: build, streams }, stream, origin }) {
  /** @type {Array<[string, string]>} */
  const options = streams.map((entry, i) => [String(i), streamName(entry)]);

  return streams.length > 1 && !origin &&
    choice("Stream", options, String(streams.findIndex((entry) => entry === stream)), (i) => {
      const next = streams[Number(i)];
      // Another app may have no recordings.
      const keepsTab = next.kind === stream.kind && page.path !== "coverage" && page.path !== "why";
      location.hash = href(keepsTab ? page.path : "build", streamQuery(build, next));
    });
}

/**
 * Stays empty until an answer has named several files.
 * @param {Scope} scope
 */
function fileChoice(scope) {
  const { page } = scope;
  const box = h("span");

  scope.noteFiles = ({ file, files }) => {
    if (files.length > 1 && !box.hasChildNodes()) {
      fill(box, choice("File", files.map((text) => [text, text]), file, (chosen) => {
        location.hash = scope.link(page.path,
          { file: chosen, text: page.query.text, name: page.query.name });
      }));
    }
  };
  return box;
}

/** @param {Scope} scope */
function resetLink({ page, tried }) {
  const cleared = Object.fromEntries(tried.map(({ option }) => [option, null]));
  return link(page.link(cleared), "Reset thresholds");
}

/** @param {Scope} scope */
function basis(scope) {
  const { page, origin, isKept, trial } = scope;
  const changes = scope.tried.map((setting) =>
    describeSetting(setting, trial[setting.option] ?? null));
  const source = origin && [link(href("result", { id: origin.id }), `result ${origin.id}`),
    states(origin).map((state) => [" ", state])];

  return hint(
    isKept ? ["The votes and options of ", source]
      : ["All samples so far, with ", source ? ["the options of ", source] : "default options"],
    changes.length > 0 && [" but for ", h("strong", {}, changes.join(", "))],
    ". ", changes.length > 0 && [resetLink(scope), " "],
    origin && isKept &&
      link(page.link({ result: null, from_result: origin.id }), "Use the live samples"));
}

/**
 * @param {Scope} scope
 * @param {Tab[]} tabs
 */
function navigation(scope, tabs) {
  const [bar, note] = [h("div", { class: "tabs" }), h("div")];
  // The links carry the settings that a view changes in place.
  const update = () => {
    fill(bar, menu("Build", tabs, scope.page.path, (path) => scope.link(path)));
    fill(note, basis(scope));
  };

  scope.page.addEventListener("change", update);
  update();
  return [bar, scope.settings.length > 0 && note];
}

/** @param {Scope} scope */
function caption(scope) {
  const { build: { name: build, streams }, origin } = scope;
  const live = origin ? undefined : streams.find((stream) => stream === scope.stream);

  return h("div", { class: "toolbar spread" },
    hint(name(streamName(scope.stream)), " · ",
      live && [link(href("devices", { build }), counted(live.devices, "device")),
        " · last upload ", when(live.last_upload), " · "],
      origin && scope.isKept && `${counted(origin.devices, "device")} · `,
      link(href("results", { build }), "results")),
    toolbar(streamChoice(scope), fileChoice(scope)));
}

/**
 * An app's code may be registered on another build, so only the daemon can say that it has none.
 * @param {Api} api
 * @param {Scope} scope
 */
async function lacksCode(api, scope) {
  if (scope.isKept || !scope.kind.code) {
    return false;
  }
  if (scope.stream.kind === "boot") {
    return scope.build.jars === 0;
  }
  return scope.send(api, "tree", { limit: 1, file: null }, scope.start)
    .then(() => false, (error) => error.message.includes("`fleetprof build add"));
}

/**
 * What stands in for the tabs, if something does.
 * @param {Api} api
 * @param {Scope} scope
 */
async function obstacle(api, scope) {
  const { page, build, stream, trial } = scope;
  const bad = scope.tried.find(({ option }) => trial[option] === undefined);

  if (bad) {
    return empty(`The address has “${page.query[bad.option]}” for the ${bad.label.toLowerCase()}.`,
      [`That must be ${whatFits(bad)}. `, resetLink(scope)]);
  }
  if (!await lacksCode(api, scope)) {
    return null;
  }
  const isBoot = stream.kind === "boot";
  const app = !isBoot && stream.package ? `${shellOption("--package", stream.package)} ` : "";
  return empty(`No code is registered for this ${isBoot ? "build" : "app"}.`,
    `Its ${isBoot ? "jars give" : "APK gives"} the methods their names:`,
    `fleetprof build add ${app}${shellOperand(build.name)} ${isBoot ? "boot.zip" : "base.apk"}`);
}

/**
 * @param {Api} api
 * @param {Build} found
 * @param {Tab | undefined} tab
 */
async function noStream(api, { name: build, streams }, tab) {
  if (streams.length > 0) {
    return empty(tab ? `This build has no such stream for “${tab.title}”.`
      : "This build has no such stream.", link(href("build", { build }), "Open the build"));
  }
  const { total } = await api.get("results", { build, limit: 1 });
  return empty("No device has uploaded for this build.", [
    total > 0 && ["It has ", link(href("results", { build }), counted(total, "result")), ". "],
    "Send a first profile:",
  ], `fleetprof submit ${shellOption("--build", build)} --device DEVICE PROFILE`);
}

/**
 * @param {Api} api
 * @param {Scope} scope
 * @param {Tab[]} allTabs
 * @param {Tab | undefined} wanted
 */
async function frame(api, scope, allTabs, wanted) {
  const { page } = scope;
  const blocked = await obstacle(api, scope);
  if (blocked) {
    return [caption(scope), blocked];
  }
  const tabs = await tabsFor(api, scope, allTabs);
  const tab = wanted || tabs[0];
  const { wayOut } = page;

  page.wayOut = (refusal) => (refusal.includes("`fleetprof devices --unmatched")
    ? [scope.link("mismatches"), "See the mismatches"] : wayOut(refusal));
  page.path = tab.path;
  page.set({});
  page.title(tab.title, scope.build.name);
  return [caption(scope), navigation(scope, tabs), tabs.includes(tab) ? tab.render(page, scope)
    : empty(`“${tab.title}” has nothing to show here.`, "Choose one of the tabs above.")];
}

/**
 * @param {Page} page
 * @param {Tab[]} tabs
 */
export function build(page, tabs) {
  const id = page.query.result || page.query.from_result;
  const title = heading(name(page.query.build || "Build"));
  const overview = ["Choose one from the ", link(href(""), "overview"), "."];
  const tab = tabs.find(({ path }) => path === page.path);

  page.title(page.query.build || "Build");
  if (!page.query.build && !id) {
    return [title, empty("This address names no build.", overview)];
  }
  return [title, panel(page, "Loading the build…", async (api) => {
    // A result says what it is of, even if that has no stream of its own.
    const origin = id ? await api.result(id) : undefined;
    const wanted = origin ? origin.build : page.query.build;
    const { builds } = await api.get("builds", { match: wanted, limit: MOST_BUILDS });
    const found = builds.find((entry) => entry.name === wanted);
    if (!found) {
      return empty("There is no such build.", overview);
    }
    const stream = origin || streamOf(page, found, tab);
    fill(title, name(found.name));
    return stream ? frame(api, new Scope(page, found, stream, origin), tabs, tab)
      : noStream(api, found, tab);
  })];
}
