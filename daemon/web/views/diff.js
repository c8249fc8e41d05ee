// What came and went between two results, or between a local file and a result.
import { download } from "../lib/actions.js";
import { fill, h } from "../lib/dom.js";
import { code, count, name } from "../lib/format.js";
import { hasClasses, kindOf } from "../lib/kinds.js";
import { href } from "../lib/page.js";
import { empty, panel } from "../lib/panel.js";
import { resultQuery } from "../lib/scope.js";
import { List, table } from "../lib/table.js";
import { badge, card, choice, figures, heading, hint, link, toolbar } from "../lib/widgets.js";

/** @typedef {import("../lib/api.js").Api} Api */
/** @typedef {import("../lib/api.js").Query} Query */
/** @typedef {import("../lib/page.js").Page} Page */
/** @typedef {(api: Api, query: Query) => Promise<Response>} Compare */

const MOST_CANDIDATES = 200;
const GROUPS_SHOWN = 10;
const TEXT_FILE = /(\.txt|art-profile|preloaded-classes)$/;
/** @type {Record<string, "good" | "bad" | "warn">} */
const TONES = { added: "good", removed: "bad", changed: "warn" };

/**
 * @param {string} label
 * @param {Changes & {before: number}} changes
 * @returns {[string, Content, string]}
 */
function tally(label, { before, added, removed, changed }) {
  return [label,
    [h("span", { class: added > 0 && "added" }, `+${count(added)}`), " ",
      h("span", { class: removed > 0 && "removed" }, `−${count(removed)}`)],
    `from ${count(before)} to ${count(before + added - removed)}; ${count(changed)} changed`];
}

/**
 * @param {Result} to
 * @param {Diff["groups"]} groups
 * @param {(group: Query) => unknown} choose
 */
function groupTable(to, groups, choose) {
  const { unit = "", group: groupTitle = "" } = kindOf(to.kind);
  const size = (/** @type {Changes} */ group) => group.added + group.removed + group.changed;
  const sorted = [...groups].sort((a, b) => size(b) - size(a));
  const show = (/** @type {Diff["groups"]} */ rows) => table(rows, [
    [groupTitle, ({ jar, java_package }) => h("button",
      { class: "link", onclick: () => choose({ jar, java_package }) },
      name(java_package || "(no package)"))],
    [unit, (group) => name(group.jar), "minor"],
    ["Added", (group) => count(group.added), "number"],
    ["Removed", (group) => count(group.removed), "number"],
    ["Changed", (group) => count(group.changed), "number minor"],
  ]);
  const rest = sorted.slice(GROUPS_SHOWN);

  return card("Where", show(sorted.slice(0, GROUPS_SHOWN)), rest.length > 0 &&
    h("details", {}, h("summary", {}, `${count(rest.length)} more`), show(rest)));
}

/**
 * @param {Page} page
 * @param {Result} to
 * @param {Compare} compare
 */
function lines(page, to, compare) {
  /** @type {List} */
  const list = new List(page, "changes", async (api, { offset, limit }) => {
    const { jar, java_package } = page.query;
    /** @type {Diff} */
    const answer = await (await compare(api, { jar, java_package, offset, limit })).json();
    const { file } = answer;
    const all = () => list.update({ jar: null, java_package: null });

    return [answer.total, [
      java_package !== undefined &&
        hint("Only those in ", name(java_package || "(no package)"), ". ",
          h("button", { class: "link", onclick: all }, "Show all")),
      table(answer.changes, [
        ["Change", ({ change }) => badge(change, TONES[change])],
        ["Line", (row) => [
          link(href("why", { ...resultQuery(to), file, name: row.name }),
            code(row.after || row.before)),
          row.change === "changed" && hint("was ", code(row.before))]],
        [kindOf(to.kind).unit || "", (row) => name(row.jar), "minor whole"],
      ])]];
  });
  return list;
}

/**
 * @param {Page} page
 * @param {Result} to
 * @param {Compare} compare
 */
function comparison(page, to, compare) {
  return panel(page, "Comparing…", async (api) => {
    /** @type {Diff} */
    const answer = await (await compare(api, { limit: 1 })).json();
    if (answer.total === 0) {
      return empty(["Nothing differs in ", name(answer.file), "."],
        "Choose another result or file to compare.");
    }
    const list = lines(page, to, compare);
    const changes = card("Lines", list.element);
    return [
      hint("From ", name(answer.from_file), answer.from !== null && ` of result ${answer.from}`,
        " to ", name(answer.to_file), ` of result ${to.id}.`),
      figures(tally("Methods", answer.methods), hasClasses(to) && tally("Classes", answer.classes)),
      groupTable(to, answer.groups, async (group) => {
        await list.update(group);
        changes.scrollIntoView();
      }),
      changes,
    ];
  });
}

/**
 * @param {Page} page
 * @param {ResultDetail} to
 * @param {Result[]} others newest first
 */
function chooser(page, to, others) {
  const previous = others.find(({ id, job, build }) =>
    id < to.id && job === to.job && build === to.build);
  const texts = to.files.map((file) => file.name).filter((text) => TEXT_FILE.test(text));
  /** @type {Array<[string, string]>} */
  const fileChoices = ["", ...texts].map((text) => [text, text || "the one that fits"]);
  const local = h("input", { type: "file", onchange: () => update({ from: "" }) });
  const [controls, outcome] = [toolbar(), h("div")];
  /** @type {Array<[string, string]>} */
  const candidates = others
    .map(({ id, job, build }) => [String(id), `result ${id}: ${job}, ${build}`]);

  /** @param {Query} changes */
  function update(changes) {
    page.set({ jar: null, java_package: null, changes_offset: null, ...changes });
    const { from = previous ? String(previous.id) : "", file } = page.query;
    const body = from ? undefined : (local.files || [])[0];
    /** @type {Compare} */
    const compare = (api, query) => api.send("POST", "diff",
      { from: from || null, to: to.id, file, name: body && body.name, ...query }, body);

    fill(controls,
      choice("Compare with", [...candidates, ["", "a file of mine"]], from,
        (id) => update({ from: id })),
      !from && h("label", { class: "field" }, h("span", {}, "Local file"), local),
      texts.length > 1 && choice("File", fileChoices, file || "",
        (text) => update({ file: text || null })),
      (from || body) && download("Save as Markdown", `diff-${to.id}.md`,
        (api) => compare(api, { format: "markdown" })));
    fill(outcome, from || body ? comparison(page, to, compare)
      : empty(previous ? "No file is chosen." : "This is its job's first result.",
        "Choose another result, or the text profile in your source tree, to compare with."));
  }

  local.dataset.key = "local";
  update(page.query);
  return [controls, outcome];
}

/** @param {Page} page */
export function diff(page) {
  const id = page.query.to;
  if (!id) {
    return [heading("Diff"),
      empty("This address names no result.", link(href("results"), "List the results"))];
  }
  return [
    heading("Changes in ", link(href("result", { id }), "result ", name(id))),
    panel(page, "Loading the results…", async (api) => {
      const to = await api.get("results/detail", { id, limit: 1 });
      const near = { package: to.package, limit: MOST_CANDIDATES };
      // The job's own results may be older than all of the newest.
      const lists = await Promise.all([near, { ...near, build: to.build, job: to.job }]
        .map((query) => api.get("results", query)));
      const byId = new Map(lists.flatMap(({ results }) => results)
        .map((other) => [other.id, other]));
      const others = [...byId.values()].sort((a, b) => b.id - a.id)
        .filter((other) =>
          other.id !== to.id && other.kind === to.kind && other.package === to.package);
      return chooser(page, to, others);
    }),
  ];
}
