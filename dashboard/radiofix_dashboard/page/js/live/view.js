// @ts-check
// Live: the map, the devices, occupancy and events.

import { isEditor } from "../api.js";
import { count } from "../format.js";
import { useEvery, useKeys, useListener, useLoaded, useUpdate } from "../hooks.js";
import { heatLegend } from "../map/heat.js";
import { FloorMap } from "../map/map.js";
import { drawMarkers, markerAt } from "../map/markers.js";
import { viewport } from "../map/viewport.js";
import { card, empty, link } from "../parts.js";
import { href, navigate, route } from "../route.js";
import { currentFloor, floorOf, showFloor, site, zoneNames } from "../site.js";
import { live } from "../stream.js";
import { isDark } from "../theme.js";
import { h, useLayoutEffect, useMemo, useRef } from "../ui.js";
import { differs, timeZone } from "../zoned.js";
import { useIsLow } from "./battery.js";
import { deviceDetail, posterior } from "./detail.js";
import { DeviceList, notFound, totals } from "./devices.js";
import { eventList } from "./events.js";
import { isShown, Motion } from "./motion.js";
import { countOccupancy, occupancyCard, revealTiles, zoneKey } from "./occupancy.js";
import { isOn } from "./search.js";
import { drawTruth, noteErrors, truthLegend, truthNote } from "./truth.js";

const OCCUPIED_SHADE = 0.16;

/** The map moves with each frame, and the panels are drawn once a second. */
export function LiveView() {
  const update = useUpdate();
  const [floor, { device: chosen, place }] = [currentFloor(), route().query];
  const device = chosen == null ? undefined : live.devices.get(chosen);
  const side = useRef(/** @type {Element | null} */ (null));
  const { motion, trueMotion } = useMotion();
  /** @type {Loaded<Groups>} */
  const { data: groups = {} } = useLoaded("groups", {}, { revisions: ["groups", "tags"] });
  const isLow = useIsLow([...live.devices.values()], groups);
  const found = [...floor.rooms, ...floor.zones].find(({ name }) => name === place);
  const isLocated = device?.presence === "present" && live.status === "live";
  const { data: detail } = useLoaded(isLocated ? "device" : null, { name: chosen }, { every: 1 });
  const heat = useMemo(() => detail && posterior(detail, floor), [detail, floor, isDark()]);
  useEvery(1, update);
  useListener(live, "frame", ({ detail: frame }) => frame.whole && update());
  useLayoutEffect(revealTiles, [floor.name]);
  useKeys({ Escape: () => choose(null) });

  /** @param {string | null} name */
  function choose(name) {
    const hadFocus = side.current?.contains(document.activeElement);
    const own = name == null ? undefined : floorOf(live.devices.get(name)?.floor);
    const elsewhere = own && own !== floor && { floor: own.name };
    navigate({ device: name, ...elsewhere }, { push: true });
    queueMicrotask(() => {
      const next = side.current?.querySelector(name ? ".detail button" : ".devices .scroll button");
      if (hadFocus && next instanceof HTMLElement && !document.activeElement?.checkVisibility())
        next.focus({ preventScroll: true });
      const at = name && motion.position(name, performance.now());
      if (at) viewport.reveal(at);
      if (name) document.querySelector(".map")?.scrollIntoView({ block: "nearest" });
    });
  }

  /** @param {ZoneName | null} zone */
  function showZone(zone) {
    const own = zone && site.floors.length > 1 && { floor: floorOf(zone.floor)?.name ?? zone.floor };
    navigate({ ...own, zone: zone?.name, q: null, place: null, from: null, device: null }, { push: true });
    side.current?.scrollIntoView({ block: "nearest" });
  }

  /**
   * The search stays, and goes on meaning the floor that it meant.
   * @param {import("./nearest.js").NearbyPlace} one
   */
  function show({ floor: at, name, x, y }) {
    const own = site.floors.length > 1 && { floor: floorOf(at)?.name ?? at };
    navigate({ ...own, place: name, from: route().query.from ?? floor.name }, { push: true });
    queueMicrotask(() => {
      if (x != null && y != null) viewport.reveal([x, y]);
      document.querySelector(".map")?.scrollIntoView({ block: "nearest" });
    });
  }

  /** @returns {Marker[]} */
  const markers = () => motion.markers(performance.now(), chosen);
  const [devices, occupancy] = [[...live.devices.values()], countOccupancy()];
  const unplaced = devices.filter((one) => isOn(one, floor) && !motion.position(one.device, 0));
  /** @type {MapView} */
  const map = {
    draw(painter) {
      const all = markers();
      if (heat) painter.image(heat.image, heat);
      if (live.simulated) drawTruth(painter, trueMotion, all);
      if (found) painter.shape(found.rings, { fill: "accent", alpha: 0.3 });
      if (found) painter.shape(found.rings, { stroke: "accent", width: 3 });
      drawMarkers(painter, all);
      const followed = all.find((marker) => marker.chosen);
      if (followed) viewport.follow(followed.at);
      return motion.isMoving(performance.now());
    },
    tap: (point) => choose(markerAt(viewport.camera, markers(), point)?.name ?? null),
    shade: ({ name }) => (occupancy.get(zoneKey(floor.name, name))?.count ? OCCUPIED_SHADE : 0),
    extent: floor.box ? [] : markers().map(({ at }) => at),
    ground:
      [...occupancy.values()].map((zone) => +!zone.count).join("") + (floor.box ? "" : motion.size),
    badge: (one) => h("small", devices.filter((each) => isOn(each, one)).length),
    legend: [
      live.simulated && truthLegend(),
      heat && heatLegend("Less likely", "More"),
      unplaced.length > 0 &&
        h("span", `${count(unplaced.length, "device")} in rooms that are not drawn yet`),
    ],
    overlay: !floor.box && !motion.size && nothingToShow(),
  };
  return h(
    ".view.live",
    h(".card.live-map", h(FloorMap, map)),
    h(
      "section.card.live-side",
      { "aria-label": "Devices", ref: side },
      totals(),
      chosen != null && !device && notFound(chosen, groups, choose),
      h(DeviceList, { groups, isLow, choose, show, hidden: Boolean(device) }),
      device && deviceDetail(device, detail, groups, isLow(device.device, device), () => choose(null)),
      live.simulated && truthNote(),
    ),
    occupancyCard(occupancy, showZone),
    card("Activity", eventList(device?.device, choose), {
      tools: differs(live.now()) && h("small", `Times are in ${timeZone()}`),
    }),
  );
}

/** Aims the markers of the current floor, and changes floor when the chosen device does. */
function useMotion() {
  const own = useMemo(() => ({ motion: new Motion(), trueMotion: new Motion() }), []);
  const last = useRef(/** @type {Device | undefined} */ (undefined));

  function aim() {
    const { device: chosen } = route().query;
    const devices = [...live.devices.values()].filter((d) => isShown(d) || d.device === chosen);
    const truths = devices.flatMap(({ device, truth }) => (truth ? [{ device, ...truth }] : []));
    own.motion.aim(currentFloor(), devices, performance.now());
    own.trueMotion.aim(currentFloor(), truths, performance.now());
    viewport.animate();
  }

  function pickFloor() {
    const { device: chosen, floor, zone } = route().query;
    const [before, device] = [last.current, chosen == null ? undefined : live.devices.get(chosen)];
    last.current = device;
    const moved = before?.device === chosen && before?.floor !== device?.floor;
    if (device && (moved || floor == null)) showFloor(device.floor);
    else if (floor == null && zone) {
      const own = site.floors.find((one) => zoneNames(one).includes(zone));
      if (own && site.floors.length > 1) navigate({ floor: own.name, zone });
    } else if (floor == null) {
      const floors = [...Map.groupBy([...live.devices.values()].filter(isShown), (d) => d.floor)];
      if (floors.length) showFloor(floors.sort((a, b) => b[1].length - a[1].length)[0][0]);
    }
  }

  useListener(live, "frame", ({ detail: frame }) => {
    noteErrors(frame.devices);
    pickFloor();
    aim();
  });
  useLayoutEffect(pickFloor, []);
  aim();
  return own;
}

function nothingToShow() {
  return empty(
    "map",
    "Nothing to show here yet",
    "Add a floor plan, and put your receivers or access points on it, or survey it. Devices then appear on this map.",
    isEditor() && link("Set up this site", href("setup"), null, { class: "primary" }),
  );
}
