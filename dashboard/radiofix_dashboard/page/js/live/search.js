// @ts-check
// What a search for devices means.

import { floorLabel, folded, joined, matches } from "../format.js";
import { currentFloor, floorOf, site, zoneNames } from "../site.js";

/**
 * Its presence, unless its scans fit nowhere in the survey. Then it is counted in no room.
 * @param {Device} device
 */
export const standing = ({ outside, presence }) =>
  outside && presence !== "away" ? "outside" : presence;

/** @param {Device} device */
export const zonesOf = (device) => (device.outside ? [] : device.zones);

/** @param {Groups} groups @param {string} device */
export function groupsOf(groups, device) {
  const own = Object.hasOwn(groups, device) ? groups[device] : { kind: "person", groups: [] };
  return [own.kind, ...own.groups];
}

/** The kinds, and then the groups. @param {Groups} groups */
export const groupNames = (groups) => [
  ...new Set([
    "person",
    "asset",
    ...Object.values(groups)
      .flatMap((one) => one.groups)
      .sort(),
  ]),
];

/**
 * Whether a device is among those that the map shows on a floor.
 * @param {Device} device @param {Floor} floor
 */
export const isOn = (device, floor) =>
  device.presence !== "away" && !device.outside && floorOf(device.floor) === floor;

/**
 * A floor's label and a whole room's name are taken exactly. Any other word may be anywhere.
 * @param {string} search @param {Groups} groups
 * @returns {(device: Device) => boolean}
 */
export function matching(search, groups) {
  let rest = ` ${folded(search).split(/\s+/).join(" ")} `;
  /** The longest of some phrases that the search holds, which is taken out of it. @param {string[]} phrases */
  function take(phrases) {
    const [found] = phrases
      .filter((phrase) => rest.includes(` ${folded(phrase)} `))
      .sort((a, b) => b.length - a.length);
    if (found) rest = rest.replace(` ${folded(found)} `, " ");
    return found;
  }
  if (!rest.trim()) return () => true;
  const room = take(site.floors.flatMap(zoneNames).filter((name) => /\s/.test(name)));
  const labels = site.floors.flatMap(({ name }) => (name ? [`floor ${name}`] : []));
  const floor = floorOf(take(labels)?.slice("floor ".length) ?? "");
  if (/ floor -?\d+ /.test(rest)) return () => false;
  return (device) => {
    const zones = zonesOf(device).map(({ name }) => name);
    if (room && !zones.some((name) => folded(name) === folded(room))) return false;
    if (floor && !isOn(device, floor)) return false;
    const words = [...zones, ...groupsOf(groups, device.device), standing(device)];
    return matches(rest, joined(device.device, floorLabel(device.floor), ...words));
  };
}

/**
 * The query for "pumps near Ward 3", "nearest pump to ann" or "near Café", if the search is like that.
 * @param {string} search @param {Groups} groups
 */
export function nearestQuery(search, groups) {
  const found = search.trim().replace(/\s+/g, " ").match(/^(?:nearest (?:(.+?) )?to|(?:(.+?) )?near) (.+)$/i);
  if (!found) return null;
  const [wanted, to] = [folded(found[1] ?? found[2] ?? ""), found[3]];
  const forms = [wanted, `${wanted}s`, wanted.replace(/s$/, ""), wanted === "people" && "person"];
  const names = groupNames(groups);
  const group = forms.map((form) => names.find((name) => folded(name) === form)).find(Boolean);
  const here = zoneNames(currentFloor()).some((name) => folded(name) === folded(to));
  return { group: group ?? (wanted || null), to, floor: here ? currentFloor().name : null, limit: 1000 };
}
