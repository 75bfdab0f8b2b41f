// @ts-check
// What the map shows of a survey: its stops and walks, its coverage, and where the model is unsure.

import { coordinates, count, metres } from "../format.js";
import { useLoaded } from "../hooks.js";
import { segments } from "../parts.js";
import { navigate, route } from "../route.js";
import { floorOf } from "../site.js";
import { h } from "../ui.js";
import { drawAreas } from "./areas.js";

const FEW_STOPS = 400; // more are drawn smaller
/** @type {Choice<string | undefined>[]} */
const LAYERS = [
  [undefined, "Coverage"],
  ["doubt", "Where it is unsure"],
];

/** @typedef {{size: number, cells: number[][], next: Point | null, room: string | null}} Advice */

/**
 * `label` is the survey's name for the floor.
 * @param {Floor} floor @param {FloorName} label @param {Kind} kind
 */
export function useLayers(floor, label, kind) {
  /** @type {Loaded<{areas: (Place & {size: number | null, scans: number})[]}>} */
  const coverage = useLoaded("survey/coverage", { kind }, { revisions: ["survey"] });
  /** @type {Loaded<Advice>} */
  const { data: advice } = useLoaded(
    "survey/advice",
    { kind, floor: label },
    { revisions: ["survey", "models", "site"] },
  );
  const [areas, cells] = [coverage.data?.areas ?? [], advice?.cells ?? []];
  const showsDoubt = route().query.layer === "doubt" && cells.length > 0;
  const doubts = cells.map(([, , doubt]) => doubt);
  const [least, most] = [Math.min(...doubts), Math.max(...doubts)];
  const next = advice?.next ? coordinates({ x: advice.next[0], y: advice.next[1] }) : advice?.room;
  return {
    /** @param {Painter} painter */
    draw(painter) {
      if (showsDoubt) {
        const squares = cells.map(([x, y, doubt]) => ({
          x,
          y,
          doubt,
          size: advice?.size ?? 1,
          floor: floor.name,
          room: null,
        }));
        drawAreas(painter, floor, squares, ({ doubt }) => ({
          tone: "bad",
          strength: (doubt - least) / (most - least || 1),
        }));
      } else {
        const fullest = areas.reduce((top, area) => Math.max(top, area.scans), 1);
        drawAreas(painter, floor, areas, (area) => ({
          tone: "good",
          strength: 0.2 + (0.4 * area.scans) / fullest,
          label: area.x == null && count(area.scans, "scan"),
        }));
      }
      if (!advice?.next) return;
      painter.circles([advice.next], 11, { stroke: "accent", width: 2.5, dash: [4, 3] });
      const [x, y] = painter.camera.toScreen(advice.next);
      painter.measure("Next", 11.5, 600);
      painter.write("Next", [x, y - 21], "accent", "map");
    },
    legend: showsDoubt
      ? h("span", h("span.dot.bad"), `Doubt, from ${metres(least)} to ${metres(most)}`)
      : areas.length > 0 && h("span", h("span.dot.good"), "Greener has more scans"),
    panel: [
      cells.length > 0 &&
        segments("Show", LAYERS, route().query.layer, (layer) => navigate({ layer })),
      next && h("p.note", "Suggested next stop: ", h("b", next)),
    ],
  };
}

/**
 * Those of the other kind are grey, and lie below.
 * @param {Painter} painter @param {Visit[]} visits @param {Kind} kind @param {Visit | undefined} chosen
 */
export function drawVisits(painter, visits, kind, chosen) {
  for (const own of [false, true]) {
    const tone = own ? "good" : "muted";
    const paths = visits.filter((visit) => (visit.kind === kind) === own).map(({ path }) => path);
    painter.shape(
      paths.filter((path) => path.length > 1),
      { stroke: tone, width: 2 },
    );
    const dots = paths.filter((path) => path.length === 1).flat();
    if (dots.length > FEW_STOPS) painter.circles(dots, 3, { fill: tone });
    else painter.circles(dots, 5.5, { fill: tone, stroke: "surface", width: 1.5 });
  }
  if (!chosen || !visits.includes(chosen)) return;
  painter.shape([chosen.path], { stroke: "accent", width: 4 });
  painter.circles(chosen.path.slice(0, 1), 9, { fill: "accent", stroke: "surface", width: 2.5 });
}

/**
 * A pulse where each surveyor of this floor stands, after the way so far. True if there are any.
 * @param {Painter} painter @param {Floor} floor @param {Job[]} jobs
 */
export function drawUnderWay(painter, floor, jobs) {
  const here = jobs.filter(({ about }) => about.x != null && floorOf(about.floor) === floor);
  const pulse = (performance.now() / 1200) % 1;
  for (const { about } of here) {
    const path = about.path ?? [[about.x, about.y]];
    painter.shape([path], { stroke: "accent", width: 2.5 });
    painter.circles(path.slice(-1), 8 + 22 * pulse, { fill: "accent", alpha: 0.4 * (1 - pulse) });
    painter.circles(path.slice(-1), 7, { fill: "accent", stroke: "surface", width: 2.5 });
  }
  return here.length > 0;
}
