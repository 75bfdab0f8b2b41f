// @ts-check
// Saving changes to the site's description, and undoing them.

import { Refusal, request } from "../api.js";
import { floorLabel } from "../format.js";
import { navigate, route } from "../route.js";
import { currentFloor, floorOf, loadSite, nameFor, site } from "../site.js";

const MAX_UNDOS = 100;
export const RENAMED_EVERYWHERE = "Surveys, models, rules and history all take the new name.";

/** @type {{after: string, undo: () => Promise<unknown>}[]} Each holds while the site is as it left it. */
const undos = [];
/** @type {Promise<unknown>} */
let turn = Promise.resolve();

/**
 * Edits go one at a time, so that each starts from the result of the last.
 * @param {() => Promise<unknown>} work
 */
function inTurn(work) {
  const own = turn.then(work).finally(loadSite);
  turn = own.catch(() => {});
  return own;
}

/** @param {string} method @param {string} path @param {unknown} json */
async function send(method, path, json) {
  const response = await request(method, path, { json, headers: { "If-Match": site.etag } });
  return response.headers.get("ETag") ?? "";
}

/** @param {string} after @param {() => Promise<unknown>} undo */
function remember(after, undo) {
  if (after !== site.etag && undos.push({ after, undo }) > MAX_UNDOS) undos.shift();
}

export const canUndo = () => undos.at(-1)?.after === site.etag;

export const undo = () =>
  inTurn(async () => {
    if (!canUndo()) return;
    const at = site.floors.indexOf(currentFloor());
    await undos[undos.length - 1].undo();
    undos.pop();
    await loadSite();
    if (!floorOf(route().query.floor)) navigate({ floor: site.floors[at]?.name });
  });

export const forgetUndos = () => void undos.splice(0);

/**
 * Save what `edit` does to a copy of the description. A plan that it removes is gone for good.
 * @param {(description: Description) => unknown} edit
 */
export const editSite = (edit) =>
  inTurn(async () => {
    const [before, json] = [site.description, structuredClone(site.description)];
    edit(json);
    const after = await send("PUT", "site", json);
    const [had, has] = [before, json].map(({ floors }) => floors.filter(({ plan }) => plan).length);
    if (has >= had) remember(after, () => send("PUT", "site", before));
  });

/**
 * A floor in a description, to which it is added if only the survey knew of it. So are the others
 * of the survey, or it would move below them.
 * @param {Description} description @param {Floor} floor
 */
export function floorIn({ floors }, floor) {
  const name = nameFor(floor);
  const found = floors.find((each) => each.name === name);
  if (found) return found;
  if (floor.described) throw new Refusal(`someone else has removed or renamed ${floorLabel(name)}`);
  const added = site.floors.filter((one) => one === floor || (!one.described && one.name != null));
  for (const own of new Set([...added.map(nameFor), name]))
    if (!floors.some((each) => each.name === own))
      floors.push({ name: own, rooms: [], zones: [], walls: [], walkable: [] });
  return /** @type {DescribedFloor} */ (floors.find((each) => each.name === name));
}

/** @param {Floor} floor @param {(described: DescribedFloor) => unknown} edit */
export const editFloor = (floor, edit) => editSite((all) => edit(floorIn(all, floor)));

/**
 * Rename a floor, or with an `area` rename or remove that.
 * It is `matched` if the survey has the new name already, which an undo must leave it.
 * @param {{floor: FloorName, area?: string, to: string | null, matched: boolean}} change
 */
export const rename = ({ floor, area, to, matched }) =>
  inTurn(async () => {
    const before = site.description;
    const after = await send("POST", "site/rename", { floor, area, to });
    const back = area ? { floor, area: to, to: area } : { floor: to, to: floor };
    const byDrawing = to == null || matched;
    remember(after, () =>
      byDrawing ? send("PUT", "site", before) : send("POST", "site/rename", back),
    );
  });
