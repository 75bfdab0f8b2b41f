// @ts-check
// The chosen device: its facts, and where else it may be.

import { isEditor } from "../api.js";
import { ago, coordinates, floorLabel, joined, metres, percent, sentence } from "../format.js";
import { heatMap } from "../map/heat.js";
import { button, facts, iconButton, link, meter } from "../parts.js";
import { href } from "../route.js";
import { forgetDevice } from "../setup/devices.js";
import { floorOf, whichFloor } from "../site.js";
import { live } from "../stream.js";
import { h } from "../ui.js";
import { chargeText } from "./battery.js";
import { avatar, presencePill, whereabouts } from "./devices.js";
import { fieldsOf, groupsOf, zonesOf } from "./search.js";
import { errorOf } from "./truth.js";

const BLUR = 0.22; // of the radius; enough to join a track's weighted places into a cloud
const LEAST_BLUR = 0.35; // metres

/**
 * @typedef {object} Detail The server's answer for a device that is present.
 * @property {{floor: FloorName, room: string, p: number}[]} rooms
 * @property {{floor: FloorName, p: number}[]} floors
 * @property {[number, number, FloorName, number][]} places
 * @property {number} radius95
 * @property {number | null} speed
 * @property {number | null} lat
 * @property {number | null} lon
 */

/**
 * @param {Device} device @param {Detail | undefined} detail @param {Groups} groups
 * @param {boolean} isLow Its battery.
 * @param {() => void} close
 */
export function deviceDetail(device, detail, groups, isLow, close) {
  const { rooms = [], floors = [], speed, lat, lon } = detail ?? {};
  const zones = zonesOf(device).filter(({ name }) => name !== device.room);
  const [place, charge] = [whereabouts(device), chargeText(device)];
  const fields = fieldsOf(groups, device.device);
  return h(
    ".scroll.detail",
    h(
      ".section.stack",
      h(
        ".row",
        avatar(device),
        h("h2.grow", device.device),
        presencePill(device),
        iconButton("cross", "Back to all devices", close),
      ),
      place && h("p", device.presence === "away" && !device.outside && "Last at ", place),
      facts([
        ["Last located", ago(live.now() - device.seen)],
        ["95% within", metres(device.radius95)],
        ["Position", coordinates(device)],
        ["Speed", speed == null ? null : `${speed.toFixed(1)} m/s`],
        ["From the truth", metres(errorOf(device))],
        ["Latitude, longitude", lat == null ? null : `${lat.toFixed(6)}, ${lon?.toFixed(6)}`],
        ["Zones", zones.map(({ name }) => name).join(", ") || null],
        ["Kind and groups", groupsOf(groups, device.device).join(", ")],
        ["Battery", isLow ? h("span.warn.toned", joined(charge, "Low")) : charge || null],
      ]),
    ),
    fields.length > 0 && h(".section.free-fields", facts(fields.map(([name, value]) => [sentence(name), value]))),
    chances(
      "Likeliest rooms",
      rooms.map(({ floor, room, p }) => meter(joined(room, whichFloor(floor)), percent(p), p)),
    ),
    chances(
      "Likeliest floors",
      floors
        .filter(({ floor }) => whichFloor(floor))
        .map(({ floor, p }) => meter(joined(floorLabel(floor)), percent(p), p)),
    ),
    h(
      ".section.stack.not-on-wall",
      link("Show its history", href("history", { device: device.device }), "clock"),
      isEditor() &&
        button("Forget this device", () => forgetDevice(device.device), { glyph: "trash" }),
    ),
  );
}

/** @param {string} title @param {Child[]} meters */
const chances = (title, meters) =>
  meters.length > 0 && h(".section.stack", h("h3", title), h("ul.stack", meters));

/**
 * The part of a device's posterior that lies on a floor, as a heat map.
 * @param {Detail} detail @param {Floor} floor
 */
export function posterior(detail, floor) {
  const here = detail.places.filter(([, , name]) => floorOf(name) === floor);
  const points = here.map(([x, y, , weight]) => [x, y, weight]);
  return heatMap(points, Math.max(LEAST_BLUR, BLUR * detail.radius95), 0.7);
}
