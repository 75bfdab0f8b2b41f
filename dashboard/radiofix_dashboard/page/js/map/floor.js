// @ts-check
// The static layer of the map: the grid, the plan, rooms, zones and walls.

import { shortened } from "../format.js";
import { isDark } from "../theme.js";
import { contains, planCorners } from "./geometry.js";

const GRID_PIXELS = 64;
const FEWEST_LETTERS = 4;

/**
 * `shade` is how strongly to tint a room or zone, from 0 to 1. It returns where it wrote names.
 * @param {Painter} painter @param {Floor} floor @param {(area: Area) => number} shade
 */
export function drawFloor(painter, floor, shade) {
  if (!floor.schematic) drawGrid(painter);
  if (floor.plan && floor.image) drawPlan(painter, floor.plan, floor.image);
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
  /** @type {Patch[]} */
  const names = [];
  for (const room of floor.rooms) drawName(painter, room, floor.image ? "accent" : "muted", names);
  for (const zone of floor.zones) drawName(painter, zone, "map-zone", names);
  return names;
}

/** @param {Patch} patch @param {Patch[]} taken */
export const isFree = ({ x, y, width, height }, taken) =>
  taken.every(
    (other) =>
      Math.abs(other.x - x) >= (other.width + width) / 2 ||
      Math.abs(other.y - y) >= (other.height + height) / 2,
  );

/** @param {Painter} painter */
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

/**
 * Paled, so that devices stand out. The dark theme inverts its lightness and keeps its hues.
 * @param {Painter} painter @param {Plan} plan @param {HTMLImageElement} image
 */
function drawPlan(painter, plan, image) {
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

/**
 * At the top of its area, since devices known only by their room are shown in the middle. If
 * another name is there it goes at the bottom, or in the middle, or is left out.
 * @param {Painter} painter @param {Area} area @param {string} ink @param {Patch[]} taken
 */
function drawName(painter, area, ink, taken) {
  const { camera } = painter;
  const [width, height] = [area.span * camera.zoom - 6, area.box.height * camera.zoom];
  if (height < 16 || width < 20) return;
  const size = painter.measure(area.name, 12.5) < width ? 12.5 : 10;
  const lineHeight = 1.25 * size * painter.unit;
  const letters = Math.floor((area.name.length * width) / painter.measure(area.name, size));
  const fit = Math.floor(height / lineHeight);
  const lines = fitted(area.name, letters, Math.max(Math.min(fit, 2), Math.floor(fit / 2)));
  if (!lines.length) return;
  const [x, middle] = camera.toScreen(area.middle);
  const text = {
    x,
    width: Math.max(...lines.map((line) => painter.measure(line, size))),
    height: lines.length * lineHeight,
  };
  const half = Math.min(width, text.width) / 2;
  const inset = Math.min(height / 2, text.height / 2 + Math.min(4, height / 30));
  const top = camera.toScreen([area.box.left, area.box.top])[1];
  /** @param {number} y */
  const isInside = (y) =>
    [-half, half].every((side) => contains(area.rings, camera.toWorld([x + side, y])));
  const y = [...[top + inset, top + height - inset].filter(isInside), middle].find((y) =>
    isFree({ ...text, y }, taken),
  );
  if (y === undefined) return;
  if (camera.sees([x, y])) taken.push({ ...text, y });
  for (const [index, line] of lines.entries())
    painter.write(line, [x, y + (index - (lines.length - 1) / 2) * lineHeight], ink);
}

/**
 * A name in lines of about so many letters: wrapped at its spaces, or else shortened.
 * @param {string} name @param {number} letters @param {number} most
 */
function fitted(name, letters, most) {
  if (name.length <= letters) return [name];
  if (letters < FEWEST_LETTERS) return [];
  const lines = [""];
  for (const word of name.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`.trim();
    if (longer.length <= letters || longer === word || lines.length >= most)
      lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines.map((line) => shortened(line, letters));
}
