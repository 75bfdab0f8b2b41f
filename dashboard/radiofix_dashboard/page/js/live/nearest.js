// @ts-check
// The devices or places that are nearest to what a search names.

import { count, joined, metres } from "../format.js";
import { useLoaded } from "../hooks.js";
import { icon } from "../icons.js";
import { lines } from "../parts.js";
import { whichFloor } from "../site.js";
import { h } from "../ui.js";
import { nearestQuery } from "./search.js";

const WHEN = { every: 2 };
const SUGGESTS = /did you mean/;

/** @typedef {{distance: number | null, floors_apart: number, same_room: boolean}} Apart */
/** @typedef {Device & Apart} Nearby */
/** @typedef {ZoneName & Apart & {is_zone: boolean, x: number | null, y: number | null}} NearbyPlace */

/**
 * Null unless the search asks for the nearest. A name that no place has may be a mistyped group.
 * @param {string} search @param {Groups} groups @returns {Loaded<(Nearby | NearbyPlace)[]> | null}
 */
export function useNearest(search, groups) {
  const near = nearestQuery(search, groups);
  const places = useLoaded(near?.places ? "nearest/places" : null, near?.places ?? {}, WHEN);
  const isGroup = near && (!near.places || places.error);
  const devices = useLoaded(isGroup ? "nearest" : null, near?.devices, WHEN);
  if (!isGroup) return near && places;
  if (!places.error || !devices.error || SUGGESTS.test(devices.error)) return devices;
  return { ...places, error: places.error.replace(/^no such room/, "no such group, room") };
}

/** @param {Apart} apart */
export const howFar = ({ distance, floors_apart: floors, same_room: here }) =>
  joined(here && !distance ? "Same room" : metres(distance), floors > 0 && `${count(floors, "floor")} away`);

/** @param {NearbyPlace} place @param {(place: NearbyPlace) => void} show */
export const placeRow = (place, show) =>
  h(
    "li",
    { key: `${place.floor}/${place.name}` },
    h(
      "button.item",
      { onclick: () => show(place) },
      h("span.avatar", { vars: { tone: "var(--muted)" } }, icon(place.is_zone ? "pin" : "rooms")),
      lines(h("b", place.name), whichFloor(place.floor)),
      h("small.figure", place.same_room ? "Here" : howFar(place) || "Distance unknown"),
    ),
  );
