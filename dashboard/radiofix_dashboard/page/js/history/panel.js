// Choosing a stretch of history, the time spent in each room, and exports.

import { url } from "../api.js";
import { h } from "../dom.js";
import { byName, duration, joined, moment } from "../format.js";
import { field, iconButton, link, meter, section, segments, select } from "../parts.js";
import { whichFloor } from "../site.js";
import { live } from "../stream.js";
import { nthSeries } from "../theme.js";

const MAX_ROOMS = 12;
const MODES = [
  ["playback", "Playback"],
  ["dwell", "Dwell heat map"],
];
const SPANS = [
  [900, "Last 15 minutes"],
  [3600, "Last hour"],
  [8 * 3600, "Last 8 hours"],
  [24 * 3600, "Last 24 hours"],
  [7 * 24 * 3600, "Last 7 days"],
  [null, "Between two times"],
];

/** `choice` is {device, span, since, until, mode}, and `change` takes new values for it. */
export function chooser(choice, playback, change) {
  const names = new Set([
    ...live.devices.keys(),
    ...(playback?.tracks.keys() ?? []),
    choice.device,
  ]);
  const devices = [...names]
    .filter(Boolean)
    .sort(byName)
    .map((name) => [name, name]);
  const time = (label, end) =>
    field(label, {
      type: "datetime-local",
      value: localTime(choice[end]),
      onchange: ({ target }) => target.value && change({ [end]: Date.parse(target.value) / 1000 }),
    });
  return h(
    ".section.stack",
    segments("Show", MODES, choice.mode, (mode) => change({ mode })),
    h(
      "label.field",
      "Device",
      select([[null, "All devices"], ...devices], choice.device, (device) => change({ device })),
    ),
    h(
      "label.field",
      "Period",
      h(
        ".row",
        select(SPANS, choice.span, (span) => change({ span })),
        iconButton("again", "Load the latest", () => change({})),
      ),
    ),
    !choice.span && [time("From", "since"), time("Until", "until")],
    playback?.cut_at &&
      h(
        "p.note.warn",
        `This is too much to play at once, so it stops at ${moment(playback.cut_at)}. Choose one device or a shorter period. Exports hold all of it.`,
      ),
  );
}

/** Rooms as {floor, room, seconds, tone}, the longest stay first. */
export function rankRooms(dwell) {
  const longest = dwell.rooms.toSorted((a, b) => b[2] - a[2]);
  return longest.map(([floor, room, seconds], rank) => ({
    floor,
    room,
    seconds,
    tone: `var(--${nthSeries(rank)})`,
  }));
}

export function timeByRoom(rooms, coloured) {
  const row = ({ floor, room, seconds, tone }) =>
    meter(
      joined(room, whichFloor(floor)),
      duration(seconds),
      seconds / rooms[0].seconds,
      coloured && tone,
    );
  return (
    rooms.length > 0 && section("Time by room", h("ul.stack", rooms.slice(0, MAX_ROOMS).map(row)))
  );
}

export function exports({ device, since, until }) {
  const file = (label, name) =>
    link(label, url(`history/${name}`, { device, since, until }), "download", { download: name });
  return section(
    "Export this period",
    h(
      ".row.wrap",
      file("Tracks as CSV", "tracks.csv"),
      file("GeoJSON", "tracks.geojson"),
      file("Events as CSV", "events.csv"),
    ),
  );
}

function localTime(time) {
  const offset = new Date(time * 1000).getTimezoneOffset() * 60;
  return new Date((time - offset) * 1000).toISOString().slice(0, 16);
}
