// How many devices are in each room and zone.

import { h } from "../dom.js";
import { byName, joined } from "../format.js";
import { empty, lines } from "../parts.js";
import { floorOf, site, whichFloor } from "../site.js";
import { live } from "../stream.js";

const MAX_LISTED = 60;

export const zoneKey = (floor, name) => JSON.stringify([floorOf(floor)?.name ?? floor, name]);

/** Every known room and zone as {floor, name, count}, by `zoneKey`. */
export function countOccupancy() {
  const zones = new Map();
  const entry = (floor, name) => {
    const key = zoneKey(floor, name);
    if (!zones.has(key)) zones.set(key, { key, floor, name, count: 0 });
    return zones.get(key);
  };
  for (const floor of site.floors) {
    for (const name of [...floor.roomNames, ...floor.zones.map((zone) => zone.name)])
      entry(floor.name, name);
  }
  for (const device of live.devices.values()) {
    for (const { floor, name } of device.zones) entry(floor, name).count += 1;
  }
  return zones;
}

export function occupancyList(zones, show) {
  if (!zones.size)
    return empty("rooms", "No rooms or zones", "Draw them in Set up, or name rooms in the survey.");
  const fullest = [...zones.values()].sort((a, b) => b.count - a.count || byName(a.name, b.name));
  const tile = (zone) =>
    h(
      "li",
      { key: zone.key },
      h(
        "button",
        {
          class: zone.count > 0 && "occupied",
          title: joined(zone.name, whichFloor(zone.floor)),
          onclick: () => show(zone),
        },
        lines(zone.name, whichFloor(zone.floor)),
        h("b", zone.count),
      ),
    );
  return h("ul.occupancy.padded", fullest.slice(0, MAX_LISTED).map(tile));
}
