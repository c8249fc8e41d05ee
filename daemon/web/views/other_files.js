// A merge writes all of its files, so the settings that are tried on one change the others too.
import { h } from "../lib/dom.js";
import { count, name, signed } from "../lib/format.js";
import { kindOf } from "../lib/kinds.js";
import { table } from "../lib/table.js";

/**
 * @param {Counted} answer
 * @param {Counted} start the figures with no setting tried
 */
export function otherFiles({ kind, other_files: files = [] }, start) {
  /** @type {(key: "methods" | "classes" | "preloaded_classes") => (row: FileTotals) => Content} */
  const figure = (key) => (row) => {
    const before = start.other_files?.find(({ file }) => file === row.file) ?? row;
    const change = row[key] - before[key];
    return [count(row[key]), change !== 0 && h("strong", {}, ` (${signed(change, count)})`)];
  };

  return files.length > 0 && table(files, [
    ["Also written", (row) => name(row.file)],
    ["Methods", figure("methods"), "number"],
    ["Classes", figure("classes"), "number"],
    kindOf(kind).figures.includes("preloaded_classes") &&
      ["Preloaded", figure("preloaded_classes"), "number minor"],
  ]);
}
