import { count, message, name, when, words } from "../lib/format.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { badge, card, heading } from "../lib/widgets.js";

/** @param {import("../lib/page.js").Page} page */
export function refusals(page) {
  const list = new List(page, "refusals", async (api, slice) => {
    const answer = await api.get("refusals", slice);

    return [answer.total, answer.total === 0
      ? empty("No upload has been refused.", "One that is will appear here, with the cause.")
      : table(answer.refusals, [
        ["Device", (row) => name(row.device)],
        ["Build", (row) => name(row.build), "minor"],
        ["Reason", (row) => [badge(words(row.code), "bad"), " ", message(row.message)]],
        ["Times", (row) => count(row.count), "number minor"],
        ["Last", (row) => when(row.last), "minor"],
      ])];
  });

  return [heading("Refused uploads"), card(null, list.filtered("Filter by device"))];
}
