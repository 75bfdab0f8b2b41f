// What part of a floor is in view. Screen points are CSS pixels with y down.

import { clamp } from "./geometry.js";

const [MIN_ZOOM, MAX_ZOOM] = [0.02, 600]; // pixels per metre
// Pixels across and down, to draw and tap in: either above and below a floor, or beside it.
const MARGINS = [
  [20, 56],
  [150, 16],
];
const SHORT = 300; // pixels; a map that is no higher has the least of both margins
const LEAST_SPAN = 6; // metres

export class Camera {
  centre = [0, 0];
  zoom = 20;
  width = 1;
  height = 1;
  unit = 1; // at the usual text size; more on a wall screen

  /** Take on the size of the element that it shows in. */
  frame(element) {
    [this.width, this.height] = [element.clientWidth, element.clientHeight];
    this.unit = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
  }

  toScreen([x, y]) {
    return [
      this.width / 2 + (x - this.centre[0]) * this.zoom,
      this.height / 2 - (y - this.centre[1]) * this.zoom,
    ];
  }

  toWorld([x, y]) {
    return [
      this.centre[0] + (x - this.width / 2) / this.zoom,
      this.centre[1] - (y - this.height / 2) / this.zoom,
    ];
  }

  sees([x, y]) {
    return x >= 0 && x <= this.width && y >= 0 && y <= this.height;
  }

  fit(box) {
    this.centre = [box.left + box.width / 2, box.bottom + box.height / 2];
    const margins = this.height > SHORT * this.unit ? MARGINS : [[20, 16]];
    const zooms = margins.map(([side, end]) =>
      Math.min(
        (this.width - 2 * side * this.unit) / Math.max(box.width, LEAST_SPAN),
        (this.height - 2 * end * this.unit) / Math.max(box.height, LEAST_SPAN),
      ),
    );
    this.zoom = clamp(Math.max(...zooms), MIN_ZOOM, MAX_ZOOM);
  }

  pan(right, down) {
    this.centre = [this.centre[0] - right / this.zoom, this.centre[1] + down / this.zoom];
  }

  /** The place under `anchor` stays there. */
  zoomBy(factor, anchor = [this.width / 2, this.height / 2]) {
    const held = this.toWorld(anchor);
    this.zoom = clamp(this.zoom * factor, MIN_ZOOM, MAX_ZOOM);
    const [x, y] = this.toScreen(held);
    this.pan(anchor[0] - x, anchor[1] - y);
  }

  /** A round number of metres that spans at most this many pixels. */
  roundLength(pixels) {
    const most = pixels / this.zoom;
    const power = 10 ** Math.floor(Math.log10(most));
    return power * [5, 2, 1].find((step) => step * power <= most);
  }
}
