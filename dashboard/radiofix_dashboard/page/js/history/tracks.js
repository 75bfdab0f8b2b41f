// @ts-check
// Reading a played-back track.

import { between } from "../map/geometry.js";

const LINGER_SECONDS = 2; // after its last scan, so that a single one can be seen

/**
 * The index of the last step at or before a time, or -1.
 * @param {Step[]} steps @param {number} time
 */
function indexAt(steps, time) {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle][0] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {Step} step */
export const pointOf = ([, x, y]) => [x ?? 0, y ?? 0];

/**
 * Whether a line can be drawn from one step to the next.
 * @param {Step | undefined} from @param {Step | undefined} to
 */
export const joins = (from, to) =>
  from?.[1] != null && to?.[1] != null && to[6] && from[3] === to[3];

/**
 * Where a device was at a time, and its way there; null if it was away.
 * @param {Step[]} steps @param {number} time @param {number} trailSeconds
 */
export function placeAt(steps, time, trailSeconds) {
  const index = indexAt(steps, time);
  const [step, next] = [steps[index], steps[index + 1]];
  if (!step || (!next?.[6] && time - step[0] > LINGER_SECONDS)) return null;
  const [start, x, y, floor, room, radius] = step;
  if (x == null) return { x, y, floor, room, radius, trail: [] };
  const share = joins(step, next) ? (time - start) / (next[0] - start) : 0;
  const at = between(pointOf(step), pointOf(next ?? step), share);
  let first = index;
  while (joins(steps[first - 1], steps[first]) && time - steps[first][0] < trailSeconds) first--;
  const trail = steps.slice(first, index + 1).map(pointOf);
  return { x: at[0], y: at[1], floor, room, radius, trail };
}

/**
 * A track, cut wherever two steps are not `together`.
 * @param {Step[]} steps @param {(from: Step, to: Step) => boolean} together
 */
export function stretches(steps, together) {
  /** @type {Step[][]} */
  const found = [];
  for (const [index, step] of steps.entries()) {
    if (index && together(steps[index - 1], step)) found[found.length - 1].push(step);
    else found.push([step]);
  }
  return found;
}
