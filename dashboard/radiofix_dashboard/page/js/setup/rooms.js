// Drawing rooms, zones and walls.

import { Refusal } from "../api.js";
import { ask, confirmed } from "../dialogs.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { button, field, iconButton, section } from "../parts.js";
import { editFloor, site } from "../site.js";

const OUTLINE_HINTS = [
  "Tap a corner",
  "Tap the next corner, or the opposite one for a rectangle",
  "Tap the next corner, or Finish for a rectangle",
  "Tap the next corner, or the first one to close",
];

export function roomsStep(desk) {
  const { map } = desk;
  const corners = () =>
    [
      ...[...map.floor.rooms, ...map.floor.zones].flatMap((area) => area.rings),
      ...map.floor.walls,
    ].flat();

  function askName(title, value) {
    const taken = drawnNames(map.floor).filter((name) => name !== value);
    const oninput = ({ target }) =>
      target.setCustomValidity(
        taken.includes(target.value.trim())
          ? "This floor already has a room or zone of that name."
          : "",
      );
    const surveyed = map.floor.roomNames.filter((name) => !taken.includes(name));
    return ask(
      title,
      "Save",
      field("Name", {
        name: "name",
        value,
        required: true,
        maxlength: 64,
        list: "surveyed-rooms",
        autocomplete: "off",
        oninput,
      }),
      h(
        "datalist",
        { id: "surveyed-rooms" },
        surveyed.map((name) => h("option", { value: name })),
      ),
    );
  }

  function startArea(noun) {
    const onDone = async (points) => {
      const answer = await askName(`Name this ${noun}`);
      const geometry = { type: "Polygon", coordinates: [ring(points)] };
      if (answer)
        await editFloor(map.floor, (floor) =>
          floor[`${noun}s`].push({ name: answer.name, geometry }),
        );
    };
    start({ hints: OUTLINE_HINTS, closed: true, onDone });
  }

  function startWall() {
    const onDone = (coordinates) =>
      editFloor(map.floor, (floor) => floor.walls.push({ type: "LineString", coordinates }));
    start({
      hints: ["Tap where the wall starts", "Tap along the wall, and Finish at each door"],
      onDone,
    });
  }

  function start(tool) {
    if (map.floor.schematic)
      throw new Refusal("these rooms have no coordinates; upload a plan to draw them on");
    desk.startTool({ ...tool, corners: corners() });
  }

  async function rename(list, { name }) {
    const answer = await askName(`Rename ${name}`, name);
    if (answer)
      await editFloor(
        map.floor,
        (floor) => (floor[list].find((area) => area.name === name).name = answer.name),
      );
  }

  async function remove(list, { name }) {
    if (
      await confirmed(`Remove ${name}?`, "Remove", "Its outline is deleted. Survey scans are kept.")
    ) {
      await editFloor(
        map.floor,
        (floor) => (floor[list] = floor[list].filter((area) => area.name !== name)),
      );
    }
  }

  function areas(list) {
    const drawn = map.floor.described?.[list] ?? [];
    const row = (area) =>
      h(
        "li.item",
        { key: area.name },
        h("span.grow.clip", area.name),
        iconButton("edit", `Rename ${area.name}`, () => rename(list, area)),
        iconButton("trash", `Remove ${area.name}`, () => remove(list, area)),
      );
    return drawn.length > 0 && h("ul.boxed", drawn.map(row));
  }

  return {
    done: () => site.floors.some((floor) => floor.roomNames.length),
    panel() {
      const { walls } = map.floor;
      return [
        section(
          "Rooms",
          h(
            "p.muted",
            "A device is in one room at a time. An outline overrides the room names in the survey.",
          ),
          button("Draw a room", () => startArea("room"), { glyph: "plus", class: "primary" }),
          areas("rooms"),
        ),
        section(
          "Zones",
          h("p.muted", "A zone may overlap anything, and has its own events and count."),
          button("Draw a zone", () => startArea("zone"), { glyph: "plus" }),
          areas("zones"),
        ),
        section(
          "Walls",
          h(
            "p.muted",
            `Walls keep tracks from cutting through them; leave a gap at each door. This floor has ${count(walls.length, "wall")}.`,
          ),
          h(
            ".row",
            button("Draw a wall", startWall, { glyph: "plus", class: "grow" }),
            button("Remove the last", () => editFloor(map.floor, (floor) => floor.walls.pop()), {
              glyph: "undo",
              disabled: !walls.length,
            }),
          ),
        ),
      ];
    },
  };
}

const drawnNames = ({ described }) =>
  described ? [...described.rooms, ...described.zones].map((area) => area.name) : [];

/** Two points are opposite corners of a rectangle. */
function ring(points) {
  const [[x1, y1], [x2, y2]] = points;
  const corners =
    points.length > 2
      ? points
      : [
          [x1, y1],
          [x2, y1],
          [x2, y2],
          [x1, y2],
        ];
  return [...corners, corners[0]];
}
