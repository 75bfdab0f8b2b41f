// @ts-check
// Points tapped on the map for some purpose: a scale, an outline or a wall.

import { toast } from "../dialogs.js";
import { floorLabel } from "../format.js";
import { useKeys } from "../hooks.js";
import { viewport } from "../map/viewport.js";
import { button, iconButton } from "../parts.js";
import { currentFloor, floorOf } from "../site.js";
import { h, useLayoutEffect, useState } from "../ui.js";
import { pixels, SNAP, snapped } from "./snap.js";

/**
 * @typedef {object} Purpose
 * @property {string[]} hints A line for each tap, of which the last repeats.
 * @property {number} [taps] After which it ends. With none, it ends when it is finished.
 * @property {Point[][]} [lines] To snap to.
 * @property {boolean} [closed]
 * @property {(points: Point[]) => unknown} onDone If it gives false or fails, the drawing stays.
 * @typedef {Purpose & {points: Point[], floor: FloorName}} Drawing
 * @typedef {ReturnType<typeof useTool>} Tool
 */

export function useTool() {
  const [drawing, setDrawing] = useState(/** @type {Drawing | null} */ (null));
  const drop = () => setDrawing(null);
  const undoPoint = () => setDrawing((one) => one && { ...one, points: one.points.slice(0, -1) });
  useKeys({ Escape: drop, Backspace: undoPoint });
  useLayoutEffect(() => {
    if (!drawing || currentFloor() === floorOf(drawing.floor)) return;
    if (!floorOf(drawing.floor))
      toast(
        `someone else has removed or renamed ${floorLabel(drawing.floor)}, so nothing was drawn`,
        "bad",
      );
    drop();
  });

  /** @param {Drawing} own */
  async function finish(own) {
    if (own.taps) drop();
    if ((await own.onDone(own.points)) !== false) setDrawing((one) => (one === own ? null : one));
  }

  /** @param {Drawing} own @param {Point} point */
  const next = ({ lines, points }, point) =>
    snapped(point, lines ?? [], lines ? [...points.slice(-1), ...points.slice(0, 1)] : []);

  return {
    /** @param {Purpose} purpose */
    start(purpose) {
      setDrawing({ ...purpose, points: [], floor: currentFloor().name });
      document.querySelector(".map")?.scrollIntoView({ block: "nearest" });
    },
    /** What it adds to the map and its toolbar, while it is in use. */
    active: drawing && {
      undoPoint,
      /** Tapping an end again finishes. @param {Point} point */
      tap(point) {
        const { points, closed, taps } = drawing;
        const ends = [...points.slice(-1), ...points.slice(0, closed ? 1 : 0)];
        if (ends.some((end) => pixels(end, point) < SNAP))
          return points.length > 1 && finish(drawing);
        const longer = { ...drawing, points: [...points, next(drawing, point)] };
        return longer.points.length === taps ? finish(longer) : setDrawing(longer);
      },
      /** @param {Painter} painter */
      draw(painter) {
        const line = [
          ...drawing.points,
          ...(viewport.pointer ? [next(drawing, viewport.pointer)] : []),
        ];
        const fill = Boolean(drawing.closed) && "accent";
        painter.shape([line], { stroke: "accent", width: 2, fill, fillAlpha: 0.12 });
        painter.circles(line, 4.5, { fill: "surface", stroke: "accent", width: 2 });
      },
      toolbar: [
        h(
          "p.grow",
          { role: "status" },
          drawing.hints[Math.min(drawing.points.length, drawing.hints.length - 1)],
        ),
        iconButton("cross", "Stop drawing", drop),
        !drawing.taps && [
          iconButton("undo", "Undo the last point", undoPoint, {
            disabled: !drawing.points.length,
          }),
          button("Finish", () => finish(drawing), {
            class: "primary",
            disabled: drawing.points.length < 2,
          }),
        ],
      ],
    },
  };
}
