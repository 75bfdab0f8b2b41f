// @ts-check
// Surveying: pick a device, and tap where it stands, or each turn of a walk.

import { call, Refusal } from "../api.js";
import { confirmed } from "../dialogs.js";
import { coordinates, count, joined, KINDS, moment, sum } from "../format.js";
import { contains } from "../map/geometry.js";
import { viewport } from "../map/viewport.js";
import {
  field,
  form,
  iconButton,
  labelled,
  lines,
  nameField,
  paged,
  section,
  segments,
  select,
  suggestions,
} from "../parts.js";
import { navigate, route } from "../route.js";
import { currentFloor, floorOf, nameFor, showFloor, whichFloor } from "../site.js";
import { h, useState } from "../ui.js";
import { Desk } from "./desk.js";
import { progress } from "./jobs.js";
import { useSurveyFile } from "./survey-file.js";
import { drawUnderWay, drawVisits, useLayers } from "./survey-layers.js";
import { useWalkEnd } from "./survey-walk.js";
import { useSurveyor } from "./surveyor.js";

/** @type {Choice<number>[]} */
const SCANS = [3, 5, 10, 20, 40].map((scans) => [scans, String(scans)]);
/** @type {Choice<string | undefined>[]} */
const MODES = [
  [undefined, "Stand at stops"],
  ["walk", "Walk"],
];
const ADVICE = {
  stop: "Stand still with it, and tap that place on the map. Cover every room, a few steps apart.",
  placed:
    "The radios' positions locate devices already, and a few stops refine that. Stand still with it, tap that place on the map, and refit in Model when you are done.",
  walk: "Tap where you start, walk straight at a steady pace, and tap each turn and the end as you reach them. After a pause, tap the same place again.",
  room: "Stand in a room with it, and name the room. Do each room a few times, in different spots.",
};

/** @param {Visit} visit */
const keyOf = ({ device, id }) => `${device}/${id}`;

/** @param {{work: Work}} props */
export function SurveyStep({ work }) {
  const floor = currentFloor();
  const { device: typed, names, kind: carried, choose } = useSurveyor(work.tags);
  const [scans, setScans] = useState(5);
  const [chosenKey, setChosenKey] = useState("");
  const here = work.visits.filter((visit) => floorOf(visit.floor) === floor);
  const [device, label] = [typed.trim(), surveyLabel(floor, here)];
  const placed = work.models.filter(({ active, summary }) => active && summary.calibration);
  // Until a device is chosen, the map is of the kind that was last surveyed or placed here.
  const kind = device ? carried : (here.at(-1)?.kind ?? placed[0]?.kind ?? carried);
  const layers = useLayers(floor, floor.surveyed ? floor.surveyed.name : label, kind);
  const file = useSurveyFile(work, label);
  const own = work.jobs.running.find(({ about }) => about.device === device);
  const walk = useWalkEnd(own?.task === "walk" ? own : undefined, work.jobs);
  const isMapped = Boolean(floor.box) && !floor.schematic;
  const way = !isMapped ? "room" : route().query.mode === "walk" ? "walk" : "stop";

  /** @param {string} path @param {object} place */
  async function record(path, place) {
    if (!device) throw new Refusal("first choose the device that you carry");
    if (own) throw new Refusal("wait for this place to finish, or cancel it");
    await work.jobs.start(path, { json: { device, floor: label, ...place } });
  }

  /**
   * A drawn room's name is not stored with a position, so it can be renamed or redrawn freely.
   * @param {Point} point
   */
  async function tap(point) {
    const room = floor.rooms.findLast(({ rings }) => contains(rings, point))?.name;
    const [x, y] = point.map((metres) => +metres.toFixed(2));
    if (way === "room") return room && record("survey/visits", { room, scans });
    if (own?.task === "walk") {
      if (floorOf(own.about.floor) !== floor)
        throw new Refusal("finish this walk before you change floor");
      return walk.tap({ x, y });
    }
    if (way === "walk") return record("survey/walks", { x, y });
    const isDrawn = floor.described?.rooms.some(({ name }) => name === room);
    return record("survey/visits", { x, y, room: isDrawn ? null : room, scans });
  }

  /** @param {Visit} visit */
  function visitRow(visit) {
    const [key, [start]] = [keyOf(visit), visit.path];
    const drawn =
      start && floorOf(visit.floor)?.rooms.findLast(({ rings }) => contains(rings, start));
    const place = joined(
      visit.path.length > 1 && "Walk",
      visit.room ?? drawn?.name,
      coordinates(visit),
      whichFloor(visit.floor),
    );
    function onclick() {
      setChosenKey(key === chosenKey ? "" : key);
      showFloor(visit.floor);
      if (start) viewport.reveal(start);
      document.querySelector(".map")?.scrollIntoView({ block: "nearest" });
    }
    const remove = () =>
      confirmed(
        "Remove this visit?",
        "Remove",
        `${place}. Its ${count(visit.scans, "scan")} cannot be brought back.`,
        async () => {
          await call("DELETE", "survey/visits", {
            query: { visit: visit.id, device: visit.device },
          });
          await work.reload();
        },
      );
    const detail = joined(
      count(visit.scans, "scan"),
      visit.device,
      visit.t > 1e9 && moment(visit.t),
    );
    return h(
      "li.item",
      { key, class: key === chosenKey && "chosen" },
      h("button.grow.pick", { onclick, "aria-pressed": key === chosenKey }, lines(place, detail)),
      iconButton("trash", `Remove the visit to ${place}`, remove),
    );
  }

  if (file.active) return h(Desk, { work, map: file.map, onFile: file.open }, file.panel);
  const other = here.find((visit) => visit.kind !== kind && visit.path.length);
  /** @type {MapView} */
  const map = {
    tap,
    placing: Boolean(device),
    legend: [
      layers.legend,
      other && h("span", h("span.dot", { vars: { tone: "var(--muted)" } }), KINDS[other.kind]),
    ],
    extent: floor.box ? [] : here.flatMap(({ path }) => path),
    draw(painter) {
      layers.draw(painter);
      const chosen = here.find((visit) => keyOf(visit) === chosenKey);
      if (!floor.schematic) drawVisits(painter, here, kind, chosen);
      return drawUnderWay(painter, floor, work.jobs.running);
    },
  };
  const hint = {
    stop: `Tap where ${device} stands`,
    walk: `Tap where ${device} sets off`,
    room: `Tap the room where ${device} stands`,
  }[way];
  const toolbar = own
    ? (walk.toolbar ?? progress(own))
    : Boolean(device && floor.box) && h("p.grow", { role: "status" }, hint);
  const total = sum(work.visits.map((visit) => visit.scans));
  return h(
    Desk,
    { work, map, toolbar, shown: own, onFile: file.open },
    section(
      "Survey",
      h(
        ".row",
        field("Device that you carry", {
          value: typed,
          list: "surveyors",
          placeholder: "Choose or type",
          autocomplete: "off",
          autocapitalize: "none",
          oninput: (event) => choose(event.currentTarget.value),
        }),
        way !== "walk" && labelled("Scans at each place", select(SCANS, scans, setScans)),
        suggestions("surveyors", names),
      ),
      isMapped && segments("How", MODES, route().query.mode, (mode) => navigate({ mode })),
      h("p.muted", way === "stop" && placed.some((one) => one.kind === kind) ? ADVICE.placed : ADVICE[way]),
      layers.panel,
    ),
    section(
      "By room name",
      form(
        ({ room }) => record("survey/visits", { room, scans }),
        h(
          ".row.level",
          nameField("Room", "room", { list: "rooms", autocapitalize: "sentences" }),
          h("button.button", { disabled: Boolean(own) }, "Record"),
        ),
        suggestions("rooms", floor.roomNames),
      ),
    ),
    file.panel,
    total > 0 &&
      section(
        "Stored",
        h(
          "p.muted",
          `${count(total, "scan")} from ${count(work.visits.length, "visit")}, the latest first. Choose one to see it on the map.`,
        ),
        paged("ul.boxed", work.visits.toReversed(), visitRow, { step: 20, label: "Visits" }),
      ),
  );
}

/**
 * The floor that a visit is stored on. Only a site with no named floor may have none for it.
 * @param {Floor} floor @param {Visit[]} visits
 */
function surveyLabel(floor, [visit]) {
  if (floor.name != null || floor.surveyed) return floor.name;
  return visit ? visit.floor : nameFor(floor);
}
