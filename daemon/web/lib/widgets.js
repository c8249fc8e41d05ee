// The small parts that views share.
import { fill, h } from "./dom.js";

const TYPING_PAUSE_MS = 250;
const FEEDBACK_MS = 2000;

/**
 * @param {Content} title
 * @param {Content[]} content
 */
export const card = (title, ...content) =>
  h("section", { class: "card" }, title && h("h2", {}, title), ...content);

/** @param {Content[]} content */
export const heading = (...content) => h("h1", {}, ...content);

/** @param {Content[]} content */
export const hint = (...content) => h("p", { class: "hint" }, ...content);

/** @param {Content[]} content */
export const toolbar = (...content) => h("div", { class: "toolbar" }, ...content);

/**
 * @param {string} target
 * @param {Content[]} content
 */
export const link = (target, ...content) => h("a", { href: target }, ...content);

/**
 * @param {string} text
 * @param {"good" | "warn" | "bad" | "plain"} tone
 */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

/** @param {Array<false | [label: string, value: Content, note?: Content]>} entries */
export function figures(...entries) {
  return h("dl", { class: "figures" }, entries.map((entry) => entry && h("div", {},
    h("dt", {}, entry[0]), h("dd", {}, entry[1]),
    entry[2] && h("dd", { class: "hint" }, entry[2]))));
}

/** @param {Array<false | [label: string, value: Content]>} entries */
export function facts(...entries) {
  return h("dl", { class: "facts" },
    entries.map((entry) => entry && [h("dt", {}, entry[0]), h("dd", {}, entry[1])]));
}

/**
 * A share, as a bar beside its figure.
 * @param {number} share from 0 to 1
 * @param {Content} text
 */
export function meter(share, text) {
  const style = { "--share": `${100 * Math.min(share || 0, 1)}%` };
  return h("span", { class: "meter" }, text, h("span", { style, "aria-hidden": "true" }));
}

/**
 * Text to take to a terminal or a file.
 * @param {string} text
 */
export function command(text) {
  const code = h("code", {},
    text.split(/(\s+)/).map((part, i) => (i % 2 ? part : h("span", {}, part))));
  const button = h("button", { "aria-live": "polite", "data-key": `copy ${text}` }, "Copy");

  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      fill(button, "Copied");
    } catch (error) {
      // Browsers withhold the clipboard from plain HTTP beyond loopback.
      /** @type {Selection} */ (getSelection()).selectAllChildren(code);
      fill(button, "Press Ctrl+C");
    }
    setTimeout(() => fill(button, "Copy"), FEEDBACK_MS);
  });
  return h("div", { class: "command" }, h("pre", {}, code), button);
}

/**
 * @param {string} label
 * @param {Array<[value: string, text: string]>} options
 * @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function choice(label, options, chosen, choose) {
  // A URL may hold any value, and the menu must not pass it off as its first.
  const isListed = options.some(([value]) => value === chosen);
  const all = isListed ? options : [...options, [chosen, chosen]];
  /** @type {HTMLSelectElement} */
  const select = h("select", { "data-key": label, onchange: () => choose(select.value) },
    all.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
  return h("label", { class: "field" }, h("span", {}, label), select);
}

/**
 * Keeps its text in the URL, and calls `changed` on Enter and when the user stops typing.
 * @param {string} label
 * @param {import("./page.js").Page} page
 * @param {string} key
 * @param {() => unknown} changed
 */
export function searchBox(label, page, key, changed) {
  const input = h("input", {
    type: "search", value: page.query[key], placeholder: label, "aria-label": label,
    spellcheck: "false",
  });
  let timer = 0;
  const report = () => {
    clearTimeout(timer);
    changed();
  };

  input.addEventListener("input", () => {
    page.set({ [key]: input.value.trim() || null });
    clearTimeout(timer);
    timer = setTimeout(() => input.isConnected && report(), TYPING_PAUSE_MS);
  });
  input.addEventListener("keydown", (event) => event.key === "Enter" && report());
  return input;
}

/**
 * @param {string} label
 * @param {import("../views.js").Entry[]} entries
 * @param {string} shown the path of the view on show
 * @param {(path: string) => string} target
 */
export function menu(label, entries, shown, target) {
  const isCurrent = (/** @type {string} */ path) =>
    path === shown || entries.some((entry) => entry.path === shown && entry.under === path);

  return h("nav", { class: "menu", "aria-label": label }, entries.map(({ path, title, under }) =>
    !under && h("a", { href: target(path), "aria-current": isCurrent(path) && "page" }, title)));
}
