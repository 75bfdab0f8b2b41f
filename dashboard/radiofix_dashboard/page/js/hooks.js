// @ts-check
// What components follow: events, timers, keys, and data on the server.

import { get, Refusal, url } from "./api.js";
import { live } from "./stream.js";
import { useLayoutEffect, useMemo, useRef, useState } from "./ui.js";

const RETRY_SECONDS = 10;

/** A function that draws the component again. */
export function useUpdate() {
  const [, set] = useState({});
  return () => set({});
}

/** @template T @param {T} value */
function useLatest(value) {
  const box = useRef(value);
  box.current = value;
  return box;
}

/** @param {EventTarget} target @param {string} name @param {(event: any) => unknown} handler */
export function useListener(target, name, handler) {
  const latest = useLatest(handler);
  useLayoutEffect(() => {
    /** @param {Event} event */
    const listener = (event) => latest.current(event);
    target.addEventListener(name, listener);
    return () => target.removeEventListener(name, listener);
  }, [target, name]);
}

/**
 * Call a function every so often, except while the tab is hidden.
 * @param {number | null} seconds @param {() => unknown} work
 */
export function useEvery(seconds, work) {
  const latest = useLatest(work);
  useLayoutEffect(() => {
    if (!seconds) return;
    const timer = setInterval(() => document.hidden || latest.current(), seconds * 1000);
    return () => clearInterval(timer);
  }, [seconds]);
}

/**
 * Act on a key, such as "Escape" or "Ctrl+z", unless it is being typed into a field.
 * @param {KeyboardEvent} event @param {Record<string, () => unknown>} actions
 */
export function onKey(event, actions) {
  const typing = /** @type {Element} */ (event.target).closest("input, select, dialog");
  const key = event.ctrlKey || event.metaKey ? `Ctrl+${event.key}` : event.key;
  if (typing || event.altKey || !Object.hasOwn(actions, key)) return;
  event.preventDefault();
  actions[key]();
}

/** @param {Record<string, () => unknown>} actions */
export const useKeys = (actions) =>
  useListener(document.body, "keydown", (event) => onKey(event, actions));

/**
 * A value that changes whenever one of these parts of the site does in the store.
 * @param {string[]} parts
 */
export function useRevision(parts) {
  const current = () => live.outlook && parts.map((part) => live.outlook?.revisions[part]).join();
  const [revision, setRevision] = useState(current);
  useListener(live, "frame", () => setRevision(current()));
  return revision;
}

/** Dispatches "change". It holds what is on the page although its refresh has failed. */
export const outdated = Object.assign(new EventTarget(), {
  /** @type {Set<Loaded<unknown>>} */
  loaded: new Set(),
});

/**
 * What a route gives, kept fresh: `every` so many seconds, and when its `revisions` change.
 * It makes one request at a time, and never gives the data of another address.
 *
 * When a refresh fails, the data stays and the shell says that it is old. It goes if the server
 * now refuses it, or if it follows the revision "forgotten" and a device has been forgotten since.
 * @param {string | null} path Null for nothing.
 * @param {Query} [query]
 * @param {{every?: number, revisions?: string[]}} [when]
 * @returns {Loaded<any>}
 */
export function useLoaded(path, query, { every, revisions = [] } = {}) {
  const update = useUpdate();
  const erasures = () => revisions.includes("forgotten") && live.outlook?.revisions.forgotten;
  const loaded = useMemo(() => loader(path, query, erasures, update), [path && url(path, query)]);
  const isOld = Boolean(loaded.error) && loaded.data !== undefined;
  useLayoutEffect(() => void loaded.reload(), [loaded, useRevision(revisions)]);
  useEvery(isOld ? Math.min(every ?? Infinity, RETRY_SECONDS) : (every ?? null), loaded.reload);
  useListener(live, "status", () => loaded.error && live.status === "live" && loaded.reload());
  useLayoutEffect(() => {
    if (!isOld) return;
    outdated.loaded.add(loaded);
    outdated.dispatchEvent(new Event("change"));
    return () => outdated.loaded.delete(loaded) && outdated.dispatchEvent(new Event("change"));
  }, [loaded, isOld]);
  return loaded;
}

/**
 * @param {string | null} path @param {Query | undefined} query
 * @param {() => unknown} erasures @param {() => void} update
 */
function loader(path, query, erasures, update) {
  /** @type {Promise<void> | null} */
  let loading = null;
  let again = false;
  let erased = erasures();

  async function load() {
    while (again && path) {
      again = false;
      const before = erasures();
      try {
        Object.assign(loaded, { data: await get(path, query), error: undefined });
        erased = before;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        loaded.error = error.message;
        if (erased !== erasures() || (error.status >= 400 && error.status < 500)) delete loaded.data;
      }
      update();
    }
  }

  /** @type {Loaded<unknown>} */
  const loaded = {
    reload() {
      again = true;
      loading ??= load().finally(() => {
        loading = null;
      });
      return loading;
    },
  };
  return loaded;
}
