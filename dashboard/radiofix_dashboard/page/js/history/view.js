// History: smoothed tracks played back, or where the time was spent.

import { get } from "../api.js";
import { h, render } from "../dom.js";
import { boxOf } from "../map/geometry.js";
import { heatLegend, heatMap } from "../map/heat.js";
import { FloorMap } from "../map/map.js";
import { drawMarkers, markerAt } from "../map/markers.js";
import { spots } from "../map/schematic.js";
import { remember, route } from "../route.js";
import { floorOf } from "../site.js";
import { live } from "../stream.js";
import { series, theme } from "../theme.js";
import { chooser, exports, rankRooms, timeByRoom } from "./panel.js";
import { placeAt, stretches } from "./tracks.js";
import { Transport } from "./transport.js";

const TRAIL_SECONDS = 45;
const DWELL_BLUR = 1.2; // squares
const DWELL_GAMMA = 0.55; // or a desk would outshine every path

export function historyView(signal) {
  const choice = {
    device: route().query.device ?? null,
    span: 900,
    since: 0,
    until: 0,
    mode: "playback",
  };
  const panel = h(".scroll");
  const transport = new Transport(() => map.animate());
  let [playback, rooms, heat, paths, markers] = [null, [], null, [], []];
  let followed; // the chosen device's floor; the map changes floor when it does
  let loads = 0;

  const here = (floor) => floorOf(floor) === map.floor;
  const tracks = () => [...(playback?.tracks ?? [])];

  const map = new FloorMap(signal, {
    draw(painter) {
      if (choice.mode === "dwell") return void (heat && painter.image(heat.image, heat));
      transport.tick();
      markers = markersAt(transport.time);
      if (choice.device)
        painter.shape(paths, { stroke: series(choice.device), alpha: 0.25, width: 1.5 });
      drawMarkers(painter, markers);
      return transport.playing;
    },
    tap(point) {
      const marker = choice.mode === "playback" && markerAt(map.camera, markers, point);
      if (marker && marker.name !== choice.device) change({ device: marker.name });
    },
    shade({ name }) {
      const stay =
        choice.mode === "dwell" &&
        !heat &&
        rooms.find(({ floor, room }) => room === name && here(floor));
      return stay ? stay.seconds / rooms[0].seconds : 0;
    },
    extent: () => playback && boxOf(playback.dwell.squares),
    legend: () => choice.mode === "dwell" && heat && heatLegend("Less time", "More"),
    overlay: () =>
      !tracks().length && h("p.hint", playback ? "Nothing was located in this period" : "Loading…"),
    onFloor: prepareFloor,
  });

  function markersAt(time) {
    const places = tracks().flatMap(([device, steps]) => {
      const place = placeAt(steps, time, playback.longest_step, TRAIL_SECONDS);
      return place ? [{ device, ...place }] : [];
    });
    if (choice.device && places.length && places[0].floor !== followed)
      map.showFloor((followed = places[0].floor));
    const onFloor = places.filter(({ floor }) => here(floor));
    const at = spots(map.floor, onFloor);
    return onFloor
      .filter(({ device }) => at.has(device))
      .map(({ device, radius, trail }) => ({
        name: device,
        at: at.get(device),
        tone: series(device),
        radius,
        trail,
        chosen: device === choice.device,
      }));
  }

  function prepareFloor() {
    if (!playback) return;
    const { squares, size } = playback.dwell;
    const points = squares
      .filter(([, , floor]) => here(floor))
      .map(([x, y, , seconds]) => [x, y, seconds]);
    heat = heatMap(points, DWELL_BLUR * size, DWELL_GAMMA);
    const placed = (playback.tracks.get(choice.device) ?? []).filter(([, x]) => x != null);
    paths = stretches(placed, playback.longest_step, (a, b) => a[3] === b[3])
      .filter(([first]) => here(first[3]))
      .map((steps) => steps.map((step) => step.slice(1, 3)));
  }

  /** The chosen device's rooms, in the colours of "Time by room". */
  function stays() {
    const visits = stretches(
      playback.tracks.get(choice.device) ?? [],
      playback.longest_step,
      (a, b) => a[3] === b[3] && a[4] === b[4],
    );
    return visits.flatMap((steps, index) => {
      const [last, next] = [steps.at(-1)[0], visits[index + 1]?.[0][0]];
      const to = next - last <= playback.longest_step ? next : last;
      const stay = rooms.find(({ floor, room }) => floor === steps[0][3] && room === steps[0][4]);
      return stay ? [{ from: steps[0][0], to, tone: stay.tone, label: stay.room }] : [];
    });
  }

  async function load() {
    const attempt = ++loads;
    if (choice.span) Object.assign(choice, { since: live.now() - choice.span, until: live.now() });
    [playback, rooms, heat, paths, followed] = [null, [], null, [], undefined];
    draw();
    const answer = await get("history/playback", {
      device: choice.device,
      since: choice.since,
      until: choice.until,
    });
    if (attempt !== loads || signal.aborted) return;
    playback = { ...answer, tracks: new Map(Object.entries(answer.tracks)) };
    rooms = rankRooms(answer.dwell);
    const times = tracks()
      .flatMap(([, steps]) => [steps[0][0], steps.at(-1)[0]])
      .sort((a, b) => a - b);
    if (times.length) transport.load(times[0], times.at(-1), stays());
    prepareFloor();
    draw();
  }

  function change(changes) {
    Object.assign(choice, changes);
    remember({ device: choice.device });
    return "mode" in changes ? draw() : load();
  }

  function draw() {
    transport.element.hidden = choice.mode !== "playback" || !tracks().length;
    render(
      panel,
      chooser(choice, playback, change),
      timeByRoom(rooms, Boolean(choice.device)),
      exports(choice),
    );
    map.refresh();
  }

  theme.addEventListener("change", prepareFloor, { signal });
  load();
  return h(
    ".view.beside",
    h(".card", map.element, transport.element),
    h("section.card", { "aria-label": "History" }, panel),
  );
}
