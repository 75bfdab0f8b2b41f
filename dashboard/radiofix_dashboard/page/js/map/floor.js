// The static layer of the map: the grid, the plan, rooms, zones and walls.

import { isDark } from "../theme.js";
import { planCorners } from "./geometry.js";

const GRID_PIXELS = 64;

/** `shade(area)` is how strongly to tint a room or zone, from 0 to 1. */
export function drawFloor(painter, floor, shade) {
  if (!floor.schematic) drawGrid(painter);
  if (floor.image) drawPlan(painter, floor);
  else painter.shape(floor.ground, { fill: "map-floor", stroke: "map-edge", width: 1.5 });
  for (const room of floor.rooms) {
    painter.shape(
      room.rings,
      floor.image ? { stroke: "accent", alpha: 0.55 } : { fill: "map-floor", stroke: "map-edge" },
    );
  }
  for (const area of [...floor.rooms, ...floor.zones]) {
    const tint = shade(area);
    if (tint) painter.shape(area.rings, { fill: "accent", alpha: 0.4 * tint });
  }
  for (const zone of floor.zones) {
    painter.shape(zone.rings, {
      fill: "map-zone",
      fillAlpha: 0.06,
      stroke: "map-zone",
      width: 1.5,
      dash: [6, 5],
    });
  }
  painter.shape(floor.walls, { stroke: "map-wall", width: painter.camera.zoom > 15 ? 2.5 : 1.5 });
  for (const room of floor.rooms)
    drawName(painter, room, floor.image ? "accent" : "muted", floor.schematic);
  for (const zone of floor.zones) drawName(painter, zone, "map-zone", true);
}

function drawGrid(painter) {
  const { camera } = painter;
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
  painter.shape(lines, { stroke: "map-grid" });
}

/** Paled, so that devices stand out. The dark theme inverts its lightness and keeps its hues. */
function drawPlan(painter, { plan, image }) {
  const corners = planCorners(plan, image);
  const sheet = [[...corners, corners[0]]];
  painter.shape(sheet, { fill: "map-floor" });
  painter.context.save();
  painter.context.imageSmoothingQuality = "high";
  painter.context.filter = `${isDark() ? "invert(1) hue-rotate(180deg) " : ""}saturate(0.6)`;
  painter.context.globalCompositeOperation = isDark() ? "screen" : "multiply";
  painter.context.globalAlpha = 0.75;
  painter.image(image, plan);
  painter.context.restore();
  painter.shape(sheet, { stroke: "line" });
}

function drawName(painter, area, ink, atTop) {
  const { zoom } = painter.camera;
  const [width, height] = [area.span * zoom, area.box.height * zoom];
  const size = [atTop ? 13 : 12.5, 10].find((each) => painter.measure(area.name, each) < width - 6);
  if (!size || height < 16) return;
  const [x, y] = painter.camera.toScreen(area.middle);
  const top = painter.camera.toScreen([area.box.left, area.box.top])[1] + 16 * painter.unit;
  painter.write(area.name, [x, atTop ? Math.min(top, y) : y], ink);
}
