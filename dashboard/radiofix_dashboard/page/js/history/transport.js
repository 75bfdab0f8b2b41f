// The clock of a playback, and its controls.

import { h, render } from "../dom.js";
import { clock, day } from "../format.js";
import { icon } from "../icons.js";
import { select } from "../parts.js";

const SPEEDS = [1, 4, 15, 60, 600].map((speed) => [speed, `${speed}×`]);

export class Transport {
  element = h(".transport");
  start = 0;
  end = 0;
  time = 0;
  speed = 4;
  #playedAt = null; // when the time last moved, while it plays
  #band = h(".stays");
  #controls;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    this.#controls = { head: h(".row"), slider: h("div"), ends: h("small.ends"), speed: h("div") };
    const { head, slider, ends, speed } = this.#controls;
    this.element.append(head, h(".timeline", slider, this.#band, ends), speed);
  }

  get playing() {
    return this.#playedAt !== null;
  }

  /** `stays` are {from, to, tone, label}, to show along the slider. */
  load(start, end, stays) {
    Object.assign(this, { start, end });
    const share = (time) => (time - start) / (end - start || 1);
    const stay = ({ from, to, tone, label }) =>
      h("div", { title: label, vars: { from: share(from), to: share(to), tone } });
    this.#band.replaceChildren(...stays.map(stay));
    this.#band.hidden = !stays.length;
    this.#playedAt = null;
    this.#seek(end);
  }

  /** Move the time on, if it is playing. */
  tick() {
    if (!this.playing) return;
    const now = performance.now();
    this.time = Math.min(this.end, this.time + ((now - this.#playedAt) / 1000) * this.speed);
    this.#playedAt = this.time < this.end ? now : null;
    this.#draw();
  }

  #toggle() {
    this.#playedAt = this.playing ? null : performance.now();
    this.#seek(this.playing && this.time >= this.end ? this.start : this.time);
  }

  #seek(time) {
    this.time = time;
    this.#draw();
    this.#onChange();
  }

  #draw() {
    const { head, slider, ends, speed } = this.#controls;
    const label = this.playing ? "Pause" : "Play";
    render(
      head,
      h(
        "button.button.primary.play",
        { "aria-label": label, onclick: () => this.#toggle() },
        icon(label.toLowerCase()),
      ),
      h(".moment", h("b", clock(this.time)), h("small", day(this.time))),
    );
    const range = {
      type: "range",
      min: 0,
      max: Math.ceil(this.end - this.start),
      value: Math.ceil(this.time - this.start),
    };
    const oninput = (event) =>
      this.#seek(Math.min(this.end, this.start + event.target.valueAsNumber));
    render(
      slider,
      h("input", { ...range, "aria-label": "Time", "aria-valuetext": clock(this.time), oninput }),
    );
    const end = (time) =>
      h("span", day(this.start) === day(this.end) ? clock(time) : `${day(time)} ${clock(time)}`);
    render(ends, end(this.start), end(this.end));
    render(
      speed,
      select(SPEEDS, this.speed, (chosen) => (this.speed = chosen), { "aria-label": "Speed" }),
    );
  }
}
