// @ts-check
// What a search for devices means.

import { byName, floorLabel, folded, joined } from "../format.js";
import { route } from "../route.js";
import { currentFloor, floorOf, site, zoneNames } from "../site.js";

const FEWEST_LETTERS = 3; // to look for in fields, or "pump 7" would find every serial with a 7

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

/** Its free fields, by name. @param {Groups} groups @param {string} device */
export const fieldsOf = (groups, device) =>
  Object.entries((Object.hasOwn(groups, device) && groups[device].fields) || {}).sort(([a], [b]) => byName(a, b));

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
 * A field is also found by a phrase, as in "owner Ward 3".
 * @param {string} search @param {Groups} groups @param {import("./battery.js").IsLow} isLow
 * @returns {(device: Device) => boolean}
 */
export function matching(search, groups, isLow) {
  const whole = folded(search).trim().split(/\s+/).join(" ");
  let rest = ` ${whole} `;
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
  const lacksFloor = / floor -?\d+ /.test(rest);
  const low = take(["low battery"]);
  const words = rest.split(" ").filter(Boolean);
  /** @param {string[]} texts @param {string} part */
  const hold = (texts, part) => part.length >= FEWEST_LETTERS && texts.some((text) => text.includes(part));
  return (device) => {
    const fields = fieldsOf(groups, device.device).map((field) => field.map(folded));
    if (words.length && hold(fields.map((field) => field.join(" ")), whole)) return true;
    if (lacksFloor || (low && !isLow(device.device, device))) return false;
    const zones = zonesOf(device).map(({ name }) => name);
    if (room && !zones.some((name) => folded(name) === folded(room))) return false;
    if (floor && !isOn(device, floor)) return false;
    const about = [...zones, ...groupsOf(groups, device.device), standing(device)];
    const text = folded(joined(device.device, floorLabel(device.floor), ...about));
    const values = fields.map(([, value]) => value);
    return words.every((word) => text.includes(word) || hold(values, word));
  };
}

/**
 * The query for "pumps near Ward 3", "nearest fire exit to ann" or "near Café", if the search is like
 * that. What is no group's name may be that of `places`.
 * @param {string} search @param {Groups} groups
 */
export function nearestQuery(search, groups) {
  const found = search.trim().replace(/\s+/g, " ").match(/^(?:(?:the )?nearest (?:(.+?) )?to|(?:(.+?) )?near) (.+)$/i);
  if (!found) return null;
  const [wanted, to] = [folded(found[1] ?? found[2] ?? ""), found[3]];
  const forms = [wanted, `${wanted}s`, wanted.replace(/s$/, ""), wanted === "people" && "person"];
  const names = groupNames(groups);
  const group = forms.map((form) => names.find((name) => folded(name) === form)).find(Boolean);
  const floor = floorOf(route().query.from ?? currentFloor().name) ?? currentFloor();
  const here = zoneNames(floor).some((name) => folded(name) === folded(to));
  const from = { to, floor: here ? floor.name : null, limit: 1000 };
  return {
    devices: { group: group ?? (wanted || null), ...from },
    places: wanted && !group ? { name: wanted, ...from } : null,
  };
}
