// @ts-check
// How many devices are in each room and zone.

import { byName } from "../format.js";
import { card, empty, lines, paged, segments } from "../parts.js";
import { navigate, route } from "../route.js";
import { currentFloor, floorOf, site, whichFloor, zoneNames } from "../site.js";
import { live } from "../stream.js";
import { h } from "../ui.js";
import { zonesOf } from "./search.js";

/** @typedef {ZoneName & {key: string, count: number}} Occupied */

/** @type {Choice<string | undefined>[]} */
const FILTERS = [
  [undefined, "All"],
  ["in-use", "In use"],
];

/** @param {FloorName} floor @param {string} name */
export const zoneKey = (floor, name) => `${floorOf(floor)?.name ?? floor}\n${name}`;

/** Every known room and zone, by `zoneKey`: the current floor's first, and never by its count. */
export function countOccupancy() {
  /** @type {Map<string, Occupied>} */
  const zones = new Map();
  /** @param {FloorName} floor @param {string} name */
  function entry(floor, name) {
    const key = zoneKey(floor, name);
    const zone = zones.get(key) ?? { key, floor, name, count: 0 };
    zones.set(key, zone);
    return zone;
  }
  for (const floor of new Set([currentFloor(), ...site.floors]))
    for (const name of zoneNames(floor).sort(byName)) entry(floor.name, name);
  const known = zones.size;
  for (const device of live.devices.values())
    for (const { floor, name } of zonesOf(device)) entry(floor, name).count += 1;
  const others = [...zones].slice(known).sort(([a], [b]) => byName(a, b));
  return new Map([...[...zones].slice(0, known), ...others]);
}

/** Scroll the card, and not the page, to the chosen tile or else to the first. */
export function revealTiles() {
  const list = document.querySelector(".occupancy");
  const tile = list?.querySelector("[aria-pressed=true]") ?? list;
  if (list && tile)
    list.parentElement?.scrollTo(0, tile.getBoundingClientRect().y - list.getBoundingClientRect().y);
}

/** @param {Map<string, Occupied>} zones @param {(zone: ZoneName | null) => void} show */
export function occupancyCard(zones, show) {
  const { rooms, zone: chosen } = route().query;
  const chosenKey = chosen && zoneKey(currentFloor().name, chosen);
  /** @param {Occupied} zone */
  const tile = (zone) =>
    h(
      "li",
      { key: zone.key },
      h(
        "button",
        {
          class: zone.count > 0 && "occupied",
          "aria-pressed": zone.key === chosenKey,
          onclick: () => show(zone.key === chosenKey ? null : zone),
        },
        lines(zone.name, whichFloor(zone.floor)),
        h("b", zone.count),
      ),
    );
  const listed = [...zones.values()].filter((zone) => !rooms || zone.count);
  const none = zones.size
    ? empty("rooms", "No room is in use")
    : empty("rooms", "No rooms or zones", "Draw them in Set up, or name rooms in the survey.");
  return card("Occupancy", paged("ul.occupancy.padded", listed, tile, { step: 600 }) || none, {
    tools: zones.size > 0 && segments("Rooms", FILTERS, rooms, (one) => navigate({ rooms: one })),
  });
}
