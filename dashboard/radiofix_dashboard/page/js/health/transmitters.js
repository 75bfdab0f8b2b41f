// @ts-check
// How the transmitters have changed since the survey, and what has been done about it.

import { count } from "../format.js";
import { empty, paged, pill } from "../parts.js";
import { radioName } from "../site.js";
import { h } from "../ui.js";

/**
 * @typedef {object} Report
 * @property {"scan" | "heard"} kind
 * @property {number} known
 * @property {number} sampled
 * @property {Change[]} changes Those that are not repaired.
 * @property {Change[]} repaired
 * @property {string[]} needs_survey
 * @property {string | null} caveat
 */

/** @param {Report[]} reports */
const harmful = (reports) =>
  reports.flatMap(({ changes }) => changes).filter(({ what }) => what !== "appeared");

/**
 * As in "12 replaced, 1 vanished".
 * @param {Change[]} changes
 */
export function tally(changes) {
  const sorts = [...new Set(changes.map(({ what }) => what))];
  const counts = sorts.map((sort) => changes.filter(({ what }) => what === sort).length);
  return sorts.map((sort, index) => `${counts[index].toLocaleString()} ${sort}`).join(", ");
}

/**
 * A few words for the tile.
 * @param {Report[]} reports
 */
export function transmitterNote(reports) {
  const [left, repaired] = [harmful(reports), reports.flatMap((report) => report.repaired)];
  if (left.length) return `${left.length.toLocaleString()} changed and not repaired`;
  return repaired.length ? `${repaired.length.toLocaleString()} repaired` : "in the active model";
}

/** @param {Report[]} reports */
export function transmitterChanges(reports) {
  if (!reports.length)
    return empty("signal", "Nothing to compare with", "This takes an active model.");
  return reports.map((report) => h("div", ofOneModel(report)));
}

/** @param {Report} report */
function ofOneModel({ kind, known, sampled, changes, repaired, needs_survey: areas, caveat }) {
  const noun = kind === "scan" ? "transmitter" : "receiver";
  const compared = `${count(known, noun)} compared with ${count(sampled, "recent scan")}.`;
  const rows = [
    ...areas.map((area) => () => row(h("span", area), null, pill("Survey here", "bad"))),
    ...changes.map((change) => () => changeRow(change, pill("Not repaired", "warn"))),
    ...repaired.map((change) => () => changeRow(change, repairedPill(change))),
  ];
  if (!rows.length)
    return caveat
      ? empty("clock", "Not fully checked", caveat)
      : empty("check", "As the model expects", compared);
  return [h("p.item.muted", caveat ?? compared), paged("ul", rows, (made) => made())];
}

/** @param {Change} change */
const repairedPill = ({ what }) =>
  what === "vanished" ? pill("Allowed for") : pill("Repaired", "good");

/**
 * @param {Change} change
 * @param {Child} state
 */
const changeRow = ({ transmitter, what, evidence }, state) =>
  row(
    h("span.mono", radioName(transmitter)),
    `${what[0].toUpperCase()}${what.slice(1)}: ${evidence}`,
    state,
  );

/**
 * @param {Child} title
 * @param {string | null} detail
 * @param {Child} state
 */
const row = (title, detail, state) =>
  h("li.item", h("span.lines", title, detail && h("small", detail)), state);
