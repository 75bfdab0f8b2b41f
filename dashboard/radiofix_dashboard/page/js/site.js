// @ts-check
// The site's floors: its description, merged with what the active models have surveyed.

import { get, request, url } from "./api.js";
import { floorLabel } from "./format.js";
import { boxOf, contains, innerPoint, planCorners } from "./map/geometry.js";
import { schematic } from "./map/schematic.js";
import { navigate, route } from "./route.js";
import { live } from "./stream.js";
import { viewable } from "./visitor.js";

/** Dispatches "change". Once it is loaded it always has a floor, which may be blank. */
export const site = Object.assign(new EventTarget(), {
  /** @type {Description} */
  description: { floors: [], earth: null },
  etag: "",
  /** @type {Floor[]} */
  floors: [],
});

/** @type {Map<string, Promise<HTMLImageElement | null>>} By address. */
let images = new Map();
/** @type {Promise<void>} */
let latest;

/** Once it has resolved, `site` is no older than this call. */
export function loadSite() {
  /** @type {Promise<void>} */
  const own = fetchSite().then((loaded) => {
    if (own !== latest) return latest;
    Object.assign(site, loaded).dispatchEvent(new Event("change"));
  });
  latest = own;
  return own;
}

async function fetchSite() {
  const [response, surveyed] = await Promise.all([request("GET", "site"), get("survey/outline")]);
  /** @type {Description} */
  const description = await response.json();
  const sources = description.floors.flatMap(({ plan }) => (plan ? [imageUrl(plan)] : []));
  images = new Map(sources.map((src) => [src, images.get(src) ?? loadImage(src)]));
  const floors = await Promise.all(pair(description.floors, surveyed).map(makeFloor));
  return { description, floors, etag: response.headers.get("ETag") ?? "" };
}

/**
 * The name to store a floor under. A survey may have none for it.
 * @param {Floor} floor
 */
export const nameFor = (floor) => floor.name ?? "1";

/**
 * The floor that a position names, if the site knows it.
 * @param {FloorName | undefined} name
 */
export const floorOf = (name) =>
  name == null ? site.floors[0] : site.floors.find((floor) => floor.name === name);

/** The one in the address, or else the first. */
export const currentFloor = () => floorOf(route().query.floor) ?? site.floors[0];

/** @param {FloorName | undefined} name */
export function showFloor(name) {
  const floor = floorOf(name);
  if (floor && site.floors.length > 1) navigate({ floor: floor.name });
}

/**
 * A floor's label, where there are several to tell apart.
 * @param {FloorName} name
 */
export const whichFloor = (name) =>
  site.floors.length > 1 || !floorOf(name) ? floorLabel(name) : null;

/** @param {Floor} floor */
export const zoneNames = (floor) => [...floor.roomNames, ...floor.zones.map(({ name }) => name)];

/**
 * A receiver's or transmitter's id, after the name that it has been given, if any.
 * @param {string} id
 */
export function radioName(id) {
  for (const floor of site.description.floors) {
    const name = floor.transmitters?.find((one) => one.id === id.toLowerCase())?.name;
    if (name) return `${name} (${id})`;
  }
  return id;
}

/** @typedef {[DescribedFloor | null, SurveyedFloor | null]} Pair */

/** @param {DescribedFloor[]} described @param {SurveyedFloor[]} surveyed @returns {Pair[]} */
function pair(described, surveyed) {
  const unnamed = surveyed.find((floor) => floor.name == null);
  /** @type {Pair[]} */
  const pairs = described.map((floor, index) => [
    floor,
    surveyed.find(({ name }) => name === floor.name) ?? ((index === 0 && unnamed) || null),
  ]);
  const others = surveyed.filter((floor) => !pairs.some(([, paired]) => paired === floor));
  for (const floor of others) pairs.push([null, floor]);
  return pairs.length ? pairs : [[null, null]];
}

/** @param {Pair} pair @returns {Promise<Floor>} */
async function makeFloor([described, surveyed]) {
  const { plan = null, walls = [], walkable = [] } = described ?? {};
  const [drawn, zones] = [described?.rooms, described?.zones].map((areas = []) =>
    areas.map(({ name, geometry }) => ({ name, rings: geometry.coordinates })),
  );
  const roomNames = [...new Set([...drawn, ...(surveyed?.rooms ?? [])].map(({ name }) => name))];
  const image = (plan && (await images.get(imageUrl(plan)))) ?? null;
  let [ground, rooms, tiled] = [walkable.flatMap((area) => area.coordinates), drawn, false];
  if (surveyed && !plan) {
    if (!ground.length) ground = surveyed.rings;
    tiled = !ground.length && !drawn.length && roomNames.length > 0;
    const standing = surveyed.rooms.filter((room) => stands(room, drawn));
    rooms = tiled ? schematic(roomNames) : [...standing, ...drawn];
  }
  const lines = walls.map((wall) => wall.coordinates);
  const outlines = [...[...rooms, ...zones].flatMap((area) => area.rings), ...lines, ...ground];
  for (const { x, y } of (!plan && !tiled && described?.transmitters) || [])
    outlines.push([-1, 1].map((metres) => [x + metres, y + metres]));
  return {
    name: described ? described.name : (surveyed?.name ?? null),
    described,
    surveyed,
    plan,
    image,
    rooms: rooms.map(measured),
    zones: zones.map(measured),
    walls: lines,
    ground,
    roomNames,
    schematic: tiled,
    box: boxOf([...outlines.flat(), ...(plan && image ? planCorners(plan, image) : [])]),
  };
}

/** @typedef {{name: string, rings: Point[][]}} Outline */

/** @param {Outline} area @returns {Area} */
const measured = (area) => ({
  ...area,
  box: /** @type {Box} */ (boxOf(area.rings.flat())),
  ...innerPoint(area.rings),
});

/**
 * Whether a surveyed room has an outline that no drawn room has taken the place of.
 * @param {Outline} room @param {Outline[]} drawn
 */
function stands({ name, rings }, drawn) {
  if (!rings.length) return false;
  const { middle } = innerPoint(rings);
  return !drawn.some((room) => room.name === name || contains(room.rings, middle));
}

/**
 * An imported site may use an old key for another image.
 * @param {Plan} plan
 */
const imageUrl = ({ image }) =>
  url(`site/images/${encodeURIComponent(image)}`, { revision: live.outlook?.revisions.plans });

/** @param {string} src */
async function loadImage(src) {
  try {
    const image = Object.assign(new Image(), { src: await viewable(src) });
    await image.decode();
    return image;
  } catch {
    images.delete(src);
    return null;
  }
}
