// Floors and their plans: upload, scale, origin and rotation.

import { call, Refusal } from "../api.js";
import { ask, confirmed, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { floorLabel } from "../format.js";
import { distance, planMatrix, transform } from "../map/geometry.js";
import { button, field, fileButton, form, iconButton, section } from "../parts.js";
import { editFloor, editSite, loadSite, nameFor, site } from "../site.js";

const MAX_MEGABYTES = 10;
const GUESSED_WIDTH = 30; // metres, until the scale is set
const IMAGES = "image/png,image/jpeg,image/webp";

export function planStep(desk) {
  const { map } = desk;

  async function upload(file) {
    if (file.size > MAX_MEGABYTES * 2 ** 20)
      throw new Refusal(`a plan may have at most ${MAX_MEGABYTES} MB; save it smaller`);
    const { width } = await createImageBitmap(file).catch(() => {
      throw new Refusal("a plan must be a PNG, JPEG or WebP image of at most 50 million pixels");
    });
    const { floor } = map;
    const box = floor.schematic ? null : floor.box;
    const [x, y] = floor.plan?.origin ?? (box ? [box.left, box.bottom] : [0, 0]);
    const metres = floor.image ? floor.plan.scale * floor.image.width : box?.width || GUESSED_WIDTH;
    const query = {
      floor: nameFor(floor),
      scale: metres / width,
      x,
      y,
      rotation: floor.plan?.rotation,
    };
    await call("PUT", "site/plan", { query, file });
    await loadSite();
    map.fit();
    if (!floor.plan) startScale();
  }

  /** Drawings go with the plan, until a survey has fixed the floor's coordinates. */
  async function place(changes) {
    const surveyed =
      map.floor.surveyed?.rings.length || desk.visitsHere().some(({ x }) => x != null);
    await editFloor(map.floor, (floor) => {
      const before = planMatrix(floor.plan);
      Object.assign(floor.plan, changes);
      if (!surveyed) moveDrawings(floor, planMatrix(floor.plan).multiply(before.inverse()));
    });
    map.fit();
  }

  function startScale() {
    const onDone = async ([from, to]) => {
      const input = field("Distance in metres", {
        name: "metres",
        type: "number",
        min: 0.01,
        step: "any",
        required: true,
      });
      const answer = await ask("How far apart are these two points?", "Set scale", input);
      if (!answer) return;
      await place({ scale: (map.floor.plan.scale * answer.metres) / distance(from, to) });
      toast("The scale is set");
    };
    const hints = [
      "To set the scale, tap one end of a distance that you know",
      "Now tap the other end",
    ];
    desk.startTool({ hints, taps: 2, onDone });
  }

  function startOrigin() {
    const onDone = ([[x, y]]) =>
      place({ origin: [map.floor.plan.origin[0] - x, map.floor.plan.origin[1] - y] });
    desk.startTool({ hints: ["Tap the point that is to be 0, 0"], taps: 1, onDone });
  }

  async function addFloor() {
    const answer = await ask(
      "Add a floor",
      "Add",
      field("Name, as surveys spell it", {
        name: "name",
        required: true,
        maxlength: 64,
        placeholder: "2",
      }),
    );
    if (!answer) return;
    await editSite(({ floors }) => floors.push({ name: answer.name }));
    map.showFloor(site.description.floors.at(-1).name);
  }

  async function removeFloor() {
    const { name } = map.floor;
    if (
      await confirmed(
        `Remove ${floorLabel(name)}?`,
        "Remove",
        "Its plan, rooms, zones, walls and transmitters' positions are deleted. Its survey is kept.",
      )
    ) {
      await editSite(
        (description) =>
          (description.floors = description.floors.filter((floor) => floor.name !== name)),
      );
    }
  }

  async function removePlan() {
    if (await confirmed("Remove this plan?", "Remove", "Rooms, zones and the survey are kept.")) {
      await editFloor(map.floor, (floor) => (floor.plan = null));
    }
  }

  function placement({ plan, image }) {
    const number = (label, name, value, more) =>
      field(label, {
        name,
        type: "number",
        step: "any",
        required: true,
        value: +value.toFixed(3),
        ...more,
      });
    const save = ({ width, rotation, x, y }) =>
      place({ scale: width / image.width, rotation: +rotation, origin: [+x, +y] });
    return section(
      "Scale and position",
      h(
        ".row",
        button("Set scale", startScale, { glyph: "ruler", class: "primary grow" }),
        button("Set origin", startOrigin, { glyph: "pin", class: "grow" }),
      ),
      form(
        save,
        h(
          ".row",
          number("Width in metres", "width", plan.scale * image.width, { min: 0.01 }),
          number("Turned anticlockwise, °", "rotation", plan.rotation),
        ),
        h(
          ".row",
          number("Bottom left x", "x", plan.origin[0]),
          number("Bottom left y", "y", plan.origin[1]),
        ),
        h("button.button", "Apply"),
      ),
      h(
        "small",
        "Set these before you survey. Afterwards they move only the picture, to line it up with the survey.",
      ),
    );
  }

  return {
    done: () => site.floors.some((floor) => floor.plan),
    draw(painter) {
      painter.shape(map.floor.plan ? (map.floor.surveyed?.rings ?? []) : [], {
        stroke: "good",
        width: 1.5,
        dash: [4, 4],
      });
    },
    panel() {
      const { floor } = map;
      return [
        section(
          floor.name == null ? "Floor plan" : `Plan of ${floorLabel(floor.name)}`,
          !floor.plan &&
            h(
              "p.muted",
              `Upload a PNG, JPEG or WebP picture of the floor, of up to ${MAX_MEGABYTES} MB. With no plan you can still survey by room name.`,
            ),
          h(
            ".row",
            fileButton(floor.plan ? "Replace plan" : "Upload a plan", IMAGES, upload, {
              class: floor.plan ? "grow" : "primary grow",
            }),
            floor.plan && iconButton("trash", "Remove plan", removePlan),
          ),
        ),
        floor.image && placement(floor),
        section(
          "Floors",
          h(
            "p.muted",
            "Give every floor the same origin, such as a stairwell, so that they line up.",
          ),
          h(
            ".row",
            button("Add a floor", addFloor, { glyph: "plus" }),
            floor.described && button("Remove this floor", removeFloor),
          ),
        ),
      ];
    },
  };
}

function moveDrawings({ rooms, zones, walls, walkable, transmitters = [] }, matrix) {
  const move = (points) =>
    points.map((point) => transform(matrix, point).map((metres) => +metres.toFixed(3)));
  for (const polygon of [...[...rooms, ...zones].map((area) => area.geometry), ...walkable]) {
    polygon.coordinates = polygon.coordinates.map(move);
  }
  for (const wall of walls) wall.coordinates = move(wall.coordinates);
  for (const each of transmitters) [[each.x, each.y]] = move([[each.x, each.y]]);
}
