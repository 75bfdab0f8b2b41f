// @ts-check
// The floor of the address, with pan, zoom and a floor switch. A view adds what moves on it.

import { floorLabel } from "../format.js";
import { onKey, useKeys, useListener, useUpdate } from "../hooks.js";
import { iconButton, segments } from "../parts.js";
import { route } from "../route.js";
import { currentFloor, floorOf, showFloor, site } from "../site.js";
import { theme } from "../theme.js";
import { h, useLayoutEffect, useRef } from "../ui.js";
import { viewport } from "./viewport.js";

const KEY_PAN = 24; // pixels
const ZOOM_STEP = 1.4;
const SCALE_PIXELS = 90;

/** @param {MapView} view */
export function FloorMap(view) {
  const stage = useRef(/** @type {Element | null} */ (null));
  const floor = currentFloor();
  useLayoutEffect(() => viewport.attach(/** @type {Element} */ (stage.current)), []);
  useLayoutEffect(() => viewport.show(floor, view));
  useListener(theme, "change", () => viewport.refresh());

  const [zoomIn, zoomOut] = [ZOOM_STEP, 1 / ZOOM_STEP].map((by) => () => viewport.zoom(by));
  const [below, above] = [-1, 1].map((by) => () => {
    showFloor(site.floors.at((site.floors.indexOf(floor) + by) % site.floors.length)?.name);
  });
  useKeys({
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: () => viewport.fit(),
    "[": below,
    "]": above,
  });
  const steering = {
    ArrowLeft: () => viewport.pan(KEY_PAN, 0),
    ArrowRight: () => viewport.pan(-KEY_PAN, 0),
    ArrowUp: () => viewport.pan(0, KEY_PAN),
    ArrowDown: () => viewport.pan(0, -KEY_PAN),
    Enter: () => view.tap?.(viewport.camera.centre),
  };

  /** @type {Choice<FloorName>[]} */
  const floors = site.floors.map((one) => [
    one.name,
    [floorLabel(one.name) ?? "Floor", view.badge?.(one)],
  ]);
  const asked = route().query.floor;
  const missing = asked && !floorOf(asked) && `The site has no ${floorLabel(asked)} now`;
  return h(
    ".map",
    { class: view.placing && "placing" },
    floors.length > 1 && h(FloorTabs, { floors, chosen: floor.name }),
    h(
      ".stage",
      { ref: stage },
      h("canvas"),
      h("canvas", {
        tabindex: 0,
        role: "application",
        "aria-label": "Floor map. Arrow keys pan, plus and minus zoom, Enter taps the middle.",
        onkeydown: (event) => onKey(event, steering),
        onfocus: () => viewport.animate(),
        onblur: () => viewport.animate(),
      }),
      h(".map-overlay", view.overlay, missing && h("p.hint.missing", missing)),
    ),
    h(
      ".map-foot",
      h(
        ".legend",
        floor.schematic ? h("span", "Rooms only, not to scale") : h(Scale, {}),
        view.legend,
      ),
      h(
        ".row.zoom.not-on-wall",
        iconButton("minus", "Zoom out", zoomOut),
        iconButton("plus", "Zoom in", zoomIn),
        iconButton("fit", "Show the whole floor", () => viewport.fit()),
      ),
    ),
  );
}

/**
 * The chosen tab is kept in view, also when a wall screen's larger text moves it.
 * @param {{floors: Choice<FloorName>[], chosen: FloorName}} props
 */
function FloorTabs({ floors, chosen }) {
  const strip = useRef(/** @type {Element | null} */ (null));
  useLayoutEffect(() => {
    const element = /** @type {Element} */ (strip.current);
    const sizes = new ResizeObserver(() => {
      const outer = element.getBoundingClientRect();
      const tab = element.querySelector("[aria-pressed=true]")?.getBoundingClientRect() ?? outer;
      if (tab.left < outer.left || tab.right > outer.right)
        element.scrollBy(tab.left - outer.left - Math.max(0, outer.width - tab.width) / 2, 0);
    });
    for (const one of [element, ...element.children]) sizes.observe(one);
    return () => sizes.disconnect();
  }, [chosen]);
  return h(".floors", { ref: strip }, segments("Floor", floors, chosen, showFloor));
}

function Scale() {
  useListener(viewport, "move", useUpdate());
  const length = viewport.camera.roundLength(SCALE_PIXELS);
  const vars = { length: `${length * viewport.camera.zoom}px` };
  return h("span.scale", { vars }, `${+length.toPrecision(1)} m`);
}
