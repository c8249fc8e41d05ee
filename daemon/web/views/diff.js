// How a result differs from another, or from a local file: their scores, and their lines.
import { download } from "../lib/actions.js";
import { fill, h } from "../lib/dom.js";
import { code, count, message, name } from "../lib/format.js";
import { hasClasses, hasNames, kindOf, selectingFile } from "../lib/kinds.js";
import { filePicker, localFile } from "../lib/local_file.js";
import { href } from "../lib/page.js";
import { empty, isFinal, panel } from "../lib/panel.js";
import { resultQuery } from "../lib/scope.js";
import { List, table } from "../lib/table.js";
import { badge, card, choice, figures, heading, hint, link, toolbar } from "../lib/widgets.js";
import { resultTitle, states } from "./results.js";
import { fileProfile, scores } from "./scores.js";

/** @typedef {import("../lib/api.js").Api} Api */
/** @typedef {import("../lib/api.js").Query} Query */
/** @typedef {import("../lib/local_file.js").LocalFile} LocalFile */
/** @typedef {import("../lib/page.js").Page} Page */
/** @typedef {(api: Api, query: Query) => Promise<Response>} Compare */

const MOST_CANDIDATES = 200;
const GROUPS_SHOWN = 10;
const BINARY_FILE = /\.(prof|dm|json|aotprofile)$/;
const PARTIAL_FILE = /(^|\/)(art\.[^/]*|startup-prof\.txt)$/;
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
    const file = selectingFile(answer.to_file);
    const all = () => list.update({ jar: null, java_package: null });

    return [answer.total, [
      java_package !== undefined &&
        hint("Only those in ", name(java_package || "(no package)"), ". ",
          h("button", { class: "link", onclick: all }, "Show all")),
      table(answer.changes, [
        ["Change", ({ change }) => badge(change, TONES[change])],
        ["Line", (row) => [
          row.jar === null ? code(row.after || row.before)
            : link(href("why", { ...resultQuery(to), file, name: row.name }),
              code(row.after || row.before)),
          row.change === "changed" && hint("was ", code(row.before))]],
        [kindOf(to.kind).unit || "", (row) => name(row.jar), "minor whole"],
      ])]];
  });
  return list;
}

/**
 * Both sides, scored on the later one's votes.
 * @param {Page} page
 * @param {Result} to
 * @param {Diff} compared
 * @param {LocalFile | undefined} local
 */
function sideBySide(page, to, compared, local) {
  // A score is of a result's whole selection, which a part cannot stand beside.
  if (!kindOf(to.kind).code || (local && PARTIAL_FILE.test(compared.to_file))) {
    return null;
  }
  return card("Side by side", panel(page, "Scoring…", async (api) => {
    const from = local ? await fileProfile(local) : { result: compared.from };
    const query = { result: to.id, file: selectingFile(compared.to_file) };
    try {
      const body = JSON.stringify({ profiles: [from, { result: to.id }] });
      return scores(await (await api.send("POST", "query/evaluate", query, body)).json());
    } catch (error) {
      if (isFinal(error)) {
        return hint("These two have no common score. ", message(error.message));
      }
      throw error;
    }
  }));
}

/**
 * @param {Page} page
 * @param {Result} to
 * @param {Compare} compare
 * @param {LocalFile | undefined} local
 */
function comparison(page, to, compare, local) {
  return panel(page, "Comparing…", async (api) => {
    /** @type {Diff} */
    const answer = await (await compare(api, { limit: 1 })).json();
    const sides = hint("From ", name(answer.from_file),
      answer.from !== null && ` of result ${answer.from}`,
      " to ", name(answer.to_file), ` of result ${to.id}.`);
    if (answer.total === 0) {
      return [sides, empty(["Nothing differs in ", name(answer.file), "."],
        "Choose another result or file to compare.")];
    }
    const list = lines(page, to, compare);
    const save = download("Save as Markdown", `diff-${to.id}.md`, (saving) => {
      const { jar, java_package } = page.query;
      return compare(saving, { jar, java_package, format: "markdown", limit: answer.total });
    });
    const changes = card(null, h("div", { class: "toolbar spread" }, h("h2", {}, "Lines"), save),
      list.element);

    return [
      sides,
      figures(tally("Methods", answer.methods), hasClasses(to) && tally("Classes", answer.classes)),
      sideBySide(page, to, answer, local),
      groupTable(to, answer.groups, async (group) => {
        await list.update(group);
        changes.scrollIntoView();
      }),
      changes,
    ];
  });
}

/**
 * What people fetch. If that is this result, or they get none: the job's one before, for this build
 * or else for another.
 * @param {Result} to
 * @param {Result[]} others newest first
 */
function usualPartner(to, others) {
  const earlier = others.filter(({ id, job, held }) => id < to.id && job === to.job && !held);

  return others.find(({ id }) => id === to.current_result) ||
    earlier.find(({ build }) => build === to.build) ||
    earlier.find(({ current }) => current);
}

/**
 * @param {Page} page
 * @param {ResultDetail} to
 * @param {Result[]} others newest first
 */
function chooser(page, to, others) {
  const partner = usualPartner(to, others);
  const texts = to.files.map((file) => file.name).filter((text) => !BINARY_FILE.test(text));
  /** @type {Array<[string, string]>} */
  const fileChoices = ["", ...texts].map((text) => [text, text || "the one that fits"]);
  const gated = texts.find((text) => text === to.gate_file);
  const picker = filePicker("Choose a file…", to, () => update({ file: null }));
  const [controls, outcome] = [toolbar(), h("div")];
  /** @type {Array<[string, string]>} */
  const candidates = others.map((other) => [String(other.id), resultTitle(other)]);

  function show() {
    const { from = partner ? String(partner.id) : "" } = page.query;
    const file = page.query.file ?? (from && gated) ?? "";
    const local = from ? undefined : localFile(to);
    /** @type {Compare} */
    const compare = (api, query) => api.send("POST", "diff",
      { from: from || null, to: to.id, file: file || null, name: local?.name, ...query },
      local?.content);

    fill(controls,
      choice("Compare with", [...candidates, ["", "a file of mine"]], from,
        (id) => update({ from: id, file: id && from ? page.query.file : null })),
      texts.length > 1 && choice("File", fileChoices, file, (text) => update({ file: text })),
      !from && picker);
    fill(outcome, from || local ? comparison(page, to, compare, local)
      : empty(partner ? "No file is chosen." : "Its job has no earlier result to compare with.",
        "Choose another result, or a profile or preloaded-classes from your source tree."));
  }

  /** @param {Query} changes */
  function update(changes) {
    page.set({ jar: null, java_package: null, changes_offset: null, ...changes });
    show();
  }

  show();
  return [controls, outcome];
}

/**
 * The results that this one can be compared with, newest first.
 * @param {Api} api
 * @param {Result} to
 */
async function comparable(api, to) {
  const near = { package: to.package, limit: MOST_CANDIDATES };
  // The job's own results may be older than all of the newest, and a pinned one older still.
  const lists = await Promise.all([near, { ...near, build: to.build, job: to.job }]
    .map((query) => api.get("results", query)));
  const all = lists.flatMap(({ results }) => results);
  if (to.current_result !== null && !all.some(({ id }) => id === to.current_result)) {
    all.push(await api.result(to.current_result));
  }
  return [...new Map(all.map((other) => [other.id, other])).values()]
    .filter((other) => other.id !== to.id && hasNames(other) &&
      other.kind === to.kind && other.package === to.package)
    .sort((a, b) => b.id - a.id);
}

/** @param {Page} page */
export function diff(page) {
  const id = page.query.to;
  if (!id) {
    return [heading("Diff"),
      empty("This address names no result.", link(href("results"), "List the results"))];
  }
  const marks = h("span");

  return [
    heading("Changes in ", link(href("result", { id }), "result ", name(id)), " ", marks),
    panel(page, "Loading the results…", async (api) => {
      const to = await api.result(id);
      fill(marks, states(to));
      return hasNames(to) ? chooser(page, to, await comparable(api, to))
        : empty("This result has no list of names to compare.",
          link(href("result", { id }), "See its files"));
    }),
  ];
}
