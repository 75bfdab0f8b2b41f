// @ts-check
// Choosing a stretch of history, the time spent in each room, and exports.

import { url } from "../api.js";
import { byName, duration, hours, joined, moment } from "../format.js";
import {
  asChoices,
  field,
  iconButton,
  labelled,
  link,
  meter,
  paged,
  section,
  segments,
  select,
} from "../parts.js";
import { navigate, route } from "../route.js";
import { whichFloor } from "../site.js";
import { live } from "../stream.js";
import { h } from "../ui.js";
import { zoneNote } from "../zone-note.js";
import { fromField, toField } from "../zoned.js";

const GOLDEN_ANGLE = 137.5; // degrees of hue from one room to the next, so that none comes again
const [EARLIEST, LATEST] = ["2000-01-01T00:00", "2999-12-31T23:59"];
const LAST_DATE = 1e11; // Unix seconds; Date and Intl throw on far later ones
/** @type {Choice<string | undefined>[]} */
const MODES = [
  [undefined, "Playback"],
  ["dwell", "Dwell heat map"],
];
/** @type {Choice<number | null>[]} */
const SPANS = [
  [900, "Last 15 minutes"],
  [3600, "Last hour"],
  [8 * 3600, "Last 8 hours"],
  [24 * 3600, "Last 24 hours"],
  [7 * 24 * 3600, "Last 7 days"],
  [null, "Between two times"],
];

/** @typedef {{since: number, until: number, span: number | null}} Period */
/** @typedef {{floor: FloorName, room: string, inUse: number, deviceTime: number, tone: string}} Room */

/**
 * The address has `since` and `until` in Unix seconds, or else the `span` up to now.
 * @param {number} now @returns {Period}
 */
export function periodOf(now) {
  const { query } = route();
  const [since, until, asked] = [query.since, query.until, query.span].map(Number);
  if ([since, until].every((time) => time >= 0 && time < LAST_DATE)) return { since, until, span: null };
  const span = SPANS.some(([value]) => value === asked) ? asked : 900;
  return { since: now - span, until: now, span };
}

/** @param {Period} period @param {Playback | undefined} playback @param {() => void} refresh */
export function chooser(period, playback, refresh) {
  const { device, mode } = route().query;
  const names = [...live.devices.keys(), ...Object.keys(playback?.tracks ?? {}), device ?? ""];
  /** @type {Choice<string | undefined>[]} */
  const devices = asChoices([...new Set(names)].filter(Boolean).sort(byName));
  /** @param {number | null} span */
  const chooseSpan = (span) =>
    navigate({
      span,
      since: span ? null : Math.floor(period.since / 60) * 60,
      until: span ? null : Math.ceil(period.until / 60) * 60,
    });
  return h(
    ".section.stack",
    segments("Show", MODES, mode, (one) => navigate({ mode: one })),
    labelled(
      "Device",
      select([[undefined, "All devices"], ...devices], device, (one) => navigate({ device: one })),
    ),
    h(
      ".row.level",
      labelled("Period", select(SPANS, period.span, chooseSpan)),
      iconButton("again", "Load the latest", refresh),
    ),
    !period.span && [timeField("From", "since", period), timeField("Until", "until", period)],
    h(".row.wrap", zoneNote()),
    playback?.cut_at &&
      h(
        "p.note.warn",
        `This is too much to play at once, so it stops at ${moment(playback.cut_at)}. Choose one device or a shorter period. Exports hold all of it.`,
      ),
  );
}

/**
 * What is half typed stays in the field, and out of the address. Of an hour that comes twice,
 * the period begins in the first and ends in the second.
 * @param {string} label @param {"since" | "until"} end @param {Period} period
 */
function timeField(label, end, period) {
  const value = toField(period[end]);
  return field(label, {
    type: "datetime-local",
    min: EARLIEST,
    max: LATEST,
    required: true,
    ref: (/** @type {HTMLInputElement | null} */ input) => {
      if (input && input !== document.activeElement) input.value = value;
    },
    onchange: ({ currentTarget: input }) =>
      input.validity.valid && navigate({ [end]: fromField(input.value).at(end === "since" ? 0 : -1) }),
  });
}

/**
 * The most used first.
 * @param {Playback["rooms"]} rooms @returns {Room[]}
 */
export const ranked = (rooms) =>
  rooms
    .toSorted((a, b) => b[2] - a[2])
    .map(([floor, room, inUse, deviceTime], rank) => {
      const tone = `oklch(${[0.58, 0.7, 0.64][rank % 3]} 0.15 ${260 + rank * GOLDEN_ANGLE})`;
      return { floor, room, inUse, deviceTime, tone };
    });

/** @param {string} title @param {Room[]} rooms @param {boolean} ofOne */
export function timeBy(title, rooms, ofOne) {
  /** @param {Room} room */
  const row = ({ floor, room, inUse, deviceTime, tone }) =>
    meter(
      joined(room, whichFloor(floor)),
      ofOne
        ? duration(inUse)
        : [`In use for ${duration(inUse)}`, h("small", `${hours(deviceTime)} device-hours`)],
      inUse / (rooms[0].inUse || 1),
      ofOne ? tone : null,
    );
  return rooms.length > 0 && section(title, paged("ul.stack", rooms, row, { step: 12 }));
}

/** @param {string | undefined} device @param {Period} period */
export function exports(device, { since, until }) {
  /** @param {string} what */
  const row = (what) =>
    h(
      ".row",
      h("span.grow", what),
      ["CSV", "GeoJSON"].map((form) =>
        link(
          form,
          url(`history/${what}.${form}`.toLowerCase(), { device, since, until }),
          "download",
          {
            download: "",
            "aria-label": `${what} as ${form}`,
          },
        ),
      ),
    );
  return section("Export this period", ["Tracks", "Events", "Stays"].map(row));
}
