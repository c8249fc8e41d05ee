// Tables, and lists that the daemon pages and filters.
import { h } from "./dom.js";
import { count } from "./format.js";
import { empty, Panel } from "./panel.js";
import { searchBox, toolbar } from "./widgets.js";

/** @typedef {import("./page.js").Page} Page */
/**
 * A "number" is set flush right. A "minor" column is left out of a narrow window.
 * @template T
 * @typedef {[title: Content, cell: (row: T) => Content, classes?: string]} Column
 */
/** @typedef {{limit: number, offset: number, match: string | undefined}} Slice */

const PAGE_ROWS = 25;

/**
 * @template T
 * @param {T[]} rows
 * @param {Array<Column<T> | false>} wanted
 */
export function table(rows, wanted) {
  const columns = wanted.flatMap((column) => (column ? [column] : []));

  return h("div", { class: "table" }, h("table", {},
    h("thead", {}, h("tr", {},
      columns.map(([title, , classes]) => h("th", { scope: "col", class: classes }, title)))),
    h("tbody", {}, rows.map((row) => h("tr", {},
      columns.map(([, cell, classes]) => h("td", { class: classes }, cell(row))))))));
}

/**
 * @param {Slice} slice
 * @param {number} total
 * @param {(offset: number) => unknown} turn
 */
function pager({ offset, limit }, total, turn) {
  // Not `disabled`, which would take the focus from a user who reaches the last page.
  const button = (/** @type {string} */ label, /** @type {number} */ to) => {
    const usable = to > -limit && to < total;
    const onclick = () => usable && turn(Math.max(to, 0));
    return h("button", { onclick, "data-key": label, "aria-disabled": !usable && "true" }, label);
  };
  const range = `${count(offset + 1)}–${count(Math.min(offset + limit, total))} of ${count(total)}`;

  return (offset > 0 || total > limit) && h("div", { class: "pager" },
    h("span", { role: "status" }, range),
    button("Previous", offset - limit), button("Next", offset + limit));
}

/** A paged list, whose place is in the URL as `KEY_offset` and `KEY_match`. */
export class List {
  /**
   * @param {Page} page
   * @param {string} key also the plural that messages use
   * @param {(api: import("./api.js").Api, slice: Slice) => Promise<[number, Content]>} produce
   *   gives the total, and the rows or what stands in for none
   * @param {number} limit
   */
  constructor(page, key, produce, limit = PAGE_ROWS) {
    this.page = page;
    this.key = key;
    this.panel = new Panel(page, `Loading ${key}…`, async (api) => {
      const offset = Math.max(Math.floor(Number(page.query[`${key}_offset`])) || 0, 0);
      const slice = { limit, offset, match: page.query[`${key}_match`] };
      let [total, content] = await produce(api, slice);
      if (total > 0 && offset >= total) {
        slice.offset = Math.floor((total - 1) / limit) * limit;
        [total, content] = await produce(api, slice);
      }
      if (total === 0 && slice.match) {
        return empty(`No ${key} match “${slice.match}”.`, "Shorten the filter, or clear it.");
      }
      return [content, total > 0 && pager(slice, total, (to) => this.update({}, to))];
    });
    this.element = this.panel.element;
  }

  /**
   * @param {import("./api.js").Query} changes to the URL
   * @param {number} offset
   */
  async update(changes, offset = 0) {
    this.page.set({ ...changes, [`${this.key}_offset`]: offset || null });
    await this.panel.load();
    if (offset > 0 && this.element.getBoundingClientRect().top < 0) {
      this.element.scrollIntoView();
    }
  }

  /**
   * The list under a filter box.
   * @param {string} label
   * @param {Content[]} controls
   */
  filtered(label, ...controls) {
    const box = searchBox(label, this.page, `${this.key}_match`, () => this.update({}));
    return [toolbar(box, ...controls), this.element];
  }
}
