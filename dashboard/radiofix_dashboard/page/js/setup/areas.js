// @ts-check
// Coverage, doubt and weak spots on the map. An area is a square or, with no coordinates, a room.

import { floorOf } from "../site.js";

const LABEL_PIXELS = 26;
const INSET = 0.485; // of a square's side, from its centre; the rest is a gap

/**
 * `look` gives a strength from 0 to 1.
 * @template {Place & {size: number | null}} T
 * @param {Painter} painter @param {Floor} floor @param {T[]} areas
 * @param {(area: T) => {tone: string, strength: number, label?: string | false | null}} look
 */
export function drawAreas(painter, floor, areas, look) {
  for (const area of areas.filter((each) => floorOf(each.floor) === floor)) {
    const { x, y, size } = area;
    const shape =
      x == null || y == null
        ? floor.rooms.find(({ name }) => name === area.room)
        : square(x, y, size ?? 1);
    if (!shape) continue;
    const { tone, strength, label } = look(area);
    painter.shape(shape.rings, { fill: tone, alpha: 0.04 + 0.45 * strength });
    if (label && shape.span * painter.camera.zoom > LABEL_PIXELS) {
      painter.measure(label, 11, 600);
      const [across, down] = painter.camera.toScreen(shape.middle);
      painter.write(label, [across, x == null ? down + 18 : down], "ink");
    }
  }
}

/** @param {number} x @param {number} y @param {number} size */
function square(x, y, size) {
  const half = size * INSET;
  const corners = [
    [x - half, y - half],
    [x + half, y - half],
    [x + half, y + half],
    [x - half, y + half],
  ];
  return { rings: [corners], middle: [x, y], span: size };
}
