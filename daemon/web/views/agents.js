// Which tokens phones enrol with, and how their agents fare.
import { h } from "../lib/dom.js";
import { count, message, name, when } from "../lib/format.js";
import { empty, panel } from "../lib/panel.js";
import { table } from "../lib/table.js";
import { badge, card } from "../lib/widgets.js";

/** @typedef {(filter: import("../lib/api.js").Query) => unknown} ShowDevices */

/** @param {Enrolment} enrolment */
function state({ state: word, expires }) {
  if (word !== "open") {
    return badge(word === "spent" ? "at its limit" : word, word === "revoked" ? "plain" : "warn");
  }
  return [badge("open", "good"),
    expires && h("span", { class: "hint minor" }, " expires ", when(expires))];
}

/**
 * @param {import("../lib/page.js").Page} page
 * @param {ShowDevices} show
 */
export function agents(page, show) {
  /** @type {(amount: number, filter: import("../lib/api.js").Query) => Content} */
  const those = (amount, filter) =>
    amount && h("button", { class: "link", onclick: () => show(filter) }, count(amount));

  return card("Agents", panel(page, "Loading the agents…", async (api) => {
    const { enrolments, troubles } = await api.get("agents");
    if (enrolments.length === 0) {
      return empty("No phone can enrol yet.", "Make a token to build into your Android image:",
        "fleetprof token add fleet --role enrol");
    }
    return [
      table(enrolments, [
        ["Token", (row) => name(row.token)],
        ["Enrolment", state],
        ["Agents", (row) => those(row.agents, { enrolled_by: row.token }), "number"],
        ["In trouble", (row) => those(row.troubled, { enrolled_by: row.token, troubled: 1 }),
          "number"],
        ["Quiet for a week", (row) => those(row.quiet, { enrolled_by: row.token, quiet: "7d" }),
          "number minor"],
      ]),
      troubles.length > 0 && table(troubles, [
        ["Trouble", (row) => message(row.trouble)],
        ["Build", (row) => name(row.build), "minor"],
        ["Agents", (row) => count(row.agents), "number"],
      ]),
    ];
  }));
}
