// The feed of zone and presence changes.

import { h } from "../dom.js";
import { clock, duration } from "../format.js";
import { icon } from "../icons.js";
import { empty } from "../parts.js";
import { live } from "../stream.js";

const MAX_LISTED = 50;
const TYPES = {
  entered: { glyph: "enter", tone: "good", say: ({ zone }) => `entered ${zone}` },
  left: {
    glyph: "leave",
    say: ({ zone, dwell }) => `left ${zone}${dwell == null ? "" : ` after ${duration(dwell)}`}`,
  },
  present: { glyph: "signal", tone: "good", say: () => "is present" },
  stale: { glyph: "clock", tone: "warn", say: () => "has gone quiet" },
  away: { glyph: "moon", say: () => "is away" },
};

/** The events of all devices, or of the chosen one. */
export function eventList(chosen, choose) {
  const events = live.events.filter(({ device }) => chosen == null || device === chosen);
  if (!events.length)
    return empty("clock", "No recent events", "Arrivals, departures and room changes appear here.");
  const row = (event) => {
    const { glyph, tone, say } = TYPES[event.type];
    return h(
      "li",
      { key: event.id },
      h(
        "button.item",
        { class: tone, title: event.reason, onclick: () => choose(event.device) },
        icon(glyph),
        h("span.grow.clip", h("b", event.device), " ", say(event)),
        h("time", clock(event.t)),
      ),
    );
  };
  return h("ul.events", events.slice(0, MAX_LISTED).map(row));
}
