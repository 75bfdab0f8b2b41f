// @ts-check
// Who shared rooms with the chosen device or, with none chosen, who was in a room.

import { url } from "../api.js";
import { byName, duration, joined, moment, timeOfDay } from "../format.js";
import { useLoaded } from "../hooks.js";
import { labelled, lines, link, paged, pending, section, select } from "../parts.js";
import { navigate, route } from "../route.js";
import { site, whichFloor, zoneNames } from "../site.js";
import { h } from "../ui.js";
import { visitor } from "../visitor.js";
import { toField } from "../zoned.js";

const MOST_ROOMS = 3; // to name in a row
/** @type {Choice<string | undefined>[]} */
const LEAST = [
  [undefined, "Any time"],
  ["1", "1 minute"],
  ["5", "5 minutes"],
  ["15", "15 minutes"],
  ["60", "1 hour"],
];

/** @typedef {import("./panel.js").Period} Period */
/** @typedef {{device: string, seconds: number, first: number, last: number, rooms: ZoneName[]}} Contact */

/** @param {Period} period @param {{revisions: string[]}} when @returns {Loaded<Contact[]>} */
export function useContacts({ since, until }, when) {
  const { device, room } = route().query;
  const path = device ? "history/contacts" : room && "history/occupants";
  const query = device ? { device } : { zone: room };
  return useLoaded((since <= until && path) || null, { ...query, since, until }, when);
}

/**
 * @param {string} device @param {Loaded<Contact[]>} loaded @param {Period} period
 * @param {Playback | undefined} playback
 */
export function contactsOf(device, loaded, { since, until }, playback) {
  const { minutes: asked } = route().query;
  const minutes = LEAST.some(([value]) => value === asked) ? asked : undefined;
  const enough = loaded.data?.filter(({ seconds }) => seconds >= 60 * Number(minutes ?? 0));
  // Having been in no room must not be read as having met nobody.
  const isUnplaced = playback && !playback.rooms.length && !playback.zones.length;
  const none = isUnplaced
    ? `History has ${device} in no room or zone in this period.`
    : `No device shared a room with it${minutes ? " for that long" : ""} in this period.`;
  return section(
    `Who shared rooms with ${device}`,
    labelled("For at least", select(LEAST, minutes, (one) => navigate({ minutes: one }))),
    enough ? list("Contacts", enough, true) || h("p.muted", none) : pending(loaded),
    limitNote(),
    enough && download("Contacts as CSV", url("history/contacts.csv", { device, since, until, minutes })),
  );
}

/** @param {Loaded<Contact[]>} loaded @param {Period} period @param {Playback | undefined} playback */
export function whoWasIn(loaded, { since, until }, playback) {
  const { room } = route().query;
  const none = h("p.muted", "No device was there in this period.");
  return section(
    "Who was in a room",
    labelled("Room or zone", select(roomChoices(playback, room), room, (one) => navigate({ room: one }))),
    room &&
      (loaded.data
        ? [
            list("Who was there", loaded.data, false) || none,
            limitNote(),
            download("Its stays as CSV", url("history/stays.csv", { zone: room, since, until })),
          ]
        : pending(loaded)),
  );
}

/**
 * Those that the site has, and those that only this period has, as the API names them.
 * @param {Playback | undefined} playback @param {string | undefined} chosen
 * @returns {Choice<string | undefined>[]}
 */
function roomChoices(playback, chosen) {
  const present = site.floors.flatMap((floor) => zoneNames(floor).map((name) => ({ floor: floor.name, name })));
  const past = (playback ? [...playback.rooms, ...playback.zones] : []).map(([floor, name]) => ({ floor, name }));
  const labels = new Map(
    [...present, ...past].map((one) => [whichFloor(one.floor) ? `${one.floor}/${one.name}` : one.name, label(one)]),
  );
  if (chosen && !labels.has(chosen)) labels.set(chosen, chosen);
  return [[undefined, "Choose one"], ...[...labels].sort((a, b) => byName(a[1], b[1]))];
}

const limitNote = () =>
  visitor.groups.length > 0 && h("small", `You see only devices in ${visitor.groups.join(" or ")}.`);

/** @param {ZoneName} zone */
const label = ({ floor, name }) => joined(name, whichFloor(floor));

/** @param {string} text @param {string} address */
const download = (text, address) => link(text, address, "download", { download: "" });

/** @param {string} title @param {Contact[]} contacts @param {boolean} withRooms */
function list(title, contacts, withRooms) {
  /** @param {Contact} contact */
  function row({ device, seconds, first, last, rooms }) {
    const [from, to] = [first, last].map((time) => toField(time).split("T")[0]);
    const more = rooms.length > MOST_ROOMS ? ` and ${rooms.length - MOST_ROOMS} more` : "";
    return h(
      "li",
      { key: device },
      h(
        "button.item",
        { onclick: () => navigate({ device }, { push: true }) },
        lines(h("b", device), [
          withRooms && h("div", rooms.slice(0, MOST_ROOMS).map(label).join(", "), more),
          `${moment(first)} to ${from === to ? timeOfDay(last) : moment(last)}`,
        ]),
        h("span.figure", duration(seconds)),
      ),
    );
  }
  return paged("ul.boxed.contacts", contacts, row, { step: 8, label: title });
}
