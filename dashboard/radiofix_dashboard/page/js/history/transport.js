// @ts-check
// The clock of a playback, and its controls.

import { clock, day, joined } from "../format.js";
import { useEvery, useUpdate } from "../hooks.js";
import { icon } from "../icons.js";
import { viewport } from "../map/viewport.js";
import { select } from "../parts.js";
import { h } from "../ui.js";

/** @type {Choice<number>[]} */
const SPEEDS = [1, 4, 15, 60, 600].map((speed) => [speed, `${speed}×`]);
const DRAW_SECONDS = 0.1;
const BARE = { named: false };

/** @typedef {{from: number, to: number, tone: string, label: string}} Band */

export class PlaybackClock {
  speed = 4;
  /** @type {number | null} When the time last moved, while it plays. */
  #playedAt = null;

  /** @param {number} start @param {number} end */
  constructor(start, end) {
    this.start = start;
    this.end = end;
    this.time = end;
  }

  get playing() {
    return this.#playedAt !== null;
  }

  /** Move the time on, if it is playing. */
  tick() {
    if (this.#playedAt === null) return;
    const now = performance.now();
    this.time = Math.min(this.end, this.time + ((now - this.#playedAt) / 1000) * this.speed);
    this.#playedAt = this.time < this.end ? now : null;
  }

  toggle() {
    this.#playedAt = this.playing ? null : performance.now();
    if (this.playing && this.time >= this.end) this.time = this.start;
  }
}

/**
 * `stays` are shown along the slider.
 * @param {{timer: PlaybackClock, stays: Child}} props
 */
export function Transport({ timer, stays }) {
  const update = useUpdate();
  const { start, end, time, playing } = timer;
  useEvery(playing ? DRAW_SECONDS : null, update);
  /** @param {Partial<PlaybackClock>} changes */
  function change(changes) {
    Object.assign(timer, changes);
    viewport.animate();
    update();
  }
  function toggle() {
    timer.toggle();
    change({});
  }
  const label = playing ? "Pause" : "Play";
  const ends = [start, end].map((at) =>
    h("span", joined(day(start, BARE) !== day(end, BARE) && day(at, BARE), clock(at, BARE))),
  );
  return h(
    ".transport",
    h(
      ".row",
      h(
        "button.button.primary.play",
        { "aria-label": label, onclick: toggle },
        icon(label.toLowerCase()),
      ),
      h(".moment", h("b", clock(time, BARE)), h("small", day(time))),
    ),
    h(
      ".timeline",
      h("input", {
        type: "range",
        min: 0,
        max: Math.ceil(end - start),
        value: Math.ceil(time - start),
        "aria-label": "Time",
        "aria-valuetext": clock(time),
        oninput: (event) =>
          change({ time: Math.min(end, start + event.currentTarget.valueAsNumber) }),
      }),
      stays,
      h("small.ends", ends),
    ),
    select(SPEEDS, timer.speed, (speed) => change({ speed }), { "aria-label": "Speed" }),
  );
}

/** @param {Band[]} bands @param {PlaybackClock} timer */
export function stayBands(bands, { start, end }) {
  /** @param {number} time */
  const share = (time) => (time - start) / (end - start || 1);
  const drawn = bands.map(({ from, to, tone, label }) =>
    h("div", { title: label, vars: { from: share(from), to: share(to), tone } }),
  );
  return bands.length > 0 && h(".stays", drawn);
}
