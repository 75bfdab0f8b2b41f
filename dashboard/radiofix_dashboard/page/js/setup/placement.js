// @ts-check
// The error to expect of a floor's radios, and where more would help most.

import { coordinates, metres } from "../format.js";
import { useLoaded } from "../hooks.js";
import { labelled, section, select } from "../parts.js";
import { h, useState } from "../ui.js";
import { drawAreas } from "./areas.js";

/** @type {Choice<number>[]} */
const COUNTS = [0, 1, 2, 3, 4, 5, 10, 20].map((count) => [count, count ? `${count}` : "None"]);

/**
 * @typedef {object} Placement
 * @property {number} size
 * @property {number[][]} cells
 * @property {number} error
 * @property {Point[]} added
 * @property {number} error_after
 * @property {string | null} caveat
 */

/** @param {Floor} floor */
export function usePlacement(floor) {
  const [add, setAdd] = useState(0);
  /** @type {Loaded<Placement>} */
  const { data } = useLoaded(
    floor.described ? "radios/plan" : null,
    { floor: floor.name, add },
    { revisions: ["site"] },
  );
  const placed = floor.described?.transmitters?.length ?? 0;
  const isDrawn = Boolean(floor.described?.rooms.length || floor.described?.walkable.length);
  const isShown = Boolean(data?.cells.length && (placed || add));
  const cells = (isShown && data?.cells) || [];
  const errors = cells.map(([, , error]) => error);
  const [least, most] = [Math.min(...errors), Math.max(...errors)];
  const places = data?.added.map(([x, y]) => coordinates({ x, y })).join("; ");
  return {
    /** @param {Painter} painter */
    draw(painter) {
      const square = { size: data?.size ?? 1, floor: floor.name, room: null };
      const squares = cells.map(([x, y, error]) => ({ ...square, x, y, error }));
      drawAreas(painter, floor, squares, ({ error }) => ({
        tone: "bad",
        strength: (error - least) / (most - least || 1),
      }));
      painter.circles(data?.added ?? [], 9, { stroke: "accent", width: 2.5, dash: [4, 3] });
    },
    legend:
      isShown &&
      h("span", h("span.dot.bad"), `Expected error, from ${metres(least)} to ${metres(most)}`),
    panel:
      floor.described &&
      section(
        "What to expect",
        data && isShown && placed > 0
          ? h("p", "A mean error of about ", h("b", metres(data.error)), isDrawn ? "." : " among the radios.")
          : h("p.muted", "Place some radios to see the error to expect."),
        placed > 0 && data?.caveat && h("p.note.warn", data.caveat),
        !isDrawn && h("small", "Draw the rooms to plan for the whole floor."),
        (isDrawn || Boolean(data?.cells.length)) && labelled("Suggest more", select(COUNTS, add, setAdd)),
        data && places && h("p.note", h("b", metres(data.error_after)), ` with more at ${places}`),
      ),
  };
}
