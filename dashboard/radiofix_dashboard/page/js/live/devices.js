// @ts-check
// The totals, and the searchable list of devices.

import { ago, byName, coordinates, joined, metres, sameName, sentence } from "../format.js";
import { useKeys } from "../hooks.js";
import { empty, iconButton, lines, paged, pending, pill, searchBox } from "../parts.js";
import { href, navigate, onWall, route } from "../route.js";
import { currentFloor, floorOf, site, whichFloor, zoneNames } from "../site.js";
import { live } from "../stream.js";
import { series } from "../theme.js";
import { h, useRef } from "../ui.js";
import { visitor } from "../visitor.js";
import { lowMark } from "./battery.js";
import { howFar, placeRow, useNearest } from "./nearest.js";
import { matching, standing, zonesOf } from "./search.js";

const TONES = { present: "good", stale: "warn", unknown: "warn", outside: "warn", away: undefined };
const ALWAYS_COUNTED = ["present", "stale", "away"];

/** @typedef {import("./battery.js").IsLow} IsLow */
/** @typedef {import("./nearest.js").Nearby} Nearby */
/** @typedef {import("./nearest.js").NearbyPlace} NearbyPlace */

export function totals() {
  /** @type {Map<string, Device[]>} */
  const groups = Map.groupBy(live.devices.values(), standing);
  const shown = Object.entries(TONES).filter(([s]) => ALWAYS_COUNTED.includes(s) || groups.has(s));
  return h(
    "dl.totals",
    shown.map(([state, tone]) =>
      h(
        "div",
        h("dt", h("span.dot", { class: tone }), sentence(state)),
        h("dd", (groups.get(state)?.length ?? 0).toLocaleString()),
      ),
    ),
  );
}

/** @param {Device} device */
export function avatar(device) {
  const tone = standing(device) === "present" ? series(device.device) : "muted";
  return h("span.avatar", { vars: { tone: `var(--${tone})` } }, h("span.dot"));
}

/** @param {Device} device */
export const presencePill = (device) => pill(sentence(standing(device)), TONES[standing(device)]);

/** @param {Device} device */
export function whereabouts(device) {
  if (device.outside) return "Outside the surveyed area";
  const nowhere = device.presence === "present" ? "In no room" : null;
  return joined(device.room ?? coordinates(device) ?? nowhere, whichFloor(device.floor));
}

/**
 * In place of a device that the address names and the map does not have.
 * @param {string} name @param {Groups} groups @param {(name: string | null) => void} choose
 */
export function notFound(name, groups, choose) {
  const meant = [...live.devices.keys()].find((known) => sameName(known, name));
  const text = Object.hasOwn(groups, name)
    ? `${name} has not been located`
    : `No device is named “${name}”`;
  return h(
    ".note.warn.row.filter",
    { role: "status" },
    h("p.grow", text, meant && [". Did you mean ", h("a", { href: to(meant) }, meant), "?"]),
    iconButton("cross", "Dismiss", () => choose(null)),
  );
}

/** @param {string} device */
const to = (device) => href("live", { device, floor: null });

/** @param {string} zone */
function nobodyIn(zone) {
  const floor = currentFloor();
  if (zoneNames(floor).includes(zone)) return empty("rooms", `Nobody is in ${zone}`);
  return empty("search", `${whichFloor(floor.name) ?? "The site"} has no room or zone “${zone}”`);
}

function noDevices() {
  if (visitor.groups.length)
    return empty("signal", "No devices yet", `None in ${visitor.groups.join(" or ")} has been located.`);
  const when = site.floors.some(({ surveyed }) => surveyed) ? "it is heard" : "the site has a model";
  const advice = ` on a device, or enrol a tag. It appears once ${when}.`;
  return empty("signal", "No devices yet", ["Run ", h("code", "radiofix agent"), advice]);
}

/**
 * @param {{groups: Groups, isLow: IsLow, choose: (name: string | null) => void,
 *   show: (place: NearbyPlace) => void, hidden: boolean}} props
 */
export function DeviceList({ groups, isLow, choose, show, hidden }) {
  const input = useRef(/** @type {HTMLElement | null} */ (null));
  const { q: search = "", zone } = onWall() ? {} : route().query;
  const nearest = useNearest(search, groups);
  useKeys({
    "/"() {
      choose(null);
      queueMicrotask(() => input.current?.focus());
    },
  });
  /** @returns {(Device | Nearby | NearbyPlace)[]} */
  const listed = () => (nearest ? (nearest.data ?? []) : filtered(matching(search, groups, isLow), zone));
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const [first] = listed();
    if (event.key !== "Enter" || !first) return;
    event.preventDefault(); // or it would press the button that takes the focus
    if ("device" in first) choose(first.device);
    else show(first);
  }

  function results() {
    if (nearest?.error) return empty("search", sentence(nearest.error));
    if (nearest && !nearest.data) return pending(nearest);
    const found = listed();
    /** @param {Device | Nearby | NearbyPlace} one */
    const line = (one) => ("device" in one ? row(one, isLow, choose) : placeRow(one, show));
    const label = found.length && !("device" in found[0]) ? "Places" : "Devices";
    if (found.length) return paged("ul", found, line, { step: 100, label });
    if (!nearest && /^\s*(the )?nearest\b/i.test(search))
      return empty("search", "Nearest to what?", "Add a device or room, as in “nearest fire exit to Ward 3”.");
    if (!live.devices.size) return noDevices();
    if (zone) return nobodyIn(zone);
    const advice =
      "Search by name, group, field, room, floor or presence, or try “low battery” or “pumps near Ward 3”.";
    return empty("search", "No device matches", advice);
  }

  const typed = (/** @type {string} */ text) => navigate({ q: text || null, zone: null, place: null, from: null });
  return h(
    ".devices",
    { hidden },
    !onWall() && searchBox("Search devices", search, typed, { ref: input, onkeydown }),
    zone &&
      h(
        "p.note.row.filter",
        h("b.grow", `In ${joined(zone, whichFloor(currentFloor().name))}`),
        iconButton("cross", "Show all devices", () => navigate({ zone: null })),
      ),
    h(".scroll", !hidden && results()),
  );
}

/**
 * Those that are away come last. The others keep their order, so that rows keep still.
 * @param {(device: Device) => boolean} isWanted @param {string | undefined} zone
 */
function filtered(isWanted, zone) {
  const floor = currentFloor();
  /** @param {Device} device */
  const isInZone = (device) =>
    !zone || zonesOf(device).some((one) => one.name === zone && floorOf(one.floor) === floor);
  /** @param {Device} device */
  const rank = ({ presence }) => Number(presence === "away");
  return [...live.devices.values()]
    .filter(isInZone)
    .filter(isWanted)
    .sort((a, b) => rank(a) - rank(b) || byName(a.device, b.device));
}

/** @param {Device | Nearby} device @param {IsLow} isLow @param {(name: string) => void} choose */
function row(device, isLow, choose) {
  const present = standing(device) === "present";
  const radius = device.radius95 != null && `± ${metres(device.radius95)}`;
  return h(
    "li",
    { key: device.device },
    h(
      "button.item",
      { onclick: () => choose(device.device) },
      avatar(device),
      lines(
        h("b", device.device),
        joined(whereabouts(device), !present && ago(live.now() - device.seen)),
      ),
      isLow(device.device, device) && lowMark(device),
      present
        ? h("small.figure", "distance" in device ? howFar(device) : radius)
        : presencePill(device),
    ),
  );
}
