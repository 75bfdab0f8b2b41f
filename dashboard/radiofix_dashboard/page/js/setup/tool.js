// Points tapped on the map for some purpose: a scale, an outline or a wall.

import { distance } from "../map/geometry.js";

const SNAP = 10; // pixels

export class Tool {
  points = [];

  /**
   * `hints` has a line for each tap, of which the last repeats. It ends after `taps` of them, or
   * when finished. `corners` are points to snap to.
   */
  constructor({ hints, taps = Infinity, corners = [], closed = false, onDone }) {
    Object.assign(this, { hints, taps, corners, closed, onDone });
  }

  get hint() {
    return this.hints[Math.min(this.points.length, this.hints.length - 1)];
  }

  /** Add a point, and say whether that was the last. Tapping an end again finishes. */
  add(point, camera) {
    const ends = this.closed ? [this.points[0], this.points.at(-1)] : [this.points.at(-1)];
    if (ends.some((end) => end && distance(end, point) * camera.zoom < SNAP))
      return this.points.length > 1;
    this.points.push(this.#snapped(point, camera));
    return this.points.length === this.taps;
  }

  draw(painter, pointer) {
    const line =
      pointer && this.points.length < this.taps
        ? [...this.points, this.#snapped(pointer, painter.camera)]
        : this.points;
    painter.shape([line], {
      stroke: "accent",
      width: 2,
      fill: this.closed && "accent",
      fillAlpha: 0.12,
    });
    painter.circles(line, 4.5, { fill: "surface", stroke: "accent", width: 2 });
  }

  #snapped(point, camera) {
    const corner = this.corners.find((each) => distance(each, point) * camera.zoom < SNAP);
    return corner ?? point.map((metres) => Math.round(metres * 1000) / 1000);
  }
}
