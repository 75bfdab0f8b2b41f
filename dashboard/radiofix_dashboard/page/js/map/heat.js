// @ts-check
// Heat maps of weighted points.

import { isDark } from "../theme.js";
import { h } from "../ui.js";
import { boxOf } from "./geometry.js";

const MAX_PIXELS = 320; // along the longer side
const REACH = 3.5; // sigmas
// The hot end stands furthest from the background: deep on light, bright on dark.
const RAMPS = {
  light: [
    [255, 224, 130, 0],
    [255, 205, 90, 120],
    [250, 145, 55, 165],
    [228, 72, 72, 190],
    [165, 28, 100, 210],
  ],
  dark: [
    [90, 50, 200, 0],
    [130, 60, 210, 130],
    [215, 70, 150, 175],
    [250, 140, 70, 205],
    [255, 225, 120, 230],
  ],
};
const ramp = () => RAMPS[isDark() ? "dark" : "light"];

/**
 * Points are [x, y, weight], each spread by `sigma` metres. `gamma` below 1 lifts faint parts.
 * @param {number[][]} points @param {number} sigma @param {number} gamma
 */
export function heatMap(points, sigma, gamma) {
  const box = boxOf(points);
  if (!box) return null;
  const scale = Math.max(sigma / 4, Math.max(box.width, box.height) / MAX_PIXELS);
  const reach = Math.ceil((REACH * sigma) / scale);
  const [width, height] = [box.width, box.height].map(
    (span) => Math.ceil(span / scale) + 2 * reach + 1,
  );
  const bell = Array.from({ length: 2 * reach + 1 }, (_, at) =>
    Math.exp(-0.5 * (((at - reach) * scale) / sigma) ** 2),
  );
  const density = new Float32Array(width * height);
  for (const [x, y, weight] of points) {
    const corner = Math.round((box.top - y) / scale) * width + Math.round((x - box.left) / scale);
    for (let row = 0; row < bell.length; row++) {
      for (let column = 0; column < bell.length; column++) {
        density[corner + row * width + column] += weight * bell[row] * bell[column];
      }
    }
  }
  const origin = [box.left - (reach + 0.5) * scale, box.top + (reach + 0.5 - height) * scale];
  return { image: paint(density, width, height, gamma), origin, scale };
}

/** @param {Float32Array} density @param {number} width @param {number} height @param {number} gamma */
function paint(density, width, height, gamma) {
  const peak = density.reduce((most, value) => Math.max(most, value), Number.MIN_VALUE);
  const colours = ramp();
  const pixels = new ImageData(width, height);
  density.forEach((value, index) => {
    const along = (value / peak) ** gamma * (colours.length - 1);
    const stop = Math.min(Math.floor(along), colours.length - 2);
    pixels.data.set(
      colours[stop].map(
        (low, channel) => low + (colours[stop + 1][channel] - low) * (along - stop),
      ),
      4 * index,
    );
  });
  const image = new OffscreenCanvas(width, height);
  image.getContext("2d")?.putImageData(pixels, 0, 0);
  return image;
}

/** @param {string} low @param {string} high */
export function heatLegend(low, high) {
  const stops = ramp().map(
    ([red, green, blue, alpha]) => `rgb(${red} ${green} ${blue} / ${alpha / 255})`,
  );
  return h(
    "span",
    low,
    h("span.ramp", { vars: { ramp: `linear-gradient(90deg, ${stops})` } }),
    high,
  );
}
