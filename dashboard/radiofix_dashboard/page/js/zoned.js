// @ts-check
// Times in the site's time zone, wherever the browser is.

import { live } from "./stream.js";

const DAY_SECONDS = 86_400;

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** The site's; UTC if it has none, or one that this browser does not know. */
export function timeZone() {
  const used = formatter({}).resolvedOptions().timeZone; // which may be an older name for it
  return used === "UTC" ? used : live.outlook?.time_zone;
}

/** @param {Intl.DateTimeFormatOptions} options @param {string[]} [locales] */
export function formatter(options, locales = []) {
  const zone = live.outlook?.time_zone ?? "UTC";
  const key = JSON.stringify([zone, options, locales]);
  let format = formats.get(key);
  try {
    format ??= new Intl.DateTimeFormat(locales, { ...options, timeZone: zone });
  } catch {
    format = new Intl.DateTimeFormat(locales, { ...options, timeZone: "UTC" });
  }
  formats.set(key, format);
  return format;
}

/** Seconds that the site's clocks are ahead of UTC. @param {number} time */
function offsetAt(time) {
  const text = formatter({ timeZoneName: "longOffset" }, ["en"]).format(time * 1000);
  const [, sign = "+", hours = 0, minutes = 0] = text.match(/GMT(\D)(\d+):(\d+)/) ?? [];
  return (sign === "+" ? 60 : -60) * (60 * Number(hours) + Number(minutes));
}

/** Whether the browser's clock then showed another time than the site's. @param {number} time */
export const differs = (time) => offsetAt(time) !== -60 * new Date(time * 1000).getTimezoneOffset();

/** As a `datetime-local` field holds it. @param {number} time */
export const toField = (time) => new Date((time + offsetAt(time)) * 1000).toJSON().slice(0, 16);

/**
 * The times that a field's text can mean, in order: two in an hour that comes twice.
 * A time that is skipped is moved forward with the clocks.
 * @param {string} text
 */
export function fromField(text) {
  const wall = Date.parse(`${text}Z`) / 1000;
  const guesses = [-DAY_SECONDS, DAY_SECONDS].map((shift) => wall - offsetAt(wall + shift));
  const exact = guesses.filter((time) => time + offsetAt(time) === wall);
  return exact.length ? exact : [guesses[0]];
}
