// The site's floors: its description, merged with what the active models have surveyed.

import { call, get, request, url } from "./api.js";
import { byName, floorLabel } from "./format.js";
import { boxOf, contains, innerPoint, planCorners } from "./map/geometry.js";
import { schematic } from "./map/schematic.js";
import { live } from "./stream.js";

/** Dispatches "change". It always has a floor, which may be blank. */
export const site = Object.assign(new EventTarget(), { description: null, floors: [] });

const images = new Map();
let etag = null;
let loads = 0;

export async function loadSite() {
  const load = ++loads;
  const [response, surveyed] = await Promise.all([request("GET", "site"), get("survey/outline")]);
  const description = await response.json();
  const floors = await Promise.all(pair(description.floors, surveyed).map(makeFloor));
  if (load !== loads) return;
  etag = response.headers.get("ETag");
  Object.assign(site, { description, floors });
  site.dispatchEvent(new Event("change"));
}

/** Save what `edit` does to a copy of the description. */
export async function editSite(edit) {
  const json = structuredClone(site.description);
  edit(json);
  try {
    await call("PUT", "site", { json, headers: { "If-Match": etag } });
  } finally {
    await loadSite();
  }
}

/** The same for one floor, which is added if only the survey knew of it. */
export function editFloor(floor, edit) {
  return editSite(({ floors }) => {
    const name = nameFor(floor);
    if (!floors.some((each) => each.name === name))
      floors.push({ name, rooms: [], zones: [], walls: [] });
    edit(floors.find((each) => each.name === name));
  });
}

/** The name to store a floor under. A survey may have none for it. */
export const nameFor = (floor) => floor.name ?? "1";

/** The floor that a position names, if the site knows it. */
export const floorOf = (name) =>
  site.floors.find((floor) => floor.name === name) ?? (name == null ? site.floors[0] : undefined);

/** A floor's label, where there are several to tell apart. */
export const whichFloor = (name) => (site.floors.length > 1 ? floorLabel(name) : null);

function pair(described, surveyed) {
  const unnamed = described.length && surveyed.find((floor) => floor.name == null);
  const pairs = described.map((floor, index) => [
    floor,
    surveyed.find(({ name }) => name === floor.name) ?? ((index === 0 && unnamed) || null),
  ]);
  const others = surveyed.filter((floor) => !pairs.some(([, paired]) => paired === floor));
  others.sort((a, b) => byName(a.name, b.name));
  pairs.push(...others.map((floor) => [null, floor]));
  return pairs.length ? pairs : [[null, null]];
}

async function makeFloor([described, surveyed]) {
  const { plan = null, rooms = [], zones = [], walls = [], walkable = [] } = described ?? {};
  const drawn = ({ name, geometry }) => ({ name, rings: geometry.coordinates });
  const floor = {
    name: described ? described.name : (surveyed?.name ?? null),
    described,
    surveyed,
    plan,
    image: plan && (await loadImage(plan.image)),
    rooms: rooms.map(drawn),
    zones: zones.map(drawn),
    walls: walls.map((wall) => wall.coordinates),
    ground: walkable.flatMap((area) => area.coordinates),
    roomNames: [...new Set([...rooms, ...(surveyed?.rooms ?? [])].map((room) => room.name))],
    schematic: false,
  };
  if (surveyed && !plan) {
    if (!floor.ground.length) floor.ground = surveyed.rings;
    floor.schematic = !floor.ground.length && !rooms.length && floor.roomNames.length > 0;
    if (floor.schematic) floor.rooms = schematic(floor.roomNames);
    else floor.rooms.unshift(...surveyed.rooms.filter((room) => stands(room, floor.rooms)));
  }
  const areas = [...floor.rooms, ...floor.zones];
  for (const area of areas)
    Object.assign(area, { box: boxOf(area.rings.flat()), ...innerPoint(area.rings) });
  const outlines = [...areas.flatMap((area) => area.rings), ...floor.walls, ...floor.ground];
  floor.box = boxOf([...outlines.flat(), ...(floor.image ? planCorners(plan, floor.image) : [])]);
  return floor;
}

/** Whether a surveyed room has an outline that no drawn room has taken the place of. */
function stands({ name, rings }, drawn) {
  if (!rings.length) return false;
  const { middle } = innerPoint(rings);
  return !drawn.some((room) => room.name === name || contains(room.rings, middle));
}

/** An imported site may use an old key for another image. */
function loadImage(key) {
  const revision = live.outlook.revisions.plans;
  if (images.get(key)?.revision !== revision) {
    const image = Object.assign(new Image(), {
      src: url(`site/images/${encodeURIComponent(key)}`, { revision }),
    });
    const loaded = image.decode().then(
      () => image,
      () => void images.delete(key),
    );
    images.set(key, { revision, loaded });
  }
  return images.get(key).loaded;
}
