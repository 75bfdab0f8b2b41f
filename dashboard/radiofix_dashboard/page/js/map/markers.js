// @ts-check
// Devices on the map.

import { shortened } from "../format.js";
import { isFree } from "./floor.js";
import { clamp, distance } from "./geometry.js";
import { viewport } from "./viewport.js";

// Square pixels of map that each marker in view needs. With less, only the chosen one has these.
const ROOM_FOR = { radius: 14_000, name: 7_000, dot: 2_000 };
const REACH = 22; // pixels from a marker that still count as a tap on it
const NAME_LENGTHS = [24, 11];
const LABEL = { height: 17, gap: 10, farthest: 64 }; // pixels; the last two from the marker
// Where a label may stand, the nearest first: to which side of its marker, and how far below it.
const STANDS = [0, 1, -1]
  .flatMap((side) => Array.from({ length: 33 }, (_, step) => [side, 4 * step - LABEL.farthest]))
  .filter(([side, down]) => side || Math.abs(down) >= LABEL.gap + LABEL.height / 2)
  .sort((a, b) => Math.hypot(24 * a[0], a[1]) - Math.hypot(24 * b[0], b[1]));

/** @param {Painter} painter @param {Marker[]} markers */
export function drawMarkers(painter, markers) {
  const inView = markers.filter(({ at }) => painter.camera.sees(painter.camera.toScreen(at)));
  const chosen = markers.filter((marker) => marker.chosen);
  const others = inView.filter((marker) => !marker.chosen);
  const room = (painter.camera.width * painter.camera.height) / inView.length;
  /** @param {keyof ROOM_FOR} what */
  const having = (what) => (room > ROOM_FOR[what] ? [...chosen, ...others] : chosen);
  /** @param {Marker} marker */
  const emphasis = (marker) => (chosen.length && !marker.chosen ? 0.35 : 1);
  for (const marker of having("radius")) drawRadius(painter, marker, emphasis(marker));
  for (const marker of having("name")) drawTrail(painter, marker, emphasis(marker));
  for (const marker of others) {
    if (room > ROOM_FOR.dot) drawDot(painter, marker, room > ROOM_FOR.name ? 6.5 : 5);
    else drawSpeck(painter, marker);
  }
  for (const marker of chosen) drawDot(painter, marker, 8.5);
  const taken = having("name").map(({ at }) => {
    const [x, y] = painter.camera.toScreen(at);
    return { x, y, width: 14 * painter.unit, height: 14 * painter.unit };
  });
  taken.push(...viewport.names);
  for (const marker of having("name")) drawName(painter, marker, taken);
}

/**
 * The marker at a tap, if there is one.
 * @template {{at: Point}} T @param {{zoom: number}} camera @param {T[]} markers @param {Point} point
 * @returns {T | undefined}
 */
export function markerAt(camera, markers, point) {
  const near = markers.filter((marker) => distance(marker.at, point) * camera.zoom < REACH);
  return near.sort((a, b) => distance(a.at, point) - distance(b.at, point))[0];
}

/** @param {Painter} painter @param {Marker} marker @param {number} emphasis */
function drawRadius(painter, { at, radius, tone, faint }, emphasis) {
  if (!radius || faint) return;
  const style = { fill: tone, fillAlpha: 0.06 * emphasis, stroke: tone, alpha: 0.4 * emphasis };
  painter.circles([at], radius * painter.camera.zoom, style);
}

/**
 * The trail thins and fades toward its old end, in a few segments.
 * @param {Painter} painter @param {Marker} marker @param {number} emphasis
 */
function drawTrail(painter, { at, trail, tone }, emphasis) {
  const points = [...trail, at];
  const stretch = Math.ceil(points.length / 6);
  painter.context.lineCap = "butt";
  for (let start = 0; start < points.length - 1; start += stretch) {
    const youth = Math.min(1, (start + stretch) / points.length);
    const style = {
      stroke: tone,
      width: 1.25 + 1.75 * youth,
      alpha: (0.08 + 0.55 * youth) * emphasis,
    };
    painter.shape([points.slice(start, start + stretch + 1)], style);
  }
  painter.context.lineCap = "round";
}

/** @param {Painter} painter @param {Marker} marker */
function drawSpeck(painter, { at, faint }) {
  painter.circles([at], 3 * painter.unit, { fill: faint ? "muted" : "accent", alpha: 0.7 });
}

/** @param {Painter} painter @param {Marker} marker @param {number} size */
function drawDot(painter, { at, tone, faint }, size) {
  const style = faint
    ? { fill: "surface", stroke: "muted", width: 2 }
    : { fill: tone, stroke: "surface", width: 2.5 };
  painter.circles([at], size * painter.unit, style);
}

/**
 * As near its dot as it can be without covering another dot or name, a room's included. Failing
 * that it is shortened further, and then left out. A long name keeps both of its ends.
 * @param {Painter} painter @param {Marker} marker @param {Patch[]} taken
 */
function drawName(painter, { name, at, tone, faint, chosen }, taken) {
  const dot = painter.camera.toScreen(at);
  const reach = (LABEL.farthest + 2 * LABEL.height) * painter.unit;
  const near = taken.filter(({ y, height }) => Math.abs(y - dot[1]) < reach + height / 2);
  const fits = chosen && painter.measure(name, 11.5, 600) < 0.9 * painter.camera.width;
  const texts = [...(fits ? [name] : []), ...NAME_LENGTHS.map((most) => shortened(name, most))];
  const labels = [...new Set(texts)].flatMap((text) => labelsAround(painter, dot, text));
  const label = labels.find((one) => isFree(one, near)) ?? (chosen ? labels[0] : undefined);
  if (!label) return;
  const { x, y, width, height, text } = label;
  taken.push(label);
  const end = [clamp(dot[0], x - (width - height) / 2, x + (width - height) / 2), y];
  const leader = [dot, end].map((point) => painter.camera.toWorld(point));
  painter.shape([leader], { stroke: faint ? "muted" : tone });
  painter.context.beginPath();
  painter.context.roundRect(x - width / 2, y - height / 2, width, height, height / 2);
  painter.paint(chosen ? { fill: tone } : { fill: "surface", stroke: "line-strong" });
  painter.write(text, [x, y + 0.5], chosen ? "surface" : faint ? "muted" : "ink");
}

/** @param {Painter} painter @param {Point} dot On the screen. @param {string} text */
function labelsAround(painter, dot, text) {
  const { camera, unit } = painter;
  const [width, height] = [painter.measure(text, 11.5, 600) + 12 * unit, LABEL.height * unit];
  const inView = camera.sees(dot);
  return STANDS.map(([side, down]) => {
    const [x, y] = [dot[0] + side * (width / 2 + LABEL.gap * unit), dot[1] + down * unit];
    return {
      x: inView ? clamp(x, width / 2, camera.width - width / 2) : x,
      y: inView ? clamp(y, height / 2, camera.height - height / 2) : y,
      width,
      height,
      text,
    };
  });
}
