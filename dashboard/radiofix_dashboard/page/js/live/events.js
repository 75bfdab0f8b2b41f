// @ts-check
// The feed of zone and presence changes.

import { clock, duration } from "../format.js";
import { icon } from "../icons.js";
import { empty, paged } from "../parts.js";
import { live } from "../stream.js";
import { h } from "../ui.js";

/** @type {Record<string, {glyph: string, tone?: string, say: (event: DeviceEvent) => string}>} */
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

/**
 * The recent events of all devices, or of the chosen one.
 * @param {string | undefined} chosen @param {(name: string) => void} choose
 */
export function eventList(chosen, choose) {
  const events = live.events.filter(({ device }) => chosen == null || device === chosen);
  if (!events.length)
    return empty("clock", "No recent events", "Arrivals, departures and room changes appear here.");
  /** @param {DeviceEvent} event */
  const row = (event) => {
    const { glyph, tone, say } = TYPES[event.type];
    return h(
      "li",
      { key: event.id },
      h(
        "button.item",
        { class: tone, title: event.reason, onclick: () => choose(event.device) },
        icon(glyph),
        h("span.grow", h("b", event.device), " ", say(event)),
        h("time", clock(event.t, { named: false })),
      ),
    );
  };
  return paged("ul.events", events, row);
}
