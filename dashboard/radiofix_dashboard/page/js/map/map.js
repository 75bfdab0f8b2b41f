// A floor with pan, zoom and a floor switch. A view adds what moves on it.

import { h, onKeys, render } from "../dom.js";
import { floorLabel } from "../format.js";
import { iconButton, segments } from "../parts.js";
import { remember, route } from "../route.js";
import { floorOf, site } from "../site.js";
import { theme } from "../theme.js";
import { Camera } from "./camera.js";
import { drawFloor } from "./floor.js";
import { listenForGestures } from "./gestures.js";
import { CanvasPainter } from "./painter.js";

const FRAME_MILLISECONDS = 30; // smooth enough, at half the cost for a page left open all day
const KEY_PAN = 24; // pixels
const ZOOM_STEP = 1.4;
const SCALE_PIXELS = 110;
const BLANK_BOX = { left: 0, bottom: 0, width: 30, height: 20 };

const DEFAULTS = {
  /** Draws over the floor, and returns true while it is moving. */
  draw: (_pen) => false,
  tap: (_point) => {},
  shade: (_area) => 0,
  /** A box to show where the floor has nothing drawn. */
  extent: () => null,
  badge: (_floor) => null,
  legend: () => null,
  overlay: () => null,
  onFloor: () => {},
};

let lastFloor; // by name; it carries over from view to view

export class FloorMap {
  camera = new Camera();
  /** Where the mouse is, in metres, or the middle when the keyboard steers. */
  pointer = null;
  #view;
  #canvas = h("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "Floor map. Arrow keys pan, plus and minus zoom, Enter taps the middle.",
  });
  #ground = h("canvas");
  #overlay = h(".map-overlay");
  #pens = [this.#ground, this.#canvas].map((canvas) => new CanvasPainter(canvas, this.camera));
  #fitted = true;
  #groundIsOld = true;
  #queued = false;
  #drawnAt = 0;
  #signal;

  constructor(signal, view) {
    [this.#signal, this.#view] = [signal, { ...DEFAULTS, ...view }];
    this.element = h(".map", this.#ground, this.#canvas, this.#overlay);
    lastFloor = route().query.floor ?? lastFloor;
    this.#listen(signal);
  }

  get floor() {
    return floorOf(lastFloor) ?? site.floors[0];
  }

  /** Whether anything has picked a floor yet. */
  get hasChosenFloor() {
    return lastFloor !== undefined;
  }

  showFloor(name) {
    const before = this.floor;
    if (floorOf(name)) lastFloor = name;
    if (this.floor === before) return;
    remember({ floor: name });
    this.#fitted ||= before.schematic || this.floor.schematic;
    this.#view.onFloor();
    this.refresh();
  }

  /** Bring a point into view, if it is not. */
  reveal(point) {
    if (!this.camera.sees(this.camera.toScreen(point)))
      this.#steer(() => (this.camera.centre = point));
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
    if (this.#queued || this.#signal.aborted) return;
    this.#queued = true;
    requestAnimationFrame((time) => {
      this.#queued = false;
      if (!this.#groundIsOld && time - this.#drawnAt < FRAME_MILLISECONDS) return this.animate();
      this.#drawnAt = time;
      if (this.#draw()) this.animate();
    });
  }

  drawControls() {
    const label = (floor) => [floorLabel(floor.name) ?? "Floor", this.#view.badge(floor)];
    const choices = site.floors.map((floor) => [floor.name, label(floor)]);
    const length = this.camera.roundLength(SCALE_PIXELS);
    const scale = h(
      "span.scale",
      { vars: { length: `${length * this.camera.zoom}px` } },
      `${+length.toPrecision(1)} m`,
    );
    render(
      this.#overlay,
      choices.length > 1 &&
        h(
          ".floors",
          { key: "floors" },
          segments("Floor", choices, this.floor.name, (name) => this.showFloor(name)),
        ),
      h(
        ".map-foot",
        { key: "foot" },
        this.floor.schematic ? h("span", "Rooms only, not to scale") : scale,
        this.#view.legend(),
      ),
      h(
        ".zoom.not-on-wall",
        { key: "zoom" },
        iconButton("minus", "Zoom out", () => this.#zoom(1 / ZOOM_STEP)),
        iconButton("plus", "Zoom in", () => this.#zoom(ZOOM_STEP)),
        iconButton("fit", "Show the whole floor", () => this.fit()),
      ),
      this.#view.overlay(),
    );
  }

  #draw() {
    const [ground, painter] = this.#pens;
    if (this.#groundIsOld) {
      this.#groundIsOld = false;
      this.camera.frame(this.element);
      if (this.#fitted) this.camera.fit(this.floor.box ?? this.#view.extent() ?? BLANK_BOX);
      ground.clear();
      drawFloor(ground, this.floor, this.#view.shade);
      this.drawControls();
    }
    painter.clear();
    const byKeyboard = this.#canvas.matches(":focus-visible");
    if (byKeyboard) this.pointer = this.camera.centre;
    const moving = this.#view.draw(painter);
    if (byKeyboard) painter.circles([this.camera.centre], 7, { stroke: "ink", width: 2 });
    return moving;
  }

  #steer(move) {
    this.#fitted = false;
    move();
    this.refresh();
  }

  #zoom(factor, anchor) {
    this.#steer(() => this.camera.zoomBy(factor, anchor));
  }

  #listen(signal) {
    const pan = (right, down) => this.#steer(() => this.camera.pan(right, down));
    const stepFloor = (by) =>
      this.showFloor(
        site.floors.at((site.floors.indexOf(this.floor) + by) % site.floors.length).name,
      );
    listenForGestures(this.#canvas, {
      pan,
      zoom: (factor, anchor) => this.#zoom(factor, anchor),
      tap: (point) => this.#view.tap(this.camera.toWorld(point)),
      hover: (point) => {
        this.pointer = point && this.camera.toWorld(point);
        this.animate();
      },
    });
    onKeys(this.#canvas, signal, {
      ArrowLeft: () => pan(KEY_PAN, 0),
      ArrowRight: () => pan(-KEY_PAN, 0),
      ArrowUp: () => pan(0, KEY_PAN),
      ArrowDown: () => pan(0, -KEY_PAN),
      Enter: () => this.#view.tap(this.camera.centre),
    });
    onKeys(document.body, signal, {
      "+": () => this.#zoom(ZOOM_STEP),
      "=": () => this.#zoom(ZOOM_STEP),
      "-": () => this.#zoom(1 / ZOOM_STEP),
      0: () => this.fit(),
      "[": () => stepFloor(-1),
      "]": () => stepFloor(1),
    });
    for (const change of ["focus", "blur"])
      this.#canvas.addEventListener(change, () => this.animate());
    for (const source of [site, theme])
      source.addEventListener("change", () => this.refresh(), { signal });
    const sizes = new ResizeObserver(() => this.refresh());
    sizes.observe(this.element);
    signal.addEventListener("abort", () => sizes.disconnect());
  }
}
