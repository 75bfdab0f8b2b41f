// @ts-check
// The page's one map: two canvases and a camera, which outlives a change of step.

import { Camera } from "./camera.js";
import { drawFloor } from "./floor.js";
import { boxOf } from "./geometry.js";
import { listenForGestures } from "./gestures.js";
import { CanvasPainter } from "./painter.js";

const FRAME_MILLISECONDS = 30; // smooth enough, at half the cost for a page left open all day
const BLANK_BOX = { left: 0, bottom: 0, width: 30, height: 20 };
const EDGE = 36; // pixels from the edge at which the map follows a device

/** Dispatches "move" when its camera may have. */
class Viewport extends EventTarget {
  camera = new Camera();
  /** @type {Point | null} Where the mouse is, in metres, or the middle when the keyboard steers. */
  pointer = null;
  /** @type {Patch[]} Where the names of rooms and zones are. */
  names = [];
  /** @type {{element: Element, ground: Painter, painter: Painter} | null} */
  #stage = null;
  /** @type {Floor | null} */
  #floor = null;
  /** @type {MapView} */
  #view = {};
  #fitted = true;
  #following = false;
  #groundIsOld = true;
  #queued = false;
  #drawnAt = 0;

  /**
   * Draw on the two canvases in an element, until the function that this returns is called.
   * @param {Element} element
   */
  attach(element) {
    const canvases = [...element.querySelectorAll("canvas")];
    const [ground, painter] = canvases.map((canvas) => new CanvasPainter(canvas, this.camera));
    this.#stage = { element, ground, painter };
    this.camera.frame(element);
    listenForGestures(canvases[1], {
      pan: (right, down) => this.pan(right, down),
      zoom: (factor, anchor) => this.zoom(factor, anchor),
      tap: (point) => this.#view.tap?.(this.camera.toWorld(point)),
      hover: (point) => {
        this.pointer = point && this.camera.toWorld(point);
        this.animate();
      },
      grab: (point) => {
        const drag = this.#view.grab?.(this.camera.toWorld(point));
        return drag ? { ...drag, move: (to) => drag.move(this.camera.toWorld(to)) } : null;
      },
    });
    const sizes = new ResizeObserver(() => this.refresh());
    sizes.observe(element);
    return () => {
      sizes.disconnect();
      if (this.#stage?.element === element) [this.#stage, this.#view] = [null, {}];
    };
  }

  /** @param {Floor} floor @param {MapView} view */
  show(floor, view) {
    const before = this.#floor;
    if (floor.name !== before?.name) this.#fitted ||= floor.schematic || Boolean(before?.schematic);
    this.#groundIsOld ||= floor !== before || view.ground !== this.#view.ground;
    [this.#floor, this.#view] = [floor, view];
    this.animate();
  }

  /** @param {number} right @param {number} down */
  pan(right, down) {
    this.#following = false;
    this.#steer(() => this.camera.pan(right, down));
  }

  /** @param {number} factor @param {Point} [anchor] */
  zoom(factor, anchor) {
    this.#steer(() => this.camera.zoomBy(factor, anchor));
  }

  /** Bring a point into view, if it is not. @param {Point} point */
  reveal(point) {
    this.#following = true;
    this.follow(point);
  }

  /** Keep a moving point in view, unless the map has been dragged away from it. @param {Point} point */
  follow(point) {
    const [x, y] = this.camera.toScreen(point);
    const inside = Math.min(x, y, this.camera.width - x, this.camera.height - y) > EDGE;
    if (inside || this.#fitted) this.#following = true;
    else if (this.#following)
      this.#steer(() => {
        this.camera.centre = point;
      });
  }

  fit() {
    this.#fitted = true;
    this.refresh();
  }

  /** Draw everything again. */
  refresh() {
    this.#groundIsOld = true;
    this.animate();
  }

  /** Draw again only what the view adds. */
  animate() {
    if (this.#queued) return;
    this.#queued = true;
    requestAnimationFrame((time) => {
      this.#queued = false;
      if (!this.#groundIsOld && time - this.#drawnAt < FRAME_MILLISECONDS) return this.animate();
      this.#drawnAt = time;
      if (this.#draw()) this.animate();
    });
  }

  #draw() {
    if (!this.#stage || !this.#floor) return false;
    const { element, ground, painter } = this.#stage;
    if (this.#groundIsOld) {
      this.#groundIsOld = false;
      this.camera.frame(element);
      if (this.#fitted) this.camera.fit(this.#box(this.#floor));
      ground.clear();
      this.names = drawFloor(ground, this.#floor, this.#view.shade ?? (() => 0));
      this.dispatchEvent(new Event("move"));
    }
    painter.clear();
    const byKeyboard = painter.context.canvas.matches(":focus-visible");
    if (byKeyboard) this.pointer = this.camera.centre;
    const moving = this.#view.draw?.(painter);
    if (byKeyboard) painter.circles([this.camera.centre], 7, { stroke: "ink", width: 2 });
    return moving;
  }

  /** @param {Floor} floor */
  #box({ box }) {
    const corners = box
      ? [
          [box.left, box.bottom],
          [box.right, box.top],
        ]
      : [];
    return boxOf([...corners, ...(this.#view.extent ?? [])]) ?? BLANK_BOX;
  }

  /** @param {() => void} move */
  #steer(move) {
    this.#fitted = false;
    move();
    this.refresh();
  }
}

export const viewport = new Viewport();
