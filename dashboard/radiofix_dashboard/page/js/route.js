// @ts-check
// The address after the #, such as `#/live?floor=2&device=cart-1`. It holds whatever is chosen.

import { withQuery } from "./api.js";

/** Dispatches "change". */
export const address = new EventTarget();
const announce = () => address.dispatchEvent(new Event("change"));
addEventListener("hashchange", announce);

export function route() {
  const { pathname, searchParams } = new URL(`http://host/${location.hash.replace(/^#\/*/, "")}`);
  const [view, part] = pathname.slice(1).split("/");
  /** @type {Record<string, string | undefined>} */
  const query = Object.fromEntries(searchParams);
  return { view: view || "live", part, query };
}

/**
 * The floor and any token carry over from view to view.
 * @param {string} path @param {Query} [query]
 */
export const href = (path, query) =>
  withQuery(`#/${path}`, { floor: route().query.floor, token: route().query.token, ...query });

/**
 * Change some choices. With `push`, Back undoes that. A `zone` or `place` is left behind with its floor.
 * @param {Query} changes
 */
export function navigate(changes, { push = false } = {}) {
  const { view, part, query } = route();
  const left = "floor" in changes && changes.floor !== query.floor ? { zone: null, place: null } : {};
  const next = href(part ? `${view}/${part}` : view, { ...query, ...left, ...changes });
  if (next === location.hash) return;
  history[push ? "pushState" : "replaceState"](null, "", next);
  announce();
}

export const onWall = () => route().view === "live" && "wall" in route().query;
