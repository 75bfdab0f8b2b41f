// @ts-check
// Drawing and editing rooms, zones and walls.

import { Refusal } from "../api.js";
import { ask, confirmed } from "../dialogs.js";
import { byName, metres, sameName, sum } from "../format.js";
import { distance } from "../map/geometry.js";
import {
  button,
  form,
  iconButton,
  lines,
  nameField,
  numberField,
  paged,
  section,
  suggestions,
} from "../parts.js";
import { currentFloor, floorOf, site } from "../site.js";
import { h } from "../ui.js";
import { Desk } from "./desk.js";
import { DrawingDoubts } from "./doubts.js";
import { editFloor, RENAMED_EVERYWHERE, rename } from "./edits.js";
import { indexIn, useShapes } from "./shapes.js";
import { useTool } from "./tool.js";

const OUTLINE_HINTS = [
  "Tap a corner",
  "Tap the next corner, or the opposite one for a rectangle",
  "Tap the next corner, or Finish for a rectangle",
  "Tap the next corner, or the first one to close",
];
const WALL_HINTS = ["Tap where the wall starts", "Tap along the wall, and Finish at each door"];

/** @typedef {import("./shapes.js").Shape} Shape */

/** @param {Shape} shape */
const labelOf = ({ list, key, index }) => (list === "walls" ? `Wall ${index + 1}` : key);

/** @param {{work: Work}} props */
export function RoomsStep({ work }) {
  const [floor, tool] = [currentFloor(), useTool()];
  const editing = useShapes(floor);
  const { shapes, shape, corner } = editing;

  /** @param {string} title @param {string} value @param {(name: string) => unknown} save */
  function askName(title, value, save) {
    const drawn = shapes.map(({ key }) => key);
    const taken = !value || drawn.includes(value) ? drawn.filter((key) => key !== value) : [];
    const input = [
      nameField("Name", "name", {
        defaultValue: value,
        list: "surveyed-rooms",
        autocapitalize: "sentences",
      }),
      suggestions(
        "surveyed-rooms",
        floor.roomNames.filter((name) => !taken.includes(name)),
      ),
      value && h("small", RENAMED_EVERYWHERE),
      site.floors.some((other) => other !== floor && other.roomNames.includes(value)) &&
        h(
          "small",
          `Another floor has a ${value} too. A rule that names no floor stays with that one.`,
        ),
    ];
    return ask(title, "Save", input, ({ name }) => {
      if (taken.some((key) => sameName(key, name)))
        throw new Refusal("this floor already has a room or zone of that name");
      return save(name);
    });
  }

  /** @param {import("./tool.js").Purpose} purpose */
  function start(purpose) {
    if (floor.schematic)
      throw new Refusal("these rooms have no coordinates; upload a plan to draw them on");
    editing.choose(null);
    tool.start({ ...purpose, lines: shapes.flatMap((one) => one.lines) });
  }

  /** @param {"rooms" | "zones"} list */
  const startArea = (list) =>
    start({
      hints: OUTLINE_HINTS,
      closed: true,
      onDone: (points) =>
        askName(`Name this ${list.slice(0, -1)}`, "", (name) =>
          editFloor(floor, (own) =>
            own[list].push({ name, geometry: { type: "Polygon", coordinates: [ring(points)] } }),
          ),
        ),
    });

  const startWall = () =>
    start({
      hints: WALL_HINTS,
      onDone: (coordinates) =>
        editFloor(floor, ({ walls }) => walls.push({ type: "LineString", coordinates })),
    });

  /** @param {string} area @param {string | null} to */
  async function renameArea(area, to) {
    const visited = work.visits
      .filter((one) => floorOf(one.floor) === floor)
      .map((one) => one.room);
    const others = [...floor.roomNames, ...visited].filter((name) => name && !sameName(name, area));
    const matched = others.some((name) => name && to && sameName(name, to));
    await rename({ floor: floor.name, area, to, matched });
    await work.reload();
  }

  /** @param {string} name */
  const renameButton = (name) =>
    iconButton("edit", `Rename ${name}`, () =>
      askName(`Rename ${name}`, name, (to) => renameArea(name, to)),
    );

  /** @param {Shape} one */
  function remove(one) {
    if (one.list === "walls")
      return editFloor(floor, (own) => own.walls.splice(indexIn(own, one), 1));
    const surveyed = work.visits.some(({ room }) => room === one.key);
    const text = surveyed
      ? "Survey scans keep their positions and lose this name. Any that have no position keep the room, and so does history."
      : "Its outline is deleted.";
    return confirmed(`Remove ${one.key}?`, "Remove", text, () => renameArea(one.key, null));
  }

  /** @param {Shape} one */
  function row(one) {
    const [label, [line]] = [labelOf(one), one.lines];
    const length =
      one.list === "walls" && metres(sum(line.slice(1).map((to, at) => distance(line[at], to))));
    const onclick = () => editing.choose(one === shape ? null : one);
    return h(
      "li.item",
      { key: `${one.index}/${one.key}`, class: one === shape && "chosen" },
      h("button.grow.pick", { onclick, "aria-pressed": one === shape }, lines(label, length)),
      one.list !== "walls" && renameButton(label),
      iconButton("trash", `Remove ${label}`, () => remove(one)),
    );
  }

  /** @param {Shape["list"]} list */
  function listOf(list) {
    const own = shapes.filter((one) => one.list === list);
    return paged(
      "ul.boxed",
      own.sort((a, b) => byName(labelOf(a), labelOf(b))),
      row,
      { step: 12 },
    );
  }

  const known = [
    ...floor.roomNames,
    ...work.visits.flatMap((one) => (one.room && floorOf(one.floor) === floor ? [one.room] : [])),
  ];
  const undrawn = [...new Set(known)].filter((name) => !shapes.some(({ key }) => key === name));
  /** @param {string} name */
  const undrawnRow = (name) =>
    h("li.item", { key: name }, lines(name), renameButton(name));

  const toolbar = shape && [
    h(
      "p.grow",
      { role: "status" },
      `${labelOf(shape)}: drag a corner, or a dot on an edge to add one`,
    ),
    corner
      ? button("Remove corner", editing.removeCorner, { disabled: !editing.canRemove })
      : button("Delete", () => remove(shape), { glyph: "trash" }),
  ];
  return h(
    Desk,
    { work, tool, map: editing.map, toolbar },
    corner &&
      section(
        "The chosen corner",
        form(
          ({ x, y }) => editing.moveCorner([+x, +y]),
          h(
            ".row.level",
            numberField("x", "x", corner[0]),
            numberField("y", "y", corner[1]),
            h("button.button", "Move"),
          ),
        ),
      ),
    section(
      "Rooms",
      h(
        "p.muted",
        "A device is in one room at a time. An outline overrides the survey's room names. Tap one on the map to edit it.",
      ),
      button("Draw a room", () => startArea("rooms"), { glyph: "plus", class: "primary" }),
      h(DrawingDoubts, {}),
      listOf("rooms"),
      undrawn.length > 0 && h("p.muted", "Known from the survey or a receiver, and not drawn:"),
      paged("ul.boxed", undrawn.sort(byName), undrawnRow, { step: 12, label: "Not drawn" }),
    ),
    section(
      "Zones",
      h("p.muted", "A zone may overlap anything, and has its own events and count."),
      button("Draw a zone", () => startArea("zones"), { glyph: "plus" }),
      listOf("zones"),
    ),
    section(
      "Walls",
      h("p.muted", "Walls keep tracks from cutting through them; leave a gap at each door."),
      button("Draw a wall", startWall, { glyph: "plus" }),
      listOf("walls"),
    ),
  );
}

/**
 * Two points are opposite corners of a rectangle.
 * @param {Point[]} points
 */
function ring(points) {
  const [[x1, y1], [x2, y2]] = points;
  const corners = points.length > 2 ? points : [points[0], [x2, y1], points[1], [x1, y2]];
  return [...corners, corners[0]];
}
