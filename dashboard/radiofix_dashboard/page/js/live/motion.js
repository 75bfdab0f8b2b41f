// Markers that glide from one position to the next, and the trails that they leave.

import { between, clamp } from "../map/geometry.js";
import { spots } from "../map/schematic.js";
import { floorOf } from "../site.js";
import { live } from "../stream.js";
import { series } from "../theme.js";

const GLIDE = { least: 250, most: 2000 }; // milliseconds; between these, the device's own interval
const TRAIL = { milliseconds: 30_000, points: 40 };
const OUTSIDE_SECONDS = 60; // that a device is shown after a scan that fits nowhere
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export const isShown = (device) =>
  device.presence !== "away" || (device.outside && live.now() - device.seen < OUTSIDE_SECONDS);

/** The devices of one floor. */
export class Motion {
  #glides = new Map();
  #floor;

  /** Set off toward the latest places, each {device, x, y, floor, room}. */
  aim(floor, places, time) {
    if (floor.name !== this.#floor?.name) this.#glides.clear();
    this.#floor = floor;
    const here = places.filter((place) => floorOf(place.floor) === floor);
    const targets = spots(floor, here);
    for (const name of this.#glides.keys()) if (!targets.has(name)) this.#glides.delete(name);
    for (const [name, to] of targets) {
      const glide = this.#glides.get(name);
      if (!glide) this.#glides.set(name, { from: to, to, start: time, length: 0, trail: [] });
      else if (to[0] !== glide.to[0] || to[1] !== glide.to[1]) redirect(glide, to, time);
    }
  }

  get size() {
    return this.#glides.size;
  }

  position(name, time) {
    return this.#glides.has(name) ? positionAt(this.#glides.get(name), time) : null;
  }

  isMoving(time) {
    return [...this.#glides.values()].some((glide) => time < glide.start + glide.length);
  }

  markers(time, chosen) {
    return Array.from(this.#glides, ([name, glide]) => {
      const device = live.devices.get(name);
      return {
        name,
        at: positionAt(glide, time),
        tone: series(name),
        radius: device.radius95,
        faint: device.presence !== "present" || device.outside,
        chosen: name === chosen,
        get trail() {
          const recent = glide.trail.filter((step) => time - step.time < TRAIL.milliseconds);
          return device.x == null ? [] : recent.map((step) => step.at);
        },
      };
    });
  }
}

function positionAt({ from, to, start, length }, time) {
  return time >= start + length ? to : between(from, to, (time - start) / length);
}

function redirect(glide, to, time) {
  const from = positionAt(glide, time);
  const length = stillness.matches ? 0 : clamp(time - glide.start, GLIDE.least, GLIDE.most);
  if (glide.trail.push({ at: from, time }) > TRAIL.points) glide.trail.shift();
  Object.assign(glide, { from, to, start: time, length });
}
