// Reading a played-back track. A step is [time, x, y, floor, room, radius95].

import { between } from "../map/geometry.js";

/** The index of the last step at or before a time, or -1. */
function indexAt(steps, time) {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle][0] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** Where a device was at a time, and its way there; null if it was away. */
export function placeAt(steps, time, longestStep, trailSeconds) {
  const index = indexAt(steps, time);
  if (index < 0 || time - steps[index][0] > longestStep) return null;
  const [start, x, y, floor, room, radius] = steps[index];
  if (x == null) return { x, y, floor, room, radius, trail: [] };
  const joins = (a, b) =>
    a?.[1] != null && b?.[1] != null && a[3] === b[3] && b[0] - a[0] <= longestStep;
  const next = joins(steps[index], steps[index + 1]) && steps[index + 1];
  const at = next ? between([x, y], next.slice(1, 3), (time - start) / (next[0] - start)) : [x, y];
  let first = index;
  while (joins(steps[first - 1], steps[first]) && time - steps[first][0] < trailSeconds) first--;
  const trail = steps.slice(first, index + 1).map((step) => step.slice(1, 3));
  return { x: at[0], y: at[1], floor, room, radius, trail };
}

/** A track cut where it changes in `same` or has a gap. */
export function stretches(steps, longestStep, same) {
  const found = [];
  steps.forEach((step, index) => {
    const before = steps[index - 1];
    if (before && same(before, step) && step[0] - before[0] <= longestStep) found.at(-1).push(step);
    else found.push([step]);
  });
  return found;
}
