// @ts-check
// Devices on the map.

import { shortened } from "../format.js";
import { clamp, distance } from "./geometry.js";

// Square pixels of map that each marker in view needs. With less, only the chosen one has these.
const ROOM_FOR = { radius: 14_000, name: 7_000, dot: 2_000 };
const REACH = 22; // pixels from a marker that still count as a tap on it
const LONGEST_NAME = 24;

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
 * Above the dot, or else below it, or else left out. A long name keeps both of its ends.
 * @param {Painter} painter @param {Marker} marker
 * @param {{x: number, y: number, width: number, height: number}[]} taken
 */
function drawName(painter, { name, at, tone, faint, chosen }, taken) {
  const fits = chosen && painter.measure(name, 11.5, 600) < 0.9 * painter.camera.width;
  const text = fits ? name : shortened(name, LONGEST_NAME);
  const [width, height] = [painter.measure(text, 11.5, 600) + 14 * painter.unit, 20 * painter.unit];
  const [across, dot] = painter.camera.toScreen(at);
  const inView = painter.camera.sees([across, dot]);
  const x = inView ? clamp(across, width / 2, painter.camera.width - width / 2) : across;
  /** @param {number} y */
  const isFree = (y) =>
    taken.every(
      (other) =>
        Math.abs(other.x - x) > (other.width + width) / 2 ||
        Math.abs(other.y - y) > (other.height + height) / 2,
    );
  const [above, below] = [dot - 22 * painter.unit, dot + 22 * painter.unit];
  const y = [above, below].find(isFree) ?? (chosen ? above : undefined);
  if (y === undefined) return;
  taken.push({ x, y, width, height });
  painter.context.beginPath();
  painter.context.roundRect(x - width / 2, y - height / 2, width, height, height / 2);
  painter.paint(chosen ? { fill: tone } : { fill: "surface", stroke: "line-strong" });
  painter.write(text, [x, y + 0.5], chosen ? "surface" : faint ? "muted" : "ink");
}
