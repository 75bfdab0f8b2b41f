// @ts-check
// The guided survey, made for a phone: pick a device, and tap the room that you are in.

import { get, quietly } from "./api.js";
import { h, render } from "./dom.js";
import { byName, count } from "./format.js";
import { icon } from "./icons.js";
import { empty, form, lines, link, section, select } from "./parts.js";
import { href } from "./route.js";
import { Task } from "./setup/task.js";
import { onRevision } from "./stream.js";

/**
 * @typedef {{name: string, floor: string | null, scans: number}} Room
 * @typedef {{room: string, scans: number, notes: string[]}} Surveyed
 * @typedef {{kind: string, name: string, online: boolean}} Part
 */

/** @param {AbortSignal} signal */
export function guideView(signal) {
  const card = h("section.card", { "aria-label": "Survey" });
  const task = new Task(draw);
  /** @type {string[] | null} */
  let devices = null;
  /** @type {Room[]} */
  let rooms = [];
  /** @type {Surveyed | null} */
  let last = null;
  let [device, current] = [localStorage.surveyor ?? "", ""];

  async function load() {
    const [tags, health] = await Promise.all([quietly(get("tags")), quietly(get("health"))]);
    /** @type {Part[]} */
    const parts = health?.parts ?? [];
    const agents = parts.filter((part) => part.kind === "agent" && part.online);
    devices = [...new Set([...Object.keys(tags ?? {}), ...agents.map(({ name }) => name)])];
    devices.sort(byName);
    if (!task.running && !devices.includes(device)) device = devices[0] ?? "";
    rooms = (device && (await quietly(get("survey/rooms", { device })))) || [];
    draw();
  }

  /** @param {string} chosen */
  function pick(chosen) {
    localStorage.surveyor = device = chosen;
    return load();
  }

  /** @param {string} room */
  async function survey(room) {
    [current, last] = [room, null];
    last = await task.run("survey/rooms", { json: { device, room } });
    if (last) navigator.vibrate?.(300);
    await load();
  }

  /** @param {Room} room */
  const tile = ({ name, floor, scans }) =>
    h(
      "button.button",
      {
        type: "button",
        key: `${floor}/${name}`,
        class: scans && "done",
        onclick: () => survey(name),
      },
      icon(scans ? "check" : "pin"),
      lines(name, scans ? count(scans, "scan") : "Not surveyed"),
    );

  /** @param {Surveyed} surveyed */
  const outcome = ({ room, scans, notes }) =>
    section(
      `${room} has enough`,
      h("p", { role: "status" }, `${count(scans, "scan")} stored. Go on to the next room.`),
      notes.map((note) => h("p.note.warn", note)),
      notes.length === 0 && h("p.muted", "No rooms are confused."),
    );

  /** @param {string[]} names */
  const choices = (names) => [
    section(
      "The device that you carry",
      select(
        names.map((name) => [name, name]),
        device,
        pick,
        { "aria-label": "Device" },
      ),
    ),
    section(
      "Tap the room that you are in",
      h(".tiles", rooms.map(tile)),
      form(
        (/** @type {{room: string}} */ { room }) => survey(room),
        h(
          ".row",
          h("input", {
            name: "room",
            "aria-label": "Another room",
            placeholder: "Another room",
            required: true,
            maxlength: 64,
          }),
          h("button.button", "Start"),
        ),
      ),
    ),
  ];

  function draw() {
    const advice = "Carry it as you usually do. Walk to each corner, and sit where you sit.";
    const enrol = link("Enrol a tag", href("setup/tags"), "tag");
    if (task.running) render(card, section(current, h("p.muted", advice), task.progress()));
    else if (devices?.length) render(card, last && outcome(last), choices(devices));
    else if (devices)
      render(card, empty("tag", "No device yet", "Add one in Home Assistant, or here.", enrol));
  }

  onRevision(["tags", "models"], signal, load);
  load();
  return h(".view.guide", card);
}
