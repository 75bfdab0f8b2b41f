// The chosen device: its facts, and where else it may be.

import { h } from "../dom.js";
import { ago, coordinates, floorLabel, joined, metres, percent } from "../format.js";
import { heatMap } from "../map/heat.js";
import { facts, iconButton, link, meter } from "../parts.js";
import { href } from "../route.js";
import { floorOf, whichFloor } from "../site.js";
import { live } from "../stream.js";
import { avatar, presencePill, whereabouts } from "./devices.js";
import { errorOf } from "./truth.js";

const BLUR = 0.22; // of the radius; enough to join a track's weighted places into a cloud
const LEAST_BLUR = 0.35; // metres

/** `detail` is the server's answer for a device that is present, once it has come. */
export function deviceDetail(device, detail, close) {
  const chances = (title, entries) =>
    entries.length > 0 &&
    h(
      ".section.stack",
      h("h3", title),
      h(
        "ul.stack",
        entries.map(([label, p]) => meter(label, percent(p), p)),
      ),
    );
  const { rooms = [], floors = [], speed, lat, lon } = detail ?? {};
  return [
    h(
      ".section.stack",
      h(
        ".row",
        avatar(device),
        h("h2.grow.clip", device.device),
        presencePill(device),
        iconButton("cross", "Back to all devices", close),
      ),
      (device.room || device.outside) && h("p", whereabouts(device)),
      facts([
        ["Last located", ago(live.now() - device.seen)],
        ["95% within", metres(device.radius95)],
        ["Position", coordinates(device)],
        ["Speed", speed == null ? null : `${speed.toFixed(1)} m/s`],
        ["From the truth", metres(errorOf(device))],
        ["Latitude, longitude", lat == null ? null : `${lat.toFixed(6)}, ${lon.toFixed(6)}`],
        [
          "Zones",
          device.zones
            .map(({ name }) => name)
            .filter((name) => name !== device.room)
            .join(", ") || null,
        ],
      ]),
    ),
    chances(
      "Likeliest rooms",
      rooms.map(({ floor, room, p }) => [joined(room, whichFloor(floor)), p]),
    ),
    chances(
      "Likeliest floors",
      floors.filter(({ floor }) => whichFloor(floor)).map(({ floor, p }) => [floorLabel(floor), p]),
    ),
    h(
      ".section.stack.not-on-wall",
      link("Show its history", href("history", { device: device.device }), "clock"),
    ),
  ];
}

/** The part of a device's posterior that lies on a floor, as a heat map. */
export function posterior(detail, floor) {
  const here = detail.places.filter(([, , name]) => floorOf(name) === floor);
  const points = here.map(([x, y, , weight]) => [x, y, weight]);
  return heatMap(points, Math.max(LEAST_BLUR, BLUR * detail.radius95), 0.7);
}
