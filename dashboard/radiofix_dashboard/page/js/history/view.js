// @ts-check
// History: smoothed tracks played back, or where the time was spent.

import { moment } from "../format.js";
import { useLoaded } from "../hooks.js";
import { heatLegend, heatMap } from "../map/heat.js";
import { FloorMap } from "../map/map.js";
import { drawMarkers, markerAt } from "../map/markers.js";
import { spots } from "../map/schematic.js";
import { viewport } from "../map/viewport.js";
import { pending } from "../parts.js";
import { navigate, route } from "../route.js";
import { currentFloor, floorOf, showFloor } from "../site.js";
import { live } from "../stream.js";
import { isDark, series } from "../theme.js";
import { h, useLayoutEffect, useMemo, useRef, useState } from "../ui.js";
import { contactsOf, useContacts, whoWasIn } from "./contacts.js";
import { chooser, exports, periodOf, ranked, timeBy } from "./panel.js";
import { joins, placeAt, pointOf, stretches } from "./tracks.js";
import { PlaybackClock, stayBands, Transport } from "./transport.js";

const WHEN = { revisions: ["forgotten", "settings", "site"] };
const TRAIL_SECONDS = 45;
const DWELL_BLUR = 1.2; // squares
const DWELL_GAMMA = 0.55; // or a desk would outshine every path

export function HistoryView() {
  const [floor, { device, mode, span }] = [currentFloor(), route().query];
  const [asked, askAgain] = useState({});
  const period = periodOf(useMemo(live.now, [asked, span, device]));
  const { since, until } = period;
  /** @type {Loaded<Playback>} */
  const loaded = useLoaded(since <= until ? "history/playback" : null, { device, since, until }, WHEN);
  const contacts = useContacts(period, WHEN);
  const playback = loaded.data;
  const { tracks, rooms, zones, timer, stays } = useMemo(() => prepare(playback, device), [playback]);
  const { heat, paths } = useMemo(
    () => onFloor(playback, device, floor),
    [playback, floor, isDark()],
  );
  const isDwell = mode === "dwell";
  const visited = useMemo(() => floorsOf(tracks, rooms), [tracks]);
  const follow = useFloor(visited, device, isDwell);

  /** @returns {Marker[]} */
  function markers() {
    const places = tracks.flatMap(([name, steps]) => {
      const place = placeAt(steps, timer.time, TRAIL_SECONDS);
      return place ? [{ device: name, ...place }] : [];
    });
    if (device && (places[0]?.x != null || places[0]?.room)) follow(floorOf(places[0].floor));
    const here = places.filter((place) => floorOf(place.floor) === floor);
    const at = spots(floor, here);
    return here.flatMap(({ device: name, radius, trail }) => {
      const marker = { name, tone: series(name), radius, trail, chosen: name === device };
      return at.has(name) ? [{ ...marker, at: at.get(name) }] : [];
    });
  }

  /** @type {MapView} */
  const map = {
    draw(painter) {
      if (isDwell) return void (heat && painter.image(heat.image, heat));
      timer.tick();
      const all = markers();
      if (device) painter.shape(paths, { stroke: series(device), alpha: 0.25, width: 1.5 });
      drawMarkers(painter, all);
      if (device && all.length) viewport.follow(all[0].at);
      return timer.playing;
    },
    tap(point) {
      const marker = !isDwell && markerAt(viewport.camera, markers(), point);
      if (marker) navigate({ device: marker.name }, { push: true });
    },
    shade({ name }) {
      const areas = rooms.length ? rooms : zones;
      const own = areas.find((one) => one.room === name && floorOf(one.floor) === floor);
      return isDwell && !heat && own ? own.inUse / (areas[0].inUse || 1) : 0;
    },
    extent: floor.box ? [] : playback?.dwell.squares.map(([x, y]) => [x, y]),
    ground: isDwell ? rooms : playback,
    legend: isDwell && heat && heatLegend("Less time", "More"),
    overlay: tracks.length
      ? visited.length > 0 &&
        !visited.includes(floor.name) &&
        h("p.hint", `${device ? `${device} was not` : "Nothing was"} on this floor in this period`)
      : whyEmpty(loaded, period),
  };
  const refresh = () => (period.span ? askAgain({}) : Promise.all([loaded.reload(), contacts.reload()]));
  return h(
    ".view.beside",
    h(".card", h(FloorMap, map), !isDwell && tracks.length > 0 && h(Transport, { timer, stays })),
    h(
      "section.card",
      { "aria-label": "History" },
      h(
        ".scroll",
        chooser(period, playback, refresh),
        playback?.kept_since != null &&
          since < playback.kept_since &&
          playback.kept_since < until &&
          h("p.section.muted", `History is kept only since ${moment(playback.kept_since)}.`),
        since <= until &&
          (playback || !loaded.error) &&
          (device ? contactsOf(device, contacts, period, playback) : whoWasIn(contacts, period, playback)),
        timeBy("Time by room", rooms, Boolean(device)),
        timeBy("Time by zone", zones, Boolean(device)),
        since <= until && (playback || !loaded.error) && exports(device, period),
      ),
    ),
  );
}

/**
 * The floors that were visited, the latest first. Stays outlast points that are dropped for space.
 * @param {[string, Step[]][]} tracks @param {import("./panel.js").Room[]} rooms
 */
function floorsOf(tracks, rooms) {
  const steps = tracks.flatMap(([, own]) => own).filter(([, x, , , room]) => x != null || room);
  const names = steps.sort((a, b) => b[0] - a[0]).map((step) => step[3]);
  const floors = [...new Set([...names, ...rooms.map((room) => room.floor)])].map(floorOf);
  return floors.flatMap((floor) => (floor ? [floor.name] : []));
}

/**
 * Shows the floor where a chosen device was last. It returns a function that follows it from there.
 * A floor that it has been on is kept in a heat map, and when an address is opened.
 * @param {FloorName[]} visited @param {string | undefined} device @param {boolean} isDwell
 */
function useFloor(visited, device, isDwell) {
  const followed = useRef({ device, floor: /** @type {FloorName | undefined} */ (undefined) });
  useLayoutEffect(() => {
    if (!visited.length) return;
    const mayStay = isDwell || device === followed.current.device;
    const stays = !device || (mayStay && visited.includes(currentFloor().name));
    if (!stays || route().query.floor == null) showFloor(visited[0]);
    followed.current = { device, floor: visited[0] };
  }, [visited]);
  return (/** @type {Floor | undefined} */ floor) => {
    if (floor && floor.name !== followed.current.floor) showFloor(floor.name);
    followed.current.floor = floor?.name;
  };
}

/** @param {Loaded<Playback>} loaded @param {import("./panel.js").Period} period */
function whyEmpty(loaded, { since, until }) {
  if (since > until) return h("p.hint", "From is after Until");
  if (!loaded.data) return h(".over-map", pending(loaded));
  const kept = loaded.data.kept_since;
  if (kept == null) return h("p.hint", "History is off: the setting history-days is 0");
  if (until < kept) return h("p.hint", `History is kept only since ${moment(kept)}`);
  return h(
    "p.hint",
    since > live.now() ? "This period is still to come" : "Nothing was located in this period",
  );
}

/** @param {Playback | undefined} playback @param {string | undefined} device */
function prepare(playback, device) {
  const tracks = Object.entries(playback?.tracks ?? {});
  const [rooms, zones] = [playback?.rooms ?? [], playback?.zones ?? []].map(ranked);
  const times = tracks.flatMap(([, steps]) => [steps[0][0], steps[steps.length - 1][0]]);
  times.sort((a, b) => a - b);
  const timer = new PlaybackClock(times[0] ?? 0, times.at(-1) ?? 0);
  const own = (device && tracks[0]?.[1]) || [];
  const visits = stretches(own, (a, b) => b[6] && a[3] === b[3] && a[4] === b[4]);
  const bands = visits.flatMap((steps, index) => {
    const [[from, , , floor, name], next] = [steps[0], visits[index + 1]?.[0]];
    const to = (next?.[6] ? next : steps[steps.length - 1])[0];
    const room = rooms.find((one) => one.room === name && floorOf(one.floor) === floorOf(floor));
    return room ? [{ from, to, tone: room.tone, label: room.room }] : [];
  });
  return { tracks, rooms, zones, timer, stays: stayBands(bands, timer) };
}

/** @param {Playback | undefined} playback @param {string | undefined} device @param {Floor} floor */
function onFloor(playback, device, floor) {
  if (!playback) return { heat: null, paths: [] };
  const { squares, size } = playback.dwell;
  const here = squares.filter(([, , name]) => floorOf(name) === floor);
  const points = here.map(([x, y, , seconds]) => [x, y, seconds]);
  const paths = stretches((device && Object.values(playback.tracks)[0]) || [], joins)
    .filter(([[, x, , name]]) => x != null && floorOf(name) === floor)
    .map((steps) => steps.map(pointOf));
  return { heat: heatMap(points, DWELL_BLUR * size, DWELL_GAMMA), paths };
}
