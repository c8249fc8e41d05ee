// The frame around a build's tabs: it finds the stream, and says what the figures are of.
import { fill, h } from "../lib/dom.js";
import { counted, name, shellOperand, shellOption, when } from "../lib/format.js";
import { streamName } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { empty, panel } from "../lib/panel.js";
import { Scope, streamQuery } from "../lib/scope.js";
import { choice, heading, hint, link, menu, toolbar } from "../lib/widgets.js";

/** @typedef {import("../lib/page.js").Page} Page */
/** @typedef {import("../views.js").Tab} Tab */

const MOST_BUILDS = 1000;

/**
 * The stream that the URL names, or else the boot stream, or else the first.
 * @param {Page} page
 * @param {Build} found
 * @returns {Stream | undefined}
 */
function streamOf({ query }, { streams }) {
  const alike = streams.filter(({ kind }) => kind === (query.kind || "boot"));
  // A stream that spans packages has none of its own, and a result may pool several streams.
  const named = alike.find((stream) => stream.package === (query.package || null)) ||
    alike.find((stream) => !stream.package || query.result);
  return query.kind ? named : named || streams[0];
}

/** @param {Scope} scope */
function streamChoice({ page, build: { name: build, streams }, stream }) {
  /** @type {Array<[string, string]>} */
  const options = streams.map((entry, i) => [String(i), streamName(entry)]);

  return streams.length > 1 && !page.query.result &&
    choice("Stream", options, String(streams.findIndex((entry) => entry === stream)), (i) => {
      const next = streams[Number(i)];
      const path = next.kind === stream.kind ? page.path : "build";
      location.hash = href(path, streamQuery(build, next));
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
function basis(scope) {
  const { page, trial } = scope;
  const { result } = page.query;
  const tried = scope.thresholds.filter(({ option }) => option in trial);
  const reset = page.link(Object.fromEntries(tried.map(({ option }) => [option, null])));

  return hint(
    result
      ? ["The figures and options of ", link(href("result", { id: result }), `result ${result}`)]
      : "All samples so far, with default options",
    tried.length > 0 && [" but for ",
      h("strong", {},
        tried.map(({ option, label }) => `${label.toLowerCase()} ${trial[option]}%`).join(", "))],
    ". ", tried.length > 0 && [link(reset, "Reset thresholds"), " "],
    result && link(page.link({ result: null }), "Use the live samples"));
}

/**
 * @param {Scope} scope
 * @param {Tab[]} tabs
 */
function navigation(scope, tabs) {
  const [bar, note] = [h("div", { class: "tabs" }), h("div")];
  // The links carry the thresholds that a view changes in place.
  const update = () => {
    fill(bar, menu("Build", tabs, scope.page.path, (path) => scope.link(path)));
    fill(note, basis(scope));
  };

  scope.page.addEventListener("change", update);
  update();
  return [bar, scope.thresholds.length > 0 && note];
}

/** @param {Scope} scope */
function noCode({ build: { name: build } }) {
  return empty("No code is registered for this build.", "Its jars give the methods their names:",
    `fleetprof build add ${shellOperand(build)} boot.zip`);
}

/**
 * @param {Page} page
 * @param {Build} found
 * @param {Tab[]} allTabs
 */
function frame(page, found, allTabs) {
  const build = found.name;
  const stream = streamOf(page, found);
  if (!stream) {
    return found.streams.length > 0
      ? empty("This build has no such stream.", link(href("build", { build }), "Open the build"))
      : empty("No device has uploaded for this build.", "Send a first profile:",
        `fleetprof submit ${shellOption("--build", build)} --device DEVICE PROFILE`);
  }
  const tabs = allTabs.filter(({ kinds, beside }) => kinds.includes(stream.kind) &&
    (!beside || found.streams.some(({ kind }) => kind === beside)));
  const tab = tabs.find(({ path }) => path === page.path) || tabs[0];
  const scope = new Scope(page, found, stream);
  // An app's code may be registered on another build, so only the daemon can say that it has none.
  const lacksCode = stream.kind === "boot" && found.jars === 0 && !page.query.result;

  page.path = tab.path;
  page.set({});
  page.title(tab.title, build);
  return [
    h("div", { class: "toolbar spread" },
      hint(name(streamName(stream)), " · ",
        link(href("devices", { build }), counted(stream.devices, "device")),
        " · last upload ", when(stream.last_upload), " · ",
        link(href("results", { build }), "results")),
      toolbar(streamChoice(scope), fileChoice(scope))),
    navigation(scope, tabs),
    lacksCode ? noCode(scope) : tab.render(page, scope),
  ];
}

/**
 * @param {Page} page
 * @param {Tab[]} tabs
 */
export function build(page, tabs) {
  const wanted = page.query.build;
  const overview = ["Choose one from the ", link(href(""), "overview"), "."];

  page.title(wanted || "Build");
  if (!wanted) {
    return [heading("Build"), empty("This address names no build.", overview)];
  }
  return [heading(name(wanted)), panel(page, "Loading the build…", async (api) => {
    const { builds } = await api.get("builds", { match: wanted, limit: MOST_BUILDS });
    const found = builds.find((entry) => entry.name === wanted);
    return found ? frame(page, found, tabs) : empty("There is no such build.", overview);
  })];
}
