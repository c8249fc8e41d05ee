// Writes figures, times and names for people.
import { h } from "./dom.js";

const LOCALE = "en";
const relative = new Intl.RelativeTimeFormat(LOCALE);
/** @type {Array<[Intl.RelativeTimeFormatUnit, number]>} */
const TIME_UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const SHORT_NAME = 12;

export const NONE = "–";

/** @param {number | null | undefined} value */
export const count = (value) => (typeof value === "number" ? value.toLocaleString(LOCALE) : NONE);

/** @param {number | null} value */
export const percent = (value) => (value === null ? NONE : `${value.toFixed(1)}%`);

/**
 * A share of the votes. It is rounded down, to as many decimals as the threshold has, so that it
 * looks below the threshold only if it is, and always then.
 * @param {{votes: number, top_votes: number}} item
 * @param {number} threshold
 */
export function voteShare({ votes, top_votes: top }, threshold = 0) {
  const decimals = Math.max((String(threshold).split(".")[1] || "").length, 1);
  const scale = 10 ** decimals;
  return `${(Math.floor((100 * scale * votes) / (top || 1)) / scale).toFixed(decimals)}%`;
}

/**
 * A change, with its sign unless it is zero.
 * @param {number} change
 * @param {(size: number) => string} show
 */
export function signed(change, show) {
  const sign = change > 0 ? "+" : "−";
  return (change === 0 ? "" : sign) + show(Math.abs(change));
}

/** @param {number} value */
export const compact = (value) =>
  value.toLocaleString(LOCALE, { notation: "compact", maximumFractionDigits: 1 });

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/**
 * To three digits, in units that are each a thousand of the one before.
 * @param {number} value
 * @param {string[]} units
 */
function scaled(value, units) {
  let power = 0;
  while (Math.abs(value) >= 999.5 * 1000 ** power && power < units.length - 1) {
    power++;
  }
  const digits = { minimumSignificantDigits: power ? 3 : 1, maximumSignificantDigits: 3 };
  return `${(value / 1000 ** power).toLocaleString(LOCALE, digits)}\u00a0${units[power]}`;
}

/** @param {number} value */
export const bytes = (value) => scaled(value, ["B", "kB", "MB", "GB", "TB"]);

/**
 * What simpleperf measured.
 * @param {number} value
 * @param {string} unit
 */
export const weight = (value, unit) =>
  (unit === "nanoseconds" && value ? scaled(value, ["ns", "µs", "ms", "s"]) : compact(value));

/**
 * What follows "every", in the largest unit that divides it.
 * @param {number} seconds
 */
export function period(seconds) {
  const [unit, size] = TIME_UNITS.find((entry) => seconds % entry[1] === 0) || ["second", 1];
  return seconds === size ? unit : counted(seconds / size, unit);
}

/**
 * Such as "3 hours ago", with the exact time on hover.
 * @param {string | null} time
 */
export function when(time) {
  if (!time) {
    return NONE;
  }
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const [unit, size] = TIME_UNITS.find((entry) => Math.abs(seconds) >= entry[1]) || ["second", 1];
  const near = seconds > 5 ? "within a minute" : "just now";
  const text = size === 1 ? near : relative.format(Math.round(seconds / size), unit);
  return h("time", { datetime: time, title: time }, text);
}

/**
 * A stranger's name, which keeps its direction to itself. A long one wraps after its separators,
 * and failing that anywhere.
 * @param {string | null} text
 */
export function name(text) {
  if (text === null || text.length <= SHORT_NAME) {
    return h("bdi", { class: "whole" }, text === null ? NONE : text);
  }
  return h("bdi", { class: "long" }, text.split(/(->)|(?<=[./:,])|(?=\()/).map((part) =>
    part && [h("wbr"), part === "->" ? h("span", { class: "whole" }, part) : part]));
}

/** @param {string | null} text */
export const code = (text) => h("code", {}, name(text));

/**
 * Turns one of the API's identifiers into words.
 * @param {string} identifier
 */
export const words = (identifier) => identifier.replace(/[_-]/g, " ");

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * The daemon's messages have neither a capital nor a full stop.
 * @param {string} text
 */
export function sentence(text) {
  // A file's name keeps its case.
  const startsWithWord = /^[a-z']+[ ,]/.test(text);
  return (startsWithWord ? capital(text) : text) + (/[.?!]$/.test(text) ? "" : ".");
}

/**
 * One of those, with its `commands` set as code.
 * @param {string} text
 */
export const message = (text) => h("bdi", { class: "long" },
  sentence(text).split(/`(fleetprof [^`]*)`/).map((part, i) => (i % 2 ? code(part) : part)));

/** @param {string} word */
function shellWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
}

/**
 * An option and its value, which stays one even if it starts with a dash.
 * @param {string} option
 * @param {string} value
 */
export const shellOption = (option, value) =>
  `${option}${value.startsWith("-") ? "=" : " "}${shellWord(value)}`;

/** @param {string} word a command's first operand */
export const shellOperand = (word) => `${word.startsWith("-") ? "-- " : ""}${shellWord(word)}`;
