// The totals, and the searchable list of devices.

import { h } from "../dom.js";
import { ago, byName, coordinates, joined, metres } from "../format.js";
import { empty, lines, pill } from "../parts.js";
import { whichFloor } from "../site.js";
import { live } from "../stream.js";
import { series } from "../theme.js";

const MAX_LISTED = 100;
const PRESENCE = {
  present: { label: "Present", tone: "good", rank: 0 },
  stale: { label: "Stale", tone: "warn", rank: 0 }, // listed among the present, so rows keep still
  unknown: { label: "Unknown", tone: "warn", rank: 0 }, // nothing could hear it for a while
  away: { label: "Away", rank: 1 },
};

export function totals() {
  const groups = Map.groupBy(live.devices.values(), (device) => device.presence);
  const total = ([presence, { label, tone }]) =>
    h(
      "div",
      h("dt", h("span.dot", { class: tone }), label),
      h("dd", (groups.get(presence)?.length ?? 0).toLocaleString()),
    );
  const shown = ([presence]) => presence !== "unknown" || groups.has(presence);
  return Object.entries(PRESENCE).filter(shown).map(total);
}

export function avatar(device) {
  const tone = device.presence === "present" ? series(device.device) : "muted";
  return h("span.avatar", { vars: { tone: `var(--${tone})` } }, h("span.dot"));
}

export const presencePill = ({ presence }) =>
  pill(PRESENCE[presence].label, PRESENCE[presence].tone);

export function whereabouts(device) {
  if (device.outside) return "Outside the surveyed area";
  return joined(device.room ?? coordinates(device), whichFloor(device.floor));
}

export function deviceList(search, choose) {
  if (!live.devices.size) {
    const advice = [
      "Run ",
      h("code", "radiofix agent"),
      " on a device, or enrol a tag. It appears once the site has a model.",
    ];
    return empty("signal", "No devices yet", advice);
  }
  const found = [...live.devices.values()].filter(matching(search));
  if (!found.length)
    return empty("search", "No device matches", "Search by name, room, zone, floor or presence.");
  found.sort(
    (a, b) => PRESENCE[a.presence].rank - PRESENCE[b.presence].rank || byName(a.device, b.device),
  );
  const more = found.length - MAX_LISTED;
  return h(
    "ul",
    { "aria-label": "Devices" },
    found.slice(0, MAX_LISTED).map((device) => row(device, choose)),
    more > 0 && h("li.item.muted", `${more.toLocaleString()} more. Search to narrow the list.`),
  );
}

function matching(search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (device) => {
    if (!words.length) return true;
    const zones = device.zones.map((zone) => zone.name);
    const text = joined(
      device.device,
      whereabouts(device),
      device.presence,
      ...zones,
    ).toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

function row(device, choose) {
  const present = device.presence === "present";
  const place = present
    ? whereabouts(device)
    : joined(whereabouts(device), ago(live.now() - device.seen));
  return h(
    "li",
    { key: device.device },
    h(
      "button.item",
      { onclick: () => choose(device.device) },
      avatar(device),
      lines(h("b", device.device), place),
      present
        ? h("small", device.radius95 != null && `± ${metres(device.radius95)}`)
        : presencePill(device),
    ),
  );
}
