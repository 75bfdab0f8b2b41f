// @ts-check
// Drawing a point to the corners and edges beside it.

import { between, clamp, distance } from "../map/geometry.js";
import { viewport } from "../map/viewport.js";

export const SNAP = 10; // pixels
const ALIGN = 6;

/** How far apart two points look. @param {Point} from @param {Point} to */
export const pixels = (from, to) => distance(from, to) * viewport.camera.zoom;

/** @param {Point} point */
export const toMillimetre = (point) => point.map((metres) => Math.round(metres * 1000) / 1000);

/**
 * The one that is nearest to a point, if it is within so many pixels.
 * @param {Point[]} candidates @param {Point} point @param {number} reach
 */
export function nearest(candidates, point, reach) {
  const near = candidates.filter((one) => pixels(one, point) < reach);
  return near.sort((a, b) => distance(a, point) - distance(b, point)).at(0);
}

/**
 * On each edge of a line, the point that is nearest to another.
 * @param {Point[]} line @param {Point} point
 */
export const feet = (line, [x, y]) =>
  line.slice(1).map(([x2, y2], index) => {
    const [x1, y1] = line[index];
    const along =
      ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2 || 1);
    return between([x1, y1], [x2, y2], clamp(along, 0, 1));
  });

/**
 * To a corner of some lines, or else to an edge, and level or upright with its own neighbours.
 * @param {Point} point @param {Point[][]} lines @param {Point[]} neighbours
 */
export function snapped(point, lines, neighbours) {
  const corner = nearest(lines.flat(), point, SNAP);
  if (corner) return corner;
  const aligned = point.map((value, axis) => {
    const level = neighbours.find(
      (one) => Math.abs(one[axis] - value) * viewport.camera.zoom < ALIGN,
    );
    return level?.[axis] ?? value;
  });
  const edges = lines.flatMap((line) => feet(line, aligned));
  return toMillimetre(nearest(edges, aligned, SNAP) ?? aligned);
}
