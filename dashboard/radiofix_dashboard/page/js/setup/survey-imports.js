// @ts-check
// The survey files that were imported, and a sketch of a file's floor that the site has no map of.

import { call } from "../api.js";
import { confirmed, toast } from "../dialogs.js";
import { count, floorLabel, joined, metres, moment } from "../format.js";
import { useLoaded } from "../hooks.js";
import { boxOf } from "../map/geometry.js";
import { iconButton, lines, paged } from "../parts.js";
import { h } from "../ui.js";

const [WIDTH, TALLEST, MARGIN] = [320, 160, 8]; // of a sketch

/** @typedef {{id: string, name: string, t: number | null, scans: number, floors: string[]}} Import */

/** @param {{work: Work}} props */
export function Imports({ work }) {
  /** @type {Loaded<Import[]>} */
  const { data: imports = [], reload } = useLoaded("survey/file", {}, { revisions: ["survey"] });

  /** @param {Import} one */
  const remove = ({ id, name, scans }) =>
    confirmed(
      `Remove ${name}?`,
      "Remove",
      `This deletes the ${count(scans, "scan")} that it added. The model stays until the next fit.`,
      async () => {
        await call("DELETE", `survey/file/${id}`);
        toast(`Removed the scans of ${name}`);
        await Promise.all([reload(), work.reload()]);
      },
    );

  /** @param {Import} one */
  function row(one) {
    const { id, name, t, scans, floors } = one;
    const where = floors.length > 1 ? count(floors.length, "floor") : floorLabel(floors[0]);
    return h(
      "li.item",
      { key: id },
      lines(name, joined(count(scans, "scan"), where, t != null && moment(t))),
      iconButton("trash", `Remove the import ${name}`, () => remove(one)),
    );
  }
  return paged("ul.boxed", imports.toReversed(), row, { step: 5, label: "Imports" });
}

/** @param {string} floor @param {Point[]} points */
export function sketch(floor, points) {
  const title = `${floorLabel(floor)} is new to the site`;
  const box = boxOf(points);
  if (!box) return h("small", `${title}.`);
  const { left, top, width: wide, height: tall } = box;
  const zoom = Math.min(WIDTH / (wide || 1), TALLEST / (tall || 1));
  const indent = (WIDTH - wide * zoom) / 2;
  const dots = points.map(([x, y]) => `M${indent + (x - left) * zoom} ${(top - y) * zoom}h0`);
  const picture = {
    viewBox: `${-MARGIN} ${-MARGIN} ${WIDTH + 2 * MARGIN} ${tall * zoom + 2 * MARGIN}`,
    role: "img",
    "aria-label": `The file's places on ${floorLabel(floor)}`,
  };
  const look = {
    stroke: "var(--accent)",
    "stroke-width": points.length > 500 ? 3 : 6,
    "stroke-linecap": "round",
  };
  return [
    h("small", `${title}: ${count(points.length, "place")} over ${metres(wide)} by ${metres(tall)}.`),
    h("svg.boxed", picture, h("path", { d: dots.join(""), ...look })),
  ];
}
