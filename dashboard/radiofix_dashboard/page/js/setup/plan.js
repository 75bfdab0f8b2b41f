// @ts-check
// A floor's plan: upload, scale, origin and rotation.

import { call, checkSize, Refusal } from "../api.js";
import { ask, confirmed, toast } from "../dialogs.js";
import { floorLabel, sentence } from "../format.js";
import { distance, planMatrix, transform } from "../map/geometry.js";
import { viewport } from "../map/viewport.js";
import { button, checkbox, fileButton, form, iconButton, numberField, section } from "../parts.js";
import { currentFloor, floorOf, loadSite, nameFor, site } from "../site.js";
import { h, useRef, useState } from "../ui.js";
import { Desk } from "./desk.js";
import { editFloor } from "./edits.js";
import { floorsSection } from "./floors.js";
import { toMillimetre } from "./snap.js";
import { useTool } from "./tool.js";

const MAX_MEGABYTES = 50;
const GUESSED_WIDTH = 30; // metres, until the scale is set
const FILES = "image/png,image/jpeg,image/webp,image/svg+xml,application/pdf,.svg,.pdf";
const SEVERAL_PAGES = 409;

/** @param {{work: Work}} props */
export function PlanStep({ work }) {
  const [floor, tool] = [currentFloor(), useTool()];
  const [uploading, setUploading] = useState(false);
  const isOverRadios = useRef(false); // they, or rooms on Earth, had positions before this picture came
  const stops = work.visits
    .filter((one) => floorOf(one.floor) === floor)
    .flatMap(({ path }) => path);
  const isSurveyed = stops.length > 0 || Boolean(floor.surveyed?.rings.length);

  /** @param {File} file */
  async function upload(file) {
    checkSize(file, MAX_MEGABYTES);
    const warning = `${file.name} takes its place at the same width. The survey and all that is drawn stay where they are. This cannot be undone.`;
    if (floor.plan && !(await confirmed("Replace this plan?", "Replace", warning, () => {})))
      return;
    setUploading(true);
    const sent = await sendPlan(floor, file).finally(() => setUploading(false));
    if (!sent) return;
    await loadSite();
    viewport.fit();
    if (floor.plan) return;
    isOverRadios.current = Boolean(
      floor.described?.transmitters?.length || (site.description.earth && floor.described?.rooms.length),
    );
    startScale();
  }

  /**
   * Drawings go with the plan, until a survey has fixed the floor's coordinates. Then it asks.
   * @param {(plan: Plan) => Partial<Plan>} change
   */
  async function place(change) {
    /** @param {boolean} withDrawings */
    const save = (withDrawings) =>
      editFloor(floorOf(nameFor(floor)) ?? floor, (own) => {
        if (!own.plan) throw new Refusal("someone else has removed this plan");
        const before = planMatrix(own.plan);
        Object.assign(own.plan, change(own.plan));
        if (withDrawings) moveDrawings(own, planMatrix(own.plan).multiply(before.inverse()));
      }).then(() => viewport.fit());
    if (!isSurveyed) return save(!isOverRadios.current).then(() => true);
    const warning = [
      h(
        "p.muted",
        "This floor is surveyed, and its survey stays where it is. Go on only to line the picture up with it.",
      ),
      checkbox("Move what is drawn with the picture", { name: "drawings" }),
    ];
    return ask("Move the plan under the survey?", "Move it", warning, ({ drawings }) =>
      save(Boolean(drawings)),
    );
  }

  function startScale() {
    const hints = [
      "To set the scale, tap one end of a distance that you know",
      "Now tap the other end",
    ];
    /** @param {Point[]} ends */
    async function onDone([from, to]) {
      let factor = 0;
      const input = numberField("Distance in metres", "metres", "", { min: 0.01 });
      await ask("How far apart are these two points?", "Set scale", input, ({ metres }) => {
        factor = +metres / distance(from, to);
      });
      if (factor && (await place((plan) => about(plan, factor, 0)))) toast("The scale is set");
    }
    tool.start({ hints, taps: 2, onDone });
  }

  function startOrigin() {
    /** @param {Point[]} points */
    const onDone = ([[x, y]]) =>
      place(({ origin }) => ({ origin: [origin[0] - x, origin[1] - y] }));
    tool.start({ hints: ["Tap the point that is to be 0, 0"], taps: 1, onDone });
  }

  const removePlan = () =>
    confirmed(
      "Remove this plan?",
      "Remove",
      "Rooms, zones and the survey are kept. This cannot be undone.",
      () => editFloor(floor, (own) => Object.assign(own, { plan: null })),
    );

  /** @param {Plan} plan @param {HTMLImageElement} image */
  function placement(plan, image) {
    const [width, rotation, x, y] = toMillimetre([
      plan.scale * image.width,
      plan.rotation,
      ...plan.origin,
    ]);
    /** @param {Fields} typed */
    const apply = (typed) =>
      place((own) => ({
        ...about(own, +typed.width / width, +typed.rotation - rotation),
        ...((+typed.x !== x || +typed.y !== y) && { origin: [+typed.x, +typed.y] }),
      }));
    return section(
      "Scale and position",
      h(
        ".row",
        button("Set scale", startScale, { glyph: "ruler", class: "primary grow" }),
        button("Set origin", startOrigin, { glyph: "pin", class: "grow" }),
      ),
      form(
        apply,
        h(
          ".row",
          numberField("Width in metres", "width", width, { min: 0.01 }),
          numberField("Turned anticlockwise, °", "rotation", rotation),
        ),
        h(".row", numberField("Bottom left x", "x", x), numberField("Bottom left y", "y", y)),
        h("button.button", "Apply"),
      ),
      h(
        "small",
        "The red axes show the origin, which stays put when the scale changes. Set both before you survey.",
      ),
    );
  }

  /** @type {MapView} */
  const map = {
    draw(painter) {
      if (!floor.plan) return;
      painter.shape(floor.surveyed?.rings ?? [], { stroke: "good", width: 1.5, dash: [4, 4] });
      painter.circles(stops, 2, { fill: "good" });
    },
  };
  return h(
    Desk,
    {
      work,
      map,
      tool,
      onFile: upload,
      toolbar: uploading && h("p.grow", { role: "status" }, "Reading the plan…"),
    },
    section(
      floor.name == null ? "Floor plan" : `Plan of ${floorLabel(floor.name)}`,
      !floor.plan &&
        h(
          "p.muted",
          "Upload or drop a PDF, SVG, PNG, JPEG or WebP of the floor. With no plan you can still survey by room name.",
        ),
      h(
        ".row",
        fileButton(floor.plan ? "Replace plan" : "Upload a plan", FILES, upload, {
          class: floor.plan ? "grow" : "primary grow",
          disabled: uploading,
        }),
        floor.plan && iconButton("trash", "Remove plan", removePlan),
      ),
    ),
    floor.plan && floor.image && placement(floor.plan, floor.image),
    floorsSection(work),
  );
}

/**
 * It takes the place of the old plan, or else covers what is there. False if it was called off.
 * @param {Floor} floor @param {File} file
 */
async function sendPlan(floor, file) {
  const box = floor.schematic ? null : floor.box;
  const [x, y] = floor.plan?.origin ?? (box ? [box.left, box.bottom] : [0, 0]);
  const width =
    floor.plan && floor.image ? floor.plan.scale * floor.image.width : box?.width || GUESSED_WIDTH;
  const query = { floor: nameFor(floor), width, x, y, rotation: floor.plan?.rotation };
  try {
    await call("PUT", "site/plan", { query, file });
    return true;
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== SEVERAL_PAGES) throw error;
    const input = numberField("The page with this floor", "page", 1, { min: 1, step: 1 });
    return ask(sentence(error.message), "Use it", input, ({ page }) =>
      call("PUT", "site/plan", { query: { ...query, page }, file }),
    );
  }
}

/**
 * A plan scaled and turned about the site's origin, which so keeps its place on the picture.
 * @param {Plan} plan @param {number} factor @param {number} degrees
 */
const about = (plan, factor, degrees) => ({
  scale: plan.scale * factor,
  rotation: plan.rotation + degrees,
  origin: transform(new DOMMatrix().rotate(degrees).scale(factor), plan.origin),
});

/** @param {DescribedFloor} floor @param {DOMMatrix} matrix */
function moveDrawings({ rooms, zones, walls, walkable, transmitters = [] }, matrix) {
  /** @param {Point[]} points */
  const move = (points) => points.map((point) => toMillimetre(transform(matrix, point)));
  for (const polygon of [...[...rooms, ...zones].map((area) => area.geometry), ...walkable])
    polygon.coordinates = polygon.coordinates.map(move);
  for (const wall of walls) wall.coordinates = move(wall.coordinates);
  for (const each of transmitters) [[each.x, each.y]] = move([[each.x, each.y]]);
}
