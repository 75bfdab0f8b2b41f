// Surveying: pick a device, and tap where it stands.

import { call, get, quietly, Refusal } from "../api.js";
import { confirmed, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { ago, byName, coordinates, count, joined } from "../format.js";
import { clamp, contains } from "../map/geometry.js";
import { field, form, iconButton, lines, section, select } from "../parts.js";
import { nameFor, whichFloor } from "../site.js";
import { live } from "../stream.js";
import { drawAreas } from "./areas.js";
import { Task } from "./task.js";

const MAX_LISTED = 20;
const MAX_SUGGESTED = 200;
const SCANS = [3, 5, 10, 20, 40].map((scans) => [scans, String(scans)]);

export function surveyStep(desk) {
  const { map } = desk;
  const task = new Task(desk.draw);
  let device = localStorage.surveyor ?? "";
  let scans = 5;
  let [agents, coverage, standing] = [[], [], null];

  const kind = () => (Object.hasOwn(desk.tags, device) ? "heard" : "scan");
  const isMapped = () => map.floor.box && !map.floor.schematic;

  async function record(place) {
    if (!device) throw new Refusal("first choose the device that you carry");
    if (task.running) throw new Refusal("wait for this place to finish, or cancel it");
    const floor = surveyLabel(map.floor, desk.visitsHere());
    standing = place.x == null ? null : [place.x, place.y];
    const result = await task.run("survey/visits", {
      json: { device: device.trim(), scans, floor, ...place },
    });
    if (!result) return;
    toast(
      `Saved ${count(result.scans, "scan")} with ${count(result.heard, kind() === "scan" ? "transmitter" : "receiver")}`,
    );
    navigator.vibrate?.(150);
    await desk.reload();
  }

  async function remove({ id, device: by, scans: size }) {
    if (
      !(await confirmed(
        "Remove this visit?",
        "Remove",
        `Its ${count(size, "scan")} cannot be brought back.`,
      ))
    )
      return;
    await call("DELETE", "survey/visits", { query: { visit: id, device: by } });
    await desk.reload();
  }

  function pick({ target }) {
    const before = kind();
    localStorage.surveyor = device = target.value;
    if (kind() !== before) load();
    desk.draw();
  }

  async function load() {
    const [health, covered] = await Promise.all([
      quietly(get("health")),
      quietly(get("survey/coverage", { kind: kind() })),
    ]);
    agents = (health?.parts ?? [])
      .filter((part) => part.kind === "agent" && part.online)
      .map(({ name }) => name);
    coverage = covered?.areas ?? [];
    desk.draw();
  }

  const options = (id, names) =>
    h(
      "datalist",
      { id },
      names.slice(0, MAX_SUGGESTED).map((value) => h("option", { value })),
    );

  function visitRow(visit) {
    const place = joined(visit.room ?? coordinates(visit), whichFloor(visit.floor));
    const detail = joined(
      count(visit.scans, "scan"),
      visit.device,
      visit.t > 1e9 && ago(live.now() - visit.t),
    );
    return h(
      "li.item",
      { key: `${visit.device}/${visit.id}` },
      lines(place, detail),
      iconButton("trash", `Remove the visit to ${place}`, () => remove(visit)),
    );
  }

  return {
    load,
    done: () => desk.visits.length > 0,
    progress: () => task.running && task.progress(),
    hint: () =>
      device && map.floor.box && `Tap ${isMapped() ? "where" : "the room where"} ${device} stands`,
    tap([x, y]) {
      const room = map.floor.rooms.findLast(({ rings }) => contains(rings, [x, y]))?.name;
      const roomsOnly =
        map.floor.schematic || (map.floor.surveyed && !map.floor.surveyed.rings.length && room);
      if (roomsOnly) return room && record({ room });
      return isMapped() && record({ x: +x.toFixed(2), y: +y.toFixed(2), room });
    },
    draw(painter) {
      const most = coverage.reduce((top, area) => Math.max(top, area.scans), 1);
      drawAreas(painter, map.floor, coverage, (area) => ({
        tone: "good",
        strength: (0.3 * area.scans) / most,
        label: area.x == null && count(area.scans, "scan"),
      }));
      const stops = desk.visitsHere().filter((visit) => visit.x != null && visit.kind === kind());
      painter.circles(
        stops.map(({ x, y }) => [x, y]),
        clamp(0.2 * painter.camera.zoom, 1.5, 3.5),
        { fill: "good" },
      );
      if (!task.running || !standing) return false;
      const pulse = (performance.now() / 1200) % 1;
      painter.circles([standing], 8 + 22 * pulse, { fill: "accent", alpha: 0.4 * (1 - pulse) });
      painter.circles([standing], 7, { fill: "accent", stroke: "surface", width: 2.5 });
      return true;
    },
    legend: () => coverage.length > 0 && h("span", h("span.dot.good"), "Greener has more scans"),
    panel() {
      const names = new Set([...agents, ...Object.keys(desk.tags), ...live.devices.keys()]);
      const total = desk.visits.reduce((sum, visit) => sum + visit.scans, 0);
      return [
        section(
          "Survey",
          h(
            ".row",
            field("Device that you carry", {
              value: device,
              list: "surveyors",
              placeholder: "Choose or type",
              autocomplete: "off",
              autocapitalize: "none",
              oninput: pick,
            }),
            h(
              "label.field",
              "Scans at each place",
              select(SCANS, scans, (chosen) => (scans = chosen)),
            ),
            options("surveyors", [...names].sort(byName)),
          ),
          h(
            "p.muted",
            isMapped()
              ? "Stand still with it, and tap that place on the map. Cover every room, a few steps apart."
              : "Stand in a room with it, and name the room. Do each room a few times, in different spots.",
          ),
        ),
        section(
          "By room name",
          form(
            ({ room }) => record({ room }),
            h(
              ".row",
              h("input", {
                name: "room",
                "aria-label": "Room",
                placeholder: "The room's name",
                required: true,
                maxlength: 64,
                list: "rooms",
                autocomplete: "off",
              }),
              h("button.button", { disabled: task.running }, "Record"),
            ),
            options("rooms", map.floor.roomNames),
          ),
        ),
        total > 0 &&
          section(
            "Stored",
            h(
              "p.muted",
              `${count(total, "scan")} from ${count(desk.visits.length, "visit")}. The latest:`,
            ),
            h("ul.boxed", desk.visits.slice(-MAX_LISTED).reverse().map(visitRow)),
          ),
      ];
    },
  };
}

/** What the survey calls a floor so far, which may be nothing. */
function surveyLabel(floor, [visit]) {
  if (floor.surveyed) return floor.surveyed.name;
  return visit ? visit.floor : nameFor(floor);
}
