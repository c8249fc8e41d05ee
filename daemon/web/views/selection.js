// The selection as a treemap and a table, by jar, Java package and class.
import { fill, h } from "../lib/dom.js";
import { bytes, count, counted, name } from "../lib/format.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { treemap } from "../lib/treemap.js";
import { card, choice, link, meter, toolbar } from "../lib/widgets.js";

/** @typedef {import("../lib/scope.js").Scope} Scope */
/** @typedef {import("../lib/treemap.js").Tile} Tile */

const MOST_TILES = 1000;
const TABLE_ROWS = 25;
const STEPS = ["jar", "java_package", "class"];
/** @type {Record<string, string>} */
const NOUNS = { jar: "Jar", java_package: "Java package", class: "Class", method: "Method" };
/** @type {Array<[keyof Amount, string]>} */
const MEASURES = [["code_bytes", "dex code"], ["methods", "methods"], ["classes", "classes"]];

/** @param {import("../lib/page.js").Page} page */
const measureOf = (page) => (MEASURES.find(([key]) => key === page.query.by) || MEASURES[0])[0];

/**
 * A name without what the levels above it already say.
 * @param {string} level
 * @param {string} text
 */
function shortName(level, text) {
  if (level === "class") {
    return text.replace(/^L(.*);$/, "$1").replace(/^.*[/.]/, "");
  }
  return level === "method" ? text.replace(/^.*?->/, "") : text || "(no package)";
}

/**
 * Java packages differ at their ends, so a tile that lacks room drops their first parts.
 * @param {string} level
 * @param {string} text
 */
function labelsOf(level, text) {
  const label = shortName(level, text);
  const parts = level === "java_package" ? label.split(".") : [label];
  return parts.map((_, i) => (i ? `.${parts.slice(i).join(".")}` : label));
}

/**
 * @param {Scope} scope
 * @param {string} level
 * @param {string} child
 * @param {import("../lib/api.js").Query} above the steps from the view's level to that one
 */
function targetOf(scope, level, child, above = {}) {
  return level === "method" ? scope.link("why", { name: child })
    : scope.page.link({ ...above, [level]: child, items_offset: null });
}

/** @param {Scope} scope */
function trail(scope) {
  const { page } = scope;
  const taken = STEPS.filter((step) => page.query[step] !== undefined);
  const labels = ["All jars", ...taken.map((step) => shortName(step, page.query[step] || ""))];

  return h("nav", { class: "trail", "aria-label": "Levels" }, labels.map((label, depth) => {
    const below =
      Object.fromEntries([...STEPS.slice(depth), "items_offset"].map((step) => [step, null]));
    return depth === taken.length ? h("strong", {}, name(label))
      : link(page.link(below), name(label));
  }));
}

/**
 * @param {Scope} scope
 * @param {Level} tree
 */
function map(scope, tree) {
  const measure = measureOf(scope.page);
  const show = (/** @type {number} */ size) => (measure === "code_bytes" ? bytes(size)
    : counted(size, measure === "methods" ? "method" : "class"));
  /** @type {(level: Level, above: Record<string, string>) => Tile[]} */
  const tilesOf = ({ level, children }, above) => children.map((child) => ({
    labels: labelsOf(level, child.name),
    title: child.name,
    detail: show(child[measure]),
    size: child[measure],
    target: targetOf(scope, level, child.name, above),
    inside: child.inside ? tilesOf(child.inside, { [level]: child.name }) : [],
  }));

  return tree[measure] > 0 && treemap(tilesOf(tree, {}), tree[measure],
    (shown, size) => `${count(tree.total - shown)} more: ${show(size)}`);
}

/**
 * @param {Scope} scope
 * @param {Level} tree
 * @param {Branch[]} rows
 */
function branches(scope, tree, rows) {
  const { level } = tree;
  const title = NOUNS[level];

  return table(rows, [
    [title, (row) => link(targetOf(scope, level, row.name), name(shortName(level, row.name)))],
    level !== "method" && ["Methods", (row) => count(row.methods), "number"],
    level !== "method" && ["Classes", (row) => count(row.classes), "number minor"],
    ["Dex code", (row) => meter(row.code_bytes / tree.code_bytes, bytes(row.code_bytes)), "number"],
  ]);
}

/** @type {import("../views.js").RenderTab} */
export function selection(page, scope) {
  const place = Object.fromEntries(STEPS.map((step) => [step, page.query[step]]));
  const picture = h("div");
  /** @type {Level | undefined} */
  let top;

  const draw = () => top && top.total > 0 && fill(picture,
    h("p", { class: "summary" }, [counted(top.methods, "method"), counted(top.classes, "class"),
      `${bytes(top.code_bytes)} of dex code`].join(" · ")),
    map(scope, top));

  const list = new List(page, "items", async (api, { offset, limit }) => {
    if (!top) {
      top = await scope.ask(api, "tree", { ...place, limit: MOST_TILES, nested: !place.jar });
      draw();
    }
    if (top.total === 0) {
      return [0, empty(
        place.class ? "No method of this class is selected." : "Nothing is selected here.",
        ["Try lower ", link(scope.link("thresholds"), "thresholds"), ", or ",
          link(scope.link("search"), "search"), " for a name to learn why it is out."])];
    }
    const rows = offset + limit <= MOST_TILES ? top.children.slice(offset, offset + limit)
      : (await scope.ask(api, "tree", { ...place, offset, limit })).children;
    return [top.total, branches(scope, top, rows)];
  }, TABLE_ROWS);

  return card(null,
    toolbar(trail(scope),
      place.class && link(scope.link("why", { name: place.class }), "Explain this class"),
      choice("Size by", MEASURES, measureOf(page), (by) => {
        page.set({ by });
        draw();
        list.panel.load();
      })),
    picture, list.element);
}
