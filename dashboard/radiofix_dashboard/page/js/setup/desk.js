// @ts-check
// The frame of every step of Set up: the map with its toolbar, beside the step's panel.

import { useKeys } from "../hooks.js";
import { FloorMap } from "../map/map.js";
import { empty, iconButton } from "../parts.js";
import { currentFloor } from "../site.js";
import { h, useLayoutEffect } from "../ui.js";
import { canUndo, forgetUndos, undo } from "./edits.js";
import { progress } from "./jobs.js";

const AXIS_PIXELS = 30;

/**
 * @typedef {object} Step
 * @property {Work} work
 * @property {MapView} [map]
 * @property {import("./tool.js").Tool} [tool]
 * @property {Child} [toolbar] What to do on the map, unless a tool is in use.
 * @property {Job} [shown] A job whose progress the step shows itself.
 * @property {(file: File) => unknown} [onFile] Takes a file that is dropped anywhere.
 * @property {Child} [children]
 */

/** @param {Step} step */
export function Desk({ work, map = {}, tool, toolbar, shown, onFile, children }) {
  const [floor, active] = [currentFloor(), tool?.active];
  useKeys({ "Ctrl+z": active?.undoPoint ?? undo });
  // Undo is for what this step shows, and must not move a plan from under a later survey.
  useLayoutEffect(forgetUndos, [work.visits.length]);
  /** @type {MapView} */
  const view = {
    overlay:
      !floor.box &&
      !active &&
      !map.extent?.length &&
      empty("map", "This floor is blank", "Upload a plan, or draw its rooms on the grid."),
    ...map,
    ...(active && { tap: active.tap, grab: undefined, placing: true }),
    draw(painter) {
      if (!floor.schematic) drawOrigin(painter);
      const moving = map.draw?.(painter);
      active?.draw(painter);
      return moving;
    },
  };
  /** @param {DragEvent} event */
  function ondrop(event) {
    event.preventDefault();
    const file = event.dataTransfer?.files[0];
    if (file) onFile?.(file);
  }
  const guidance = active?.toolbar || toolbar;
  const others = work.jobs.running.filter((job) => job !== shown);
  return h(
    ".view.beside.setup",
    { ondragover: (event) => onFile && event.preventDefault(), ondrop },
    h(
      ".card",
      h(FloorMap, view),
      h(
        ".toolbar",
        { class: guidance && "guiding" },
        guidance || h("p.grow", "Drag to pan. Scroll or pinch to zoom."),
        !active && canUndo() && iconButton("undo", "Undo", undo),
      ),
    ),
    h(
      "section.card",
      { "aria-label": "Set up" },
      work.tabs,
      others.length > 0 &&
        h(
          ".section.stack.jobs",
          others.map((job) => progress(job, true)),
        ),
      h(".scroll", children),
    ),
  );
}

/** @param {Painter} painter */
function drawOrigin(painter) {
  const length = (AXIS_PIXELS * painter.unit) / painter.camera.zoom;
  const [origin, right, up] = [
    [0, 0],
    [length, 0],
    [0, length],
  ];
  painter.shape([[right, origin, up]], { stroke: "bad", width: 2 });
  painter.circles([origin], 4, { fill: "surface", stroke: "bad", width: 2 });
  painter.measure("x", 11, 600);
  for (const [name, [x, y]] of Object.entries({ x: right, y: up }))
    painter.write(name, painter.camera.toScreen([1.25 * x, 1.25 * y]), "bad", "map");
}
