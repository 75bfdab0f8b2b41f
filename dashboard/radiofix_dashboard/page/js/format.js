// @ts-check
// Numbers, times and places as people read them. Unknown values stay null.

import { differs, formatter } from "./zoned.js";

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const { MINUTE, DAY, DATE } = {
  MINUTE: { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  DAY: { weekday: "short", day: "numeric", month: "short" },
  DATE: { day: "numeric", month: "short", year: "numeric" },
};

/**
 * In the site's time zone, which is `named` if the browser's clock differs.
 * @param {number} time @param {Intl.DateTimeFormatOptions} parts @param {boolean} named
 */
function written(time, parts, named) {
  const timeZoneName = named && differs(time) ? "short" : undefined;
  return formatter({ ...parts, timeZoneName }).format(time * 1000);
}

/** @param {number} time */
export const clock = (time, { named = true } = {}) =>
  written(time, { ...MINUTE, second: "2-digit" }, named);
/** @param {number} time */
export const day = (time, { named = true } = {}) => written(time, DAY, named);
/** @param {number} time */
export const moment = (time) => written(time, { ...DATE, ...MINUTE }, true);
/** @param {number} time */
export const timeOfDay = (time) => written(time, MINUTE, true);
export const byName = new Intl.Collator([], { numeric: true }).compare;

/** @param {number | null | undefined} value */
export const metres = (value) => (value == null ? null : `${value.toFixed(value < 100 ? 1 : 0)} m`);
/** @param {number | null | undefined} share */
export const percent = (share) => (share == null ? null : `${Math.round(share * 100)}%`);
/** @param {number} number @param {string} noun */
export const count = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
/** @param {unknown[]} parts */
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {number} seconds */
export function duration(seconds) {
  const [minutes, hours] = [Math.round(seconds / 60), Math.round(seconds / 3600)];
  /** @param {number} number @param {string} unit */
  const rest = (number, unit) => (number ? ` ${number} ${unit}` : "");
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (hours < 48) return `${Math.floor(minutes / 60)} h${rest(minutes % 60, "min")}`;
  return `${Math.floor(hours / 24)} days${rest(hours % 24, "h")}`;
}

/** @param {number} seconds */
export const hours = (seconds) =>
  (seconds / 3600).toLocaleString([], { maximumFractionDigits: seconds < 3600 ? 2 : 1 });

/** @param {number} seconds */
export const ago = (seconds) => (seconds < 5 ? "just now" : `${duration(seconds)} ago`);

/**
 * "Floor 3" and "Floor B1", but "Basement".
 * @param {FloorName} name
 */
export const floorLabel = (name) =>
  name != null && /^\D?-?[\d.]+\D?$/.test(name) ? `Floor ${name}` : name;

/** @param {{x: number | null, y: number | null}} place */
export const coordinates = ({ x, y }) =>
  x == null || y == null ? null : `${x.toFixed(1)}, ${y.toFixed(1)} m`;

/** @type {Fields} */
const UNDECOMPOSED = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss" };

/**
 * Text as a search compares it, so that "zoe" finds "Zoë".
 * @param {string} text
 */
export const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}øłđıß]/gu, (letter) => UNDECOMPOSED[letter] ?? "");

/** @param {string} a @param {string} b */
export const sameName = (a, b) => folded(a.trim()) === folded(b.trim());

/**
 * Whether each word of a search is somewhere in a text.
 * @param {string} search @param {string} text
 */
export function matches(search, text) {
  const within = folded(text);
  return folded(search)
    .split(/\s+/)
    .every((word) => within.includes(word));
}

/**
 * A model's figures, each with its label, its format, and whether more is better.
 * @type {{name: string, label: string, show: (value: number) => string | null, better: number}[]}
 */
export const FIGURES = [
  { name: "mean", label: "Mean error", show: (value) => `${value.toFixed(2)} m`, better: -1 },
  { name: "p95", label: "95% are within", show: metres, better: -1 },
  { name: "room_hit", label: "Right room", show: percent, better: 1 },
  { name: "floor_hit", label: "Right floor", show: percent, better: 1 },
];

export const KINDS = { scan: "Devices that scan", heard: "Tags" };

/**
 * Text of at most this length, without its middle if need be: names tend to differ at their ends.
 * @param {string} text @param {number} length
 */
export function shortened(text, length) {
  const [letters, tail] = [[...text], Math.floor(length / 2)];
  if (letters.length <= length) return text;
  return [...letters.slice(0, length - tail - 1), "…", ...letters.slice(-tail)].join("");
}
