// @ts-check
// The guided survey, made for a phone: pick a device, and tap the room that you are in.

import { ask } from "./dialogs.js";
import { byName, count, floorLabel, joined } from "./format.js";
import { useLoaded } from "./hooks.js";
import { icon } from "./icons.js";
import {
  asChoices,
  empty,
  form,
  labelled,
  lines,
  link,
  nameField,
  pending,
  section,
  select,
} from "./parts.js";
import { href } from "./route.js";
import { progress, useJobs } from "./setup/jobs.js";
import { useSurveyor } from "./setup/surveyor.js";
import { site, whichFloor } from "./site.js";
import { h } from "./ui.js";

const ADVICE = "Carry it as you usually do. Walk to each corner, and sit where you sit.";

/** @typedef {{name: string, floor: string | null, scans: number}} Room */

/** @param {Room} a @param {Room} b */
const byPlace = (a, b) => byName(a.floor ?? "", b.floor ?? "") || byName(a.name, b.name);

/** Where the site has several. None is chosen at first, since a guess would be stored. */
function floorField() {
  const names = site.floors.flatMap(({ name }) => name ?? []);
  const options = names.map((value) => h("option", { value }, floorLabel(value)));
  const choices = [h("option", { value: "" }, "Choose"), options];
  return (
    names.length > 1 && labelled("Floor", h("select", { name: "floor", required: true }, choices))
  );
}

export function Guide() {
  const tags = useLoaded("tags", {}, { revisions: ["tags"] });
  const { device: kept, names, choose, loaded } = useSurveyor(tags.data ?? {});
  const jobs = useJobs();
  const running = jobs.running.filter(({ task }) => task === "room");
  const device =
    names.includes(kept) || running.some(({ about }) => about.device === kept) ? kept : names[0];
  /** @type {Loaded<Room[]>} */
  const { data: rooms = [] } = useLoaded(
    device ? "survey/rooms" : null,
    { device },
    { revisions: ["models", "survey", "site"] },
  );
  const own = running.find(({ about }) => about.device === device);
  const last = jobs.last("room");

  /** @param {string} room @param {FloorName} [floor] */
  function survey(room, floor) {
    choose(device);
    return jobs.start("survey/rooms", { json: { device, room, floor } });
  }

  /** @param {string} room @param {FloorName} floor */
  function start(room, floor) {
    const field = floor == null && floorField();
    if (!field) return survey(room, floor);
    return ask(`Which floor is ${room} on?`, "Start", field, ({ floor }) => survey(room, floor));
  }

  /** @param {Room} room */
  const tile = ({ name, floor, scans }) =>
    h(
      "button.button",
      {
        type: "button",
        key: `${floor}/${name}`,
        class: scans && "done",
        onclick: () => start(name, floor),
      },
      icon(scans ? "check" : "pin"),
      lines(name, joined(floor != null && whichFloor(floor), scans ? count(scans, "scan") : "Not surveyed")),
    );

  function content() {
    if (own) return section(own.about.room, h("p.muted", ADVICE), progress(own));
    if (!tags.data || !loaded.data) return pending(tags.data ? loaded : tags);
    if (!device) {
      const enrol = link("Enrol a tag", href("setup/devices"), "tag");
      return empty("tag", "No device yet", "Add one in Home Assistant, or here.", enrol);
    }
    return [
      last?.result && last.about.device === device && outcome(last.result),
      section(
        "The device that you carry",
        select(asChoices(names), device, choose, { "aria-label": "Device" }),
        running.map((job) => progress(job, true)),
      ),
      section(
        "Tap the room that you are in",
        h(".tiles", rooms.toSorted(byPlace).map(tile)),
        form(
          ({ room, floor }) => survey(room, floor),
          h(
            ".row.level",
            nameField("Another room", "room"),
            floorField(),
            h("button.button", "Start"),
          ),
        ),
      ),
    ];
  }

  return h(".view.guide", h("section.card", { "aria-label": "Survey" }, content()));
}

/** @param {{room: string, scans: number, notes: string[]}} surveyed */
const outcome = ({ room, scans, notes }) =>
  section(
    `${room} has enough`,
    h("p", { role: "status" }, `${count(scans, "scan")} stored. Go on to the next room.`),
    notes.map((note) => h("p.note.warn", note)),
    notes.length === 0 && h("p.muted", "No rooms are confused."),
  );
