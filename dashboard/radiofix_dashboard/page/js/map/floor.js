// The part of the map that stands still: the grid, the plan, rooms, zones and walls.

import { isDark } from "../theme.js";
import { planCorners } from "./geometry.js";

const GRID_PIXELS = 64;

/** `shade(area)` is how strongly to tint a room or zone, from 0 to 1. */
export function drawFloor(pen, floor, shade) {
  if (!floor.schematic) drawGrid(pen);
  if (floor.image) drawPlan(pen, floor);
  else pen.shape(floor.ground, { fill: "map-floor", stroke: "map-edge", width: 1.5 });
  for (const room of floor.rooms) {
    pen.shape(
      room.rings,
      floor.image ? { stroke: "accent", alpha: 0.55 } : { fill: "map-floor", stroke: "map-edge" },
    );
  }
  for (const area of [...floor.rooms, ...floor.zones]) {
    const tint = shade(area);
    if (tint) pen.shape(area.rings, { fill: "accent", alpha: 0.4 * tint });
  }
  for (const zone of floor.zones) {
    pen.shape(zone.rings, {
      fill: "map-zone",
      fillAlpha: 0.06,
      stroke: "map-zone",
      width: 1.5,
      dash: [6, 5],
    });
  }
  pen.shape(floor.walls, { stroke: "map-wall", width: pen.camera.zoom > 15 ? 2.5 : 1.5 });
  for (const room of floor.rooms)
    drawName(pen, room, floor.image ? "accent" : "muted", floor.schematic);
  for (const zone of floor.zones) drawName(pen, zone, "map-zone", true);
}

function drawGrid(pen) {
  const { camera } = pen;
  const step = camera.roundLength(GRID_PIXELS);
  const [[left, top], [right, bottom]] = [
    camera.toWorld([0, 0]),
    camera.toWorld([camera.width, camera.height]),
  ];
  const lines = [];
  for (let x = Math.ceil(left / step) * step; x < right; x += step)
    lines.push([
      [x, bottom],
      [x, top],
    ]);
  for (let y = Math.ceil(bottom / step) * step; y < top; y += step)
    lines.push([
      [left, y],
      [right, y],
    ]);
  pen.shape(lines, { stroke: "map-grid" });
}

/** Paled, so that devices stand out. In the dark its lightness is turned over and its hues kept. */
function drawPlan(pen, { plan, image }) {
  const corners = planCorners(plan, image);
  const sheet = [[...corners, corners[0]]];
  pen.shape(sheet, { fill: "map-floor" });
  pen.context.save();
  pen.context.imageSmoothingQuality = "high";
  pen.context.filter = isDark() ? "invert(1) hue-rotate(180deg) saturate(0.6)" : "saturate(0.6)";
  pen.context.globalCompositeOperation = isDark() ? "screen" : "multiply";
  pen.context.globalAlpha = 0.75;
  pen.image(image, plan);
  pen.context.restore();
  pen.shape(sheet, { stroke: "line" });
}

function drawName(pen, area, ink, atTop) {
  const { zoom } = pen.camera;
  const [width, height] = [area.span * zoom, area.box.height * zoom];
  const size = [atTop ? 13 : 12.5, 10].find((each) => pen.measure(area.name, each) < width - 6);
  if (!size || height < 16) return;
  const [x, y] = pen.camera.toScreen(area.middle);
  const top = pen.camera.toScreen([area.box.left, area.box.top])[1] + 16 * pen.unit;
  pen.write(area.name, [x, atTop ? Math.min(top, y) : y], ink);
}
