// @ts-check
// Usage: how much each room and zone was used in a week.

import { url } from "../api.js";
import { byName, count, joined, matches } from "../format.js";
import { useLoaded } from "../hooks.js";
import { groupNames } from "../live/search.js";
import {
  asChoices,
  card,
  empty,
  iconButton,
  labelled,
  link,
  pending,
  searchBox,
  select,
} from "../parts.js";
import { navigate, route } from "../route.js";
import { whichFloor } from "../site.js";
import { h } from "../ui.js";
import { visitor } from "../visitor.js";
import { zoneNote } from "../zone-note.js";
import { apart, FIGURES, heatTable, total } from "./week.js";

const REFRESH_SECONDS = 60;
const DATES = new Intl.DateTimeFormat([], { dateStyle: "medium", timeZone: "UTC" });

/** @typedef {import("./week.js").Week} Week @typedef {import("./week.js").Zone} Zone */

/** @param {Zone} zone */
const keyOf = ({ floor, name }) => (floor == null ? name : `${floor}/${name}`);
/** @param {Zone} zone */
const labelOf = ({ floor, name }) => joined(name, whichFloor(floor));
/** @param {string} date @param {number} days */
const later = (date, days) => new Date(Date.parse(date) + days * 86_400_000);

export function Usage() {
  const { week: day, group = visitor.groups[0], room, figure: name, q = "" } = route().query;
  const when = { every: REFRESH_SECONDS, revisions: ["settings", "groups", "forgotten", "site", "models"] };
  /** @type {Loaded<Week>} */
  const loaded = useLoaded("usage/week", { day, group }, when);
  /** @type {Loaded<Groups>} */
  const { data: groups = {} } = useLoaded("groups", {}, { revisions: ["groups"] });
  const week = loaded.data;
  const figure = FIGURES.find((one) => one.name === name) ?? FIGURES[0];
  const chosen = week?.zones.find((zone) => keyOf(zone) === room);
  const listed = week?.zones.filter((zone) => matches(q, labelOf(zone))) ?? [];
  /** @type {Choice<string | undefined>[]} */
  const who = visitor.groups.length
    ? asChoices(visitor.groups)
    : [
        [undefined, "All devices"],
        ...asChoices([...new Set([...groupNames(groups), group ?? "person"])]),
      ];
  const controls = h(
    ".row.wrap.level",
    week && weekPicker(week),
    labelled(
      "Counting",
      select(who, group, (one) => navigate({ group: one })),
    ),
    labelled(
      "Figure",
      select(
        FIGURES.map((one) => [one, one.label]),
        figure,
        (one) => navigate({ figure: one.name }),
      ),
    ),
  );
  /** @param {Week} week */
  function figures(week) {
    if (room && !chosen) return empty("search", `The site has no room or zone “${room}”`);
    const shown = chosen ? [chosen] : listed;
    const counted = apart(week, shown);
    const left = shown.length - counted.length;
    return [
      heatTable(week, counted, figure),
      left > 0 &&
        h("p.muted", `This leaves out ${count(left, "zone")} over other areas, so nothing counts twice.`),
      footnotes(week, group, shown),
    ];
  }
  const all = q ? `The ${listed.length} that match` : "All rooms and zones";
  return h(
    ".view.usage",
    card(
      chosen ? labelOf(chosen) : all,
      h(".padded.stack", controls, week ? figures(week) : pending(loaded)),
      { tools: room && iconButton("cross", "Show all rooms", () => navigate({ room: null })) },
    ),
    week &&
      card("By room and zone", roomTable(listed, figure, room), {
        tools: searchBox("Search rooms", q, (text) => navigate({ q: text || null })),
      }),
  );
}

/** @param {Week} week */
function weekPicker({ monday }) {
  /** @param {number} days */
  const move = (days) => () => navigate({ week: later(monday, days).toISOString().slice(0, 10) });
  return h(
    ".row.week",
    iconButton("back", "The week before", move(-7)),
    h("b", DATES.formatRange(new Date(monday), later(monday, 6))),
    iconButton("forward", "The week after", move(7)),
  );
}

/** @param {Week} week @param {string | undefined} group @param {Zone[]} shown */
function footnotes({ since, until, zones, recording }, group, shown) {
  const only = shown.length < zones.length ? shown : [];
  const named = only.map((zone) => `&zone=${encodeURIComponent(keyOf(zone))}`).join("");
  /** @param {string} by */
  const download = (by) =>
    link(`CSV by ${by}`, url("usage.csv", { since, until, by, group }) + named, "download", {
      download: "",
    });
  return [
    !recording && h("p.note.warn", "Nothing is being recorded: the setting history-days is 0."),
    h(".row.wrap", zoneNote(), shown.length > 0 && h(".row", ["day", "hour"].map(download))),
  ];
}

/** @param {Zone[]} zones @param {import("./week.js").Figure} figure @param {string | undefined} chosen */
function roomTable(zones, figure, chosen) {
  if (!zones.length) return empty("rooms", "No rooms or zones to show");
  const ranked = zones
    .map((zone) => ({ zone, value: total(zone.hours, figure) }))
    .sort((a, b) => b.value - a.value || byName(labelOf(a.zone), labelOf(b.zone)));
  const rows = ranked.map(({ zone }) => {
    const isChosen = keyOf(zone) === chosen;
    function onclick() {
      navigate({ room: isChosen ? null : keyOf(zone) });
      document.querySelector(".usage > .card")?.scrollIntoView({ block: "nearest" });
    }
    return h(
      "tr",
      { key: keyOf(zone) },
      h(
        "th",
        { scope: "row" },
        h(
          "button",
          { onclick, "aria-pressed": isChosen },
          labelOf(zone),
          zone.over && h("small", " (zone)"),
        ),
      ),
      FIGURES.map((one) => h("td", one.show(total(zone.hours, one)))),
    );
  });
  const head = h(
    "tr",
    ["Room or zone", ...FIGURES.map(({ label }) => label)].map((label) => h("th", label)),
  );
  return h(".padded", h("table.by-room", h("thead", head), h("tbody", rows)));
}
