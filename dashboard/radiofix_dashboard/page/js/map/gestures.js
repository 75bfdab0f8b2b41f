// Dragging, pinching, the wheel and taps, in screen points.

import { between, distance } from "./geometry.js";

const TAP_SLOP = 6; // pixels that a finger may slip
const WHEEL_ZOOM = 0.0018; // per pixel of scrolling

export function listenForGestures(element, { pan, zoom, tap, hover }) {
  const pointers = new Map();
  const at = (event) => [event.offsetX, event.offsetY];
  let start = null; // while the gesture may still be a tap

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, at(event));
    start = pointers.size === 1 ? at(event) : null;
  });

  element.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), at(event)];
    if (!before) return hover(now);
    if (start && distance(start, now) < TAP_SLOP) return;
    start = null;
    pan((now[0] - before[0]) / pointers.size, (now[1] - before[1]) / pointers.size);
    const other = [...pointers.values()].find((point) => point !== before);
    if (other)
      zoom(distance(now, other) / Math.max(distance(before, other), 1), between(now, other, 0.5));
    pointers.set(event.pointerId, now);
  });

  for (const ending of ["pointerup", "pointercancel"]) {
    element.addEventListener(ending, (event) => pointers.delete(event.pointerId));
  }

  // On the click, and not on release: a dialog opened sooner would get a finger's click itself.
  element.addEventListener("click", () => {
    if (start) tap(start);
    start = null;
  });

  element.addEventListener("pointerleave", () => hover(null));

  const onWheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * WHEEL_ZOOM), at(event));
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}
