import { code, count, name } from "../lib/format.js";
import { streamOptions } from "../lib/kinds.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { card, hint } from "../lib/widgets.js";

/** @type {import("../views.js").RenderTab} */
export function mismatches(page, { build, stream }) {
  const list = new List(page, "devices", async (api, slice) => {
    const answer = await api.get("unmatched", { ...slice, ...streamOptions(build.name, stream) });

    return [answer.total, answer.total === 0
      ? empty("Every sample matches the registered code.", "There is nothing to do.")
      : table(answer.devices, [
        ["Device", (row) => name(row.name)],
        ["Samples", (row) => `${count(row.unmatched)} of ${count(row.samples)}`, "number"],
        ["Example", ({ example }) => [name(example.key), " ", code(example.checksum)]],
        ["Reason", ({ example }) => example.reason, "minor"],
      ])];
  });

  return card("Samples that match no registered code",
    hint("They stay stored, and count once their jar or APK is registered."),
    list.filtered("Filter devices"));
}
