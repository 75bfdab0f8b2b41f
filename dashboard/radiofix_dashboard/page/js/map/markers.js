// Devices on the map. A marker is {name, at, tone, radius, trail, faint, chosen}.

import { distance } from "./geometry.js";

// Square pixels of map that each marker in view needs. With less, only the chosen one has these.
const ROOM_FOR = { radius: 14_000, name: 7_000, dot: 2_000 };
const REACH = 22; // pixels from a marker that still count as a tap on it
const LONGEST_NAME = 24;

export function drawMarkers(pen, markers) {
  const inView = markers.filter((marker) => pen.camera.sees(pen.camera.toScreen(marker.at)));
  const chosen = markers.filter((marker) => marker.chosen);
  const others = inView.filter((marker) => !marker.chosen);
  const room = (pen.camera.width * pen.camera.height) / inView.length;
  const having = (what) => (room > ROOM_FOR[what] ? [...chosen, ...others] : chosen);
  const emphasis = (marker) => (chosen.length && !marker.chosen ? 0.35 : 1);
  for (const marker of having("radius")) drawRadius(pen, marker, emphasis(marker));
  for (const marker of having("name")) drawTrail(pen, marker, emphasis(marker));
  for (const marker of others) {
    if (room > ROOM_FOR.dot) drawDot(pen, marker, room > ROOM_FOR.name ? 6.5 : 5);
    else drawSpeck(pen, marker);
  }
  for (const marker of chosen) drawDot(pen, marker, 8.5);
  const taken = having("name").map(({ at }) => {
    const [x, y] = pen.camera.toScreen(at);
    return { x, y, width: 14 * pen.unit, height: 14 * pen.unit };
  });
  for (const marker of having("name")) drawName(pen, marker, taken);
}

/** The marker at a tap, if there is one. */
export function markerAt(camera, markers, point) {
  const near = markers.filter((marker) => distance(marker.at, point) * camera.zoom < REACH);
  return near.sort((a, b) => distance(a.at, point) - distance(b.at, point))[0];
}

function drawRadius(pen, { at, radius, tone, faint }, emphasis) {
  if (!radius || faint) return;
  const style = { fill: tone, fillAlpha: 0.06 * emphasis, stroke: tone, alpha: 0.4 * emphasis };
  pen.circles([at], radius * pen.camera.zoom, style);
}

/** It thins and fades toward its old end, in a few stretches. */
function drawTrail(pen, { at, trail, tone }, emphasis) {
  const points = [...trail, at];
  const stretch = Math.ceil(points.length / 6);
  pen.context.lineCap = "butt";
  for (let start = 0; start < points.length - 1; start += stretch) {
    const youth = Math.min(1, (start + stretch) / points.length);
    const style = {
      stroke: tone,
      width: 1.25 + 1.75 * youth,
      alpha: (0.08 + 0.55 * youth) * emphasis,
    };
    pen.shape([points.slice(start, start + stretch + 1)], style);
  }
  pen.context.lineCap = "round";
}

function drawSpeck(pen, { at, faint }) {
  pen.circles([at], 3 * pen.unit, { fill: faint ? "muted" : "accent", alpha: 0.7 });
}

function drawDot(pen, { at, tone, faint }, size) {
  const style = faint
    ? { fill: "surface", stroke: "muted", width: 2 }
    : { fill: tone, stroke: "surface", width: 2.5 };
  pen.circles([at], size * pen.unit, style);
}

/** Above the dot, or else below it, or else left out. */
function drawName(pen, { name, at, tone, faint, chosen }, taken) {
  const text = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
  const [width, height] = [pen.measure(text, 11.5, 600) + 14 * pen.unit, 20 * pen.unit];
  const [x, dot] = pen.camera.toScreen(at);
  const isFree = (y) =>
    taken.every(
      (other) =>
        Math.abs(other.x - x) > (other.width + width) / 2 ||
        Math.abs(other.y - y) > (other.height + height) / 2,
    );
  const [above, below] = [dot - 22 * pen.unit, dot + 22 * pen.unit];
  const y = [above, below].find(isFree) ?? (chosen ? above : undefined);
  if (y === undefined) return;
  taken.push({ x, y, width, height });
  pen.context.beginPath();
  pen.context.roundRect(x - width / 2, y - height / 2, width, height, height / 2);
  pen.paint(chosen ? { fill: tone } : { fill: "surface", stroke: "line-strong" });
  pen.write(text, [x, y + 0.5], chosen ? "surface" : faint ? "muted" : "ink");
}
