// @ts-check
// A week of some rooms' use: its totals, and its heat map.

import { hours, sum } from "../format.js";
import { h } from "../ui.js";

const DAY = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", timeZone: "UTC" });
const SHARE = new Intl.NumberFormat([], { style: "percent", maximumSignificantDigits: 2 });
const LABELLED = 3; // every so many hours

/**
 * @typedef {[at: number, inUse: number, deviceTime: number, peak: number, visits: number]} Hour
 * @typedef {ZoneName & {hours: Hour[], over: number[] | null}} Zone
 * @typedef {object} Week
 * @property {string} monday
 * @property {number} since
 * @property {number} until
 * @property {string[]} starts
 * @property {Zone[]} zones
 * @property {string | null} time_zone
 * @property {boolean} recording
 * @typedef {{name: string, label: string, column: number, show: (value: number) => string}} Figure
 */

/** @type {Figure[]} */
export const FIGURES = [
  { name: "in-use", label: "Hours in use", column: 1, show: hours },
  { name: "device-hours", label: "Device-hours", column: 2, show: hours },
  { name: "peak", label: "Peak", column: 3, show: (value) => value.toLocaleString() },
  { name: "visits", label: "Visits", column: 4, show: (value) => value.toLocaleString() },
];

/** @param {Hour[]} some @param {Figure} figure */
export function total(some, { name, column }) {
  const values = some.map((hour) => hour[column]);
  return name === "peak" ? values.reduce((a, b) => Math.max(a, b), 0) : sum(values);
}

/**
 * Some rooms and zones, less each zone that would count the use of another of them again.
 * @param {Week} week @param {Zone[]} chosen
 */
export function apart({ zones }, chosen) {
  const among = new Set(chosen);
  /** @type {Map<Zone, boolean>} */
  const known = new Map();
  /** @param {Zone} zone @returns {boolean} */
  function counts(zone) {
    const is = known.get(zone) ?? (among.has(zone) && !zone.over?.some((at) => counts(zones[at])));
    known.set(zone, is);
    return is;
  }
  return chosen.filter(counts);
}

/**
 * Days down and hours across. An hour that comes twice is one cell, and one that is skipped has none.
 * @param {Week} week @param {Zone[]} zones @param {Figure} figure
 */
export function heatTable({ starts }, zones, figure) {
  const slots = starts.map((start) => start.slice(0, 13));
  const bySlot = Map.groupBy(
    zones.flatMap((zone) => zone.hours),
    ([at]) => slots[at],
  );
  const isShare = figure.name === "in-use";
  const values = new Map(
    Array.from(Map.groupBy(slots, String), ([slot, same]) => {
      const value = total(bySlot.get(slot) ?? [], figure);
      return [slot, isShare ? value / (3600 * same.length * zones.length || 1) : value];
    }),
  );
  const most = Math.max(...values.values());
  /** @param {number} value */
  const show = (value) =>
    isShare
      ? `${SHARE.format(value)} in use`
      : `${figure.show(value)} ${figure.label.toLowerCase()}`;
  const times = Array.from({ length: 24 }, (_, hour) => String(hour).padStart(2, "0"));
  const rows = [...new Set(starts.map((start) => start.slice(0, 10)))].map((date) => {
    const day = DAY.format(new Date(date));
    const cells = times.map((time) => {
      const value = values.get(`${date}T${time}`);
      if (value == null) return h("td.skipped");
      const [title, vars] = [`${day}, ${time}:00: ${show(value)}`, { share: value / (most || 1) }];
      return h("td", { title, vars }, h("span.unseen", show(value)));
    });
    return h("tr", h("th", { scope: "row" }, day), cells);
  });
  const head = times.map((time, hour) =>
    h("th", { scope: "col" }, h(hour % LABELLED ? "span.unseen" : "span", time)),
  );
  return [
    h("table.heat", h("thead", h("tr", h("td"), head)), h("tbody", rows)),
    h(".legend", h("span", show(0), h("span.ramp.of-use"), show(most))),
  ];
}
