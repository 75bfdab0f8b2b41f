// Live: the map, the devices, occupancy and events.

import { get, quietly, session } from "../api.js";
import { every, h, onKeys, render } from "../dom.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { boxOf } from "../map/geometry.js";
import { heatLegend } from "../map/heat.js";
import { FloorMap } from "../map/map.js";
import { drawMarkers, markerAt } from "../map/markers.js";
import { empty, link } from "../parts.js";
import { href, remember, route } from "../route.js";
import { floorOf, site } from "../site.js";
import { live } from "../stream.js";
import { deviceDetail, posterior } from "./detail.js";
import { deviceList, totals } from "./devices.js";
import { eventList } from "./events.js";
import { isShown, Motion } from "./motion.js";
import { countOccupancy, occupancyList, zoneKey } from "./occupancy.js";
import { drawTruth, noteErrors, truthLegend, truthNote } from "./truth.js";

const OCCUPIED_SHADE = 0.16;

export function liveView(signal) {
  const [motion, trueMotion] = [new Motion(), new Motion()];
  const [counts, list, details, note, zoneList, events] = [
    "dl.totals",
    ".scroll",
    ".scroll",
    "div",
    ".scroll",
    ".scroll",
  ].map((each) => h(each));
  const search = h("input", {
    type: "search",
    placeholder: "Search devices and rooms",
    "aria-label": "Search devices",
    oninput: drawPanels,
  });
  const browser = h(".devices", h("label.search.not-on-wall", icon("search"), search), list);
  let chosen = route().query.device ?? null;
  let [detail, heat] = [null, null];
  let followed; // the chosen device's floor; the map changes floor when it does
  let occupancy = countOccupancy();
  let shaded = "";

  const markers = () => motion.markers(performance.now(), chosen);
  const shown = () => [...live.devices.values()].filter(isShown);
  const shownOn = (floor) => shown().filter((device) => floorOf(device.floor) === floor);
  const isLocated = () => live.devices.get(chosen)?.presence === "present";

  const map = new FloorMap(signal, {
    draw(painter) {
      const all = markers();
      if (heat) painter.image(heat.image, heat);
      if (live.simulated) drawTruth(painter, trueMotion, all);
      drawMarkers(painter, all);
      return motion.isMoving(performance.now());
    },
    tap: (point) => choose(markerAt(map.camera, markers(), point)?.name ?? null),
    shade: ({ name }) => (occupancy.get(zoneKey(map.floor.name, name))?.count ? OCCUPIED_SHADE : 0),
    extent: () => boxOf(markers().map(({ at }) => at)),
    badge: (floor) => h("small", shownOn(floor).length),
    legend: () => [
      live.simulated && truthLegend(),
      heat && heatLegend("Less likely", "More"),
      unplacedNote(shownOn(map.floor).length - motion.size),
    ],
    overlay: () => !map.floor.box && !markers().length && nothingToShow(),
    onFloor() {
      heat = null;
      move();
    },
  });

  function move() {
    const device = live.devices.get(chosen);
    if (device && device.floor !== followed) map.showFloor((followed = device.floor));
    const [devices, now] = [shown(), performance.now()];
    if (!map.hasChosenFloor && devices.length) map.showFloor(busiestFloor(devices));
    const truths = devices.flatMap(({ device, truth }) => (truth ? [{ device, ...truth }] : []));
    motion.aim(map.floor, devices, now);
    trueMotion.aim(map.floor, truths, now);
    map.animate();
  }

  function choose(name) {
    [chosen, detail, heat, followed] = [name, null, null, undefined];
    remember({ device: name });
    const focused =
      browser.contains(document.activeElement) || details.contains(document.activeElement);
    move();
    const marker = markers().find((each) => each.chosen);
    if (marker) map.reveal(marker.at);
    drawPanels();
    if (focused) (name ? details : list).querySelector("button")?.focus({ preventScroll: true });
    if (name) map.element.scrollIntoView({ block: "nearest" });
    loadDetail();
  }

  function showZone({ floor, name }) {
    search.value = search.value === name ? "" : name;
    choose(null);
    map.showFloor(floor);
  }

  async function loadDetail() {
    if (!isLocated() || live.status !== "live") return;
    const answer = await quietly(get("device", { name: chosen }));
    if (answer?.device !== chosen || !isLocated()) return;
    [detail, heat] = [answer, posterior(answer, map.floor)];
    map.animate();
    drawPanels();
  }

  function drawPanels() {
    const device = live.devices.get(chosen);
    occupancy = countOccupancy();
    [browser.hidden, details.hidden] = [Boolean(device), !device];
    render(counts, totals());
    if (device)
      render(
        details,
        deviceDetail(device, detail, () => choose(null)),
      );
    else render(list, deviceList(search.value, choose));
    render(note, live.simulated && truthNote());
    render(zoneList, occupancyList(occupancy, showZone));
    render(events, eventList(device?.device, choose));
    const occupied =
      [...occupancy.values()].map((zone) => zone.count > 0).join() +
      (map.floor.box ? "" : live.devices.size);
    if (occupied === shaded) map.drawControls();
    else map.refresh();
    shaded = occupied;
  }

  function onFrame({ detail: frame }) {
    if (frame.whole && chosen && !live.devices.has(chosen)) choose(null);
    if (!isLocated()) [detail, heat] = [null, null];
    noteErrors(frame.devices);
    move();
    if (frame.whole) drawPanels();
  }

  function startSearch() {
    choose(null);
    search.focus();
  }

  live.addEventListener("frame", onFrame, { signal });
  addEventListener("hashchange", () => choose(route().query.device ?? null), { signal });
  site.addEventListener("change", move, { signal });
  every(1, signal, drawPanels);
  every(1, signal, loadDetail);
  onKeys(document.body, signal, { "/": startSearch, Escape: () => choose(null) });
  move();
  drawPanels();

  return h(
    ".view.live",
    h(".card.live-map", map.element),
    h("section.card.live-side", { "aria-label": "Devices" }, counts, browser, details, note),
    h("section.card", h("header", h("h2", "Occupancy")), zoneList),
    h("section.card", h("header", h("h2", "Activity")), events),
  );
}

function busiestFloor(devices) {
  const floors = [...Map.groupBy(devices, (device) => device.floor)];
  return floors.sort((a, b) => b[1].length - a[1].length)[0][0];
}

const unplacedNote = (number) =>
  number > 0 && h("span", `${count(number, "device")} in rooms that are not drawn yet`);

function nothingToShow() {
  const action =
    session.role === "editor" &&
    link("Set up this site", href("setup"), null, { class: "primary" });
  return empty(
    "map",
    "Nothing to show here yet",
    "Add a floor plan, survey a few places and fit a model. Devices then appear on this map.",
    action,
  );
}
