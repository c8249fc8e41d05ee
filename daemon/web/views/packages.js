import { bytes, count, counted, name } from "../lib/format.js";
import { empty } from "../lib/panel.js";
import { List, table } from "../lib/table.js";
import { card, hint } from "../lib/widgets.js";

/** @type {import("../views.js").RenderTab} */
export function packages(page, scope) {
  const list = new List(page, "packages", async (api, slice) => {
    const answer = await scope.ask(api, "packages", { ...slice, cost: true });
    const hidden = answer.hidden_packages > 0 &&
      hint(`Hidden for having few devices: ${counted(answer.hidden_packages, "package")}.`);

    return [answer.total, [answer.total === 0
      ? empty("No sample names a package.",
        "Upload boot profiles with annotations, or with --package.")
      : table(answer.packages, [
        ["Package", (row) => name(row.name || "(none)")],
        ["Devices", (row) => count(row.devices), "number"],
        ["Samples", (row) => count(row.samples), "number minor"],
        ["Methods", (row) => count(row.cost.methods), "number"],
        ["Classes", (row) => count(row.cost.classes), "number minor"],
        ["Preloaded", (row) => count(row.cost.preloaded_classes), "number minor"],
        ["Dex code", (row) => bytes(row.cost.code_bytes), "number"],
      ]), hidden]];
  });

  return card("What each package brings in",
    hint("These methods, classes and code would be out without the package's samples. " +
      "Those that bring in most lines come first."),
    list.filtered("Filter packages"));
}
