// The devices that take no part in merges, and an admin's say over that.
import { change } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { count, message, name } from "../lib/format.js";
import { session } from "../lib/session.js";
import { List, table } from "../lib/table.js";
import { badge, card, hint } from "../lib/widgets.js";

const LIST_ROWS = 5;
const LATER = "Results that exist stay as they are.";

/** @param {{standing: string}} device */
export const standing = (device) =>
  badge(device.standing.replace("-", " "), device.standing === "admitted" ? "plain" : "warn");

/**
 * Admits a device that is set aside, or undoes that.
 * @param {{name: string, standing: string}} device
 * @param {() => Promise<unknown>} reload
 */
export function overrule(device, reload) {
  const [verb, route, effect] = device.standing === "admitted"
    ? ["Reset", "reset", "Each merge decides again whether it is an outlier."]
    : ["Admit", "admit", "Its samples count in all later merges, however far beyond the others'."];

  return session.isAdmin && change(verb, device.name, {
    effect: async () => `${effect} ${LATER}`,
    work: (api) => api.send("POST", `devices/${route}`, { device: device.name }),
    reload,
  });
}

/**
 * The outliers that a selection's figures leave out. No merge may have found them yet.
 * @param {Counted} answer
 * @param {() => Promise<unknown>} reload
 */
export function outliers({ set_aside: all }, reload) {
  const found = all.filter(({ by }) => by === "merge");

  return [
    found.slice(0, LIST_ROWS).map(({ device, reason }) => h("p", { class: "notice warn" },
      "These figures leave out the device ", name(device), ". ", message(reason), " ",
      overrule({ name: device, standing: "outlier" }, reload))),
    found.length > LIST_ROWS && hint(`They leave out ${count(found.length - LIST_ROWS)} more.`)];
}

/**
 * @param {import("../lib/page.js").Page} page
 * @param {() => Promise<unknown>} reload all that shows a device's standing
 */
export function setAside(page, reload) {
  const list = new List(page, "outliers", async (api, { offset, limit }) => {
    const { total, devices } = await api.get("devices/set-aside", { offset, limit });

    if (total === 0) {
      return [0, hint("No device is set aside so far. Each merge looks for outliers.")];
    }
    return [total, [
      table(devices, [
        ["Device", (device) => [name(device.name), h("br"), standing(device)]],
        ["Reason", (device) => [message(device.reason || "an admin gave none"),
          device.build && hint("On ", name(device.build))]],
        session.isAdmin && ["", (device) => overrule(device, reload), "number"],
      ]),
      !session.isAdmin && hint("To admit one, sign in with an admin's token.")]];
  }, LIST_ROWS);

  return { panel: list.panel, element: card("Set aside", list.element) };
}
