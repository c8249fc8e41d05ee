import { lineChart } from "../lib/chart.js";
import { h } from "../lib/dom.js";
import { count, percent, sentence } from "../lib/format.js";
import { empty, panel } from "../lib/panel.js";
import { table } from "../lib/table.js";
import { card, facts, hint } from "../lib/widgets.js";

/** @type {Array<["recall" | "precision" | "coverage", string, string]>} */
const MEASURES = [
  ["recall", "Recall", "How much of the whole fleet's selection the subset finds."],
  ["precision", "Precision", "How much of the subset's selection is in the whole fleet's."],
  ["coverage", "Coverage",
    "How many of the left-out devices' votes the subset's selection covers."],
];

/**
 * The subsets double in size, so they stand evenly on a logarithmic axis.
 * @param {Subset[]} points
 */
function plot(points) {
  const series = MEASURES.map(([key, name]) => ({
    name,
    points: points.flatMap(({ devices, [key]: value }) =>
      (value === null ? [] : [/** @type {[number, number]} */ ([Math.log(devices), value])])),
  }));
  const lowest = Math.min(...series.flatMap((line) => line.points.map(([, value]) => value)));

  return lineChart({
    label: "Recall, precision and coverage by number of devices",
    x: [Math.log(points[0].devices), Math.log(points[points.length - 1].devices)],
    ticks: points.map(({ devices }) => [Math.log(devices), count(devices)]),
    bottom: Math.min(20 * Math.floor(lowest / 20), 80),
    top: 100,
    unit: (value) => `${Number(value.toFixed(1))}%`,
  }, series);
}

/** @type {import("../views.js").RenderTab} */
export function convergence(page, scope) {
  const waiting = "Selecting from growing subsets of the devices. A large fleet takes a while…";

  return card("Are there enough devices?", panel(page, waiting, async (api) => {
    const { summary, points } = await scope.ask(api, "convergence");
    if (points.length < 2) {
      return empty("There are too few devices to compare.", "Come back when more have uploaded.");
    }
    return [
      h("p", { class: "summary" }, sentence(summary)),
      h("div", { class: "tall" }, plot(points)),
      h("div", { class: "axis" }, hint("devices in the subset, on a logarithmic scale")),
      facts(...MEASURES.map(([, name, meaning]) =>
        /** @type {[string, string]} */ ([name, meaning]))),
      table(points, [
        ["Devices", (point) => count(point.devices), "number"],
        ["Methods", (point) => count(point.methods), "number minor"],
        ["Classes", (point) => count(point.classes), "number minor"],
        ["Recall", (point) => percent(point.recall), "number"],
        ["Precision", (point) => percent(point.precision), "number"],
        ["Coverage", (point) => percent(point.coverage), "number"],
      ]),
    ];
  }));
}
