// @ts-check
// A simulation's true positions, beside the estimates.

import { metres, sum } from "../format.js";
import { icon } from "../icons.js";
import { distance } from "../map/geometry.js";
import { h } from "../ui.js";

const RECENT = 360; // errors in the running mean: a minute of six devices
const SIZE = 5.5; // pixels
/** @type {number[]} */
const errors = [];

/**
 * How far a device's estimate is from the truth, in metres, where that is known.
 * @param {Device} device
 */
export const errorOf = ({ truth, x, y }) =>
  truth && x != null && y != null ? distance([truth.x, truth.y], [x, y]) : null;

/** @param {Device[]} devices */
export function noteErrors(devices) {
  errors.push(...devices.map(errorOf).filter((error) => error != null));
  errors.splice(0, errors.length - RECENT);
}

/**
 * `motion` glides between true places, in step with the markers' own glide.
 * @param {Painter} painter @param {import("./motion.js").Motion} motion @param {Marker[]} markers
 */
export function drawTruth(painter, motion, markers) {
  const size = (SIZE * painter.unit) / painter.camera.zoom;
  for (const { name, at, tone } of markers) {
    const truth = motion.position(name, performance.now());
    if (!truth) continue;
    const [x, y] = truth;
    painter.shape([[at, truth]], { stroke: tone, alpha: 0.7, dash: [2, 4] });
    const diamond = [
      [x - size, y],
      [x, y + size],
      [x + size, y],
      [x, y - size],
      [x - size, y],
    ];
    painter.shape([diamond], { fill: "surface", stroke: tone, width: 1.75 });
  }
}

export const truthLegend = () =>
  h("span", h("span.dot", { vars: { tone: "var(--muted)" } }), "Estimate", icon("truth"), "Truth");

export function truthNote() {
  const mean = sum(errors) / errors.length;
  const measured = errors.length > 0 && [
    " Estimates have lately been ",
    h("b", metres(mean)),
    " from the truth on average.",
  ];
  return h("p.note.simulated", h("b", "Simulated building."), measured);
}
