import { count, message, name, when, words } from "../lib/format.js";
import { href } from "../lib/page.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { badge, card, heading, hint, link } from "../lib/widgets.js";

/** @param {import("../lib/page.js").Page} page */
export function refusals(page) {
  const { device } = page.query;
  const list = new List(page, "refusals", async (api, slice) => {
    const answer = await api.get("refusals", { ...slice, device });

    return [answer.total, answer.total === 0
      ? empty(`No upload ${device ? "of this device " : ""}has been refused.`,
        "One that is will appear here, with the cause.")
      : table(answer.refusals, [
        ["Device", (row) => name(row.device)],
        ["Build", (row) => name(row.build), "minor"],
        ["Reason", (row) => [badge(words(row.code), "bad"), " ", message(row.message)]],
        ["Times", (row) => count(row.count), "number minor"],
        ["Last", (row) => when(row.last), "minor"],
      ])];
  });

  return [
    heading("Refused uploads"),
    device && hint("Only those of ", name(device), ". ", link(href("refusals"), "Show all")),
    card(null, device ? list.element : list.filtered("Filter by device")),
  ];
}
