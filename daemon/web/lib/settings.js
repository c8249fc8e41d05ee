// The options of a merge that the page can change. A URL has each under the option's own name.
import { bytes, counted } from "./format.js";

/**
 * @typedef {object} Setting
 * @property {string} option
 * @property {string} label
 * @property {keyof Totals} figure what its curve shows
 * @property {string[]} kinds of stream that have it
 * @property {(value: number) => string} [amount] of a budget, in words; a threshold has none
 */

const BOOT = ["boot"];
const ART = ["boot", "regular"];
const NO_BUDGET = "none";

/** @type {Setting} */
export const BUDGET = {
  option: "budget_methods", label: "Budget", figure: "coverage_percent",
  kinds: ART, amount: (value) => counted(value, "method"),
};

/** @type {Setting[]} */
export const SETTINGS = [
  BUDGET,
  {
    option: "budget_bytes", label: "Budget of dex code", figure: "code_bytes", kinds: ART,
    amount: (value) => `${bytes(value)} of dex code`,
  },
  {
    option: "budget_preloaded", label: "Budget of preloaded classes", figure: "preloaded_classes",
    kinds: BOOT, amount: (value) => counted(value, "preloaded class"),
  },
  { option: "method_threshold", label: "Method threshold", figure: "methods", kinds: BOOT },
  { option: "class_threshold", label: "Class threshold", figure: "classes", kinds: BOOT },
  {
    option: "clean_class_threshold", label: "Clean class threshold", figure: "classes",
    kinds: BOOT,
  },
  {
    option: "preloaded_class_threshold", label: "Preloaded class threshold",
    figure: "preloaded_classes", kinds: BOOT,
  },
  {
    option: "min_device_share", label: "Minimum device share", figure: "methods",
    kinds: ["regular", "mono"],
  },
  {
    option: "min_package_share", label: "Minimum package share", figure: "methods",
    kinds: ["mono"],
  },
];

/**
 * @param {Setting} setting
 * @param {string} text
 * @returns {number | null | undefined} null for no budget, and undefined if the text is no value
 */
export function parseSetting(setting, text) {
  if (setting.amount) {
    if (text === NO_BUDGET) {
      return null;
    }
    return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
  }
  return /^\d+(\.\d{1,4})?$/.test(text) && Number(text) <= 100 ? Number(text) : undefined;
}

/**
 * What parseSetting() reads.
 * @param {number | null} value
 */
export const spellSetting = (value) => String(value ?? NO_BUDGET);

/** @param {Setting} setting */
export const whatFits = (setting) => (setting.amount ? "a whole number"
  : "a percentage from 0 to 100, with up to four decimals");

/**
 * For people.
 * @param {Setting} setting
 * @param {number | null} value
 */
export function describeSetting(setting, value) {
  const label = setting.label.toLowerCase();

  if (!setting.amount) {
    return `${label} ${value}%`;
  }
  return value === null ? `no ${label}` : `a budget of ${setting.amount(value)}`;
}
