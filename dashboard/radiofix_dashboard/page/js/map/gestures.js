// @ts-check
// Dragging, pinching, the wheel and taps, in screen points.

import { between, distance } from "./geometry.js";

const TAP_SLOP = 6; // pixels that a finger may slip
const WHEEL_ZOOM = 0.0018; // per pixel of scrolling

/**
 * @typedef {object} Gestures
 * @property {(right: number, down: number) => void} pan
 * @property {(factor: number, anchor: Point) => void} zoom
 * @property {(point: Point) => void} tap
 * @property {(point: Point | null) => void} hover
 * @property {(point: Point) => Drag | null} grab What a drag from here moves, if not the map.
 */

/** @param {HTMLElement} element @param {Gestures} gestures */
export function listenForGestures(element, { pan, zoom, tap, hover, grab }) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** @param {MouseEvent} event */
  const at = (event) => [event.offsetX, event.offsetY];
  /** @type {Point | null} While the gesture may still be a tap. */
  let start = null;
  /** @type {Drag | null} */
  let drag = null;

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, at(event));
    start = pointers.size === 1 ? at(event) : null;
    drag?.cancel();
    drag = null;
  });

  element.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), at(event)];
    if (!before) return hover(now);
    if (start && distance(start, now) < TAP_SLOP) return;
    if (start) [drag, start] = [grab(start), null];
    if (drag) return drag.move(now);
    pan((now[0] - before[0]) / pointers.size, (now[1] - before[1]) / pointers.size);
    const other = [...pointers.values()].find((point) => point !== before);
    if (other)
      zoom(distance(now, other) / Math.max(distance(before, other), 1), between(now, other, 0.5));
    pointers.set(event.pointerId, now);
  });

  /** @param {PointerEvent} event */
  function end(event) {
    pointers.delete(event.pointerId);
    drag?.[event.type === "pointerup" ? "drop" : "cancel"]();
    drag = null;
  }
  element.addEventListener("pointerup", end);
  element.addEventListener("pointercancel", end);

  // On the click, and not on release: a dialog opened sooner would get a finger's click itself.
  element.addEventListener("click", () => {
    if (start) tap(start);
    start = null;
  });

  element.addEventListener("pointerleave", () => hover(null));

  /** @param {WheelEvent} event */
  const onWheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * WHEEL_ZOOM), at(event));
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}
