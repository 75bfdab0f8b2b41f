// @ts-check
// The site's live state, kept up to date from the server's stream.

import { get, quietly, send, url } from "./api.js";
import { navigate, route } from "./route.js";
import { series } from "./theme.js";

const MAX_EVENTS = 200;
const SILENCE_SECONDS = 7; // the server sends a frame at least every two
const RETRY_SECONDS = 2;

/** Dispatches "frame" with each frame as its detail, and "status" when it connects or is cut off. */
export const live = Object.assign(new EventTarget(), {
  status: "connecting", // or "live" or "lost"
  /** @type {Map<string, Device>} */
  devices: new Map(),
  /** @type {DeviceEvent[]} The newest first. */
  events: [],
  /** @type {Outlook | null} */
  outlook: null,
  simulated: false,
  lastFrame: 0,
  /** The server's time, since a wall screen's own clock may be wrong. */
  now: () => Date.now() / 1000 + skew,
});

let skew = 0;
let reading = new AbortController();
let timer = 0;

/** A hidden tab closes the stream: browsers allow only six connections to a server. */
export function follow() {
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) return connect();
    disconnect();
    setStatus("connecting");
  });
  connect();
}

function connect() {
  disconnect();
  reading = new AbortController();
  const { signal } = reading;
  timer = setTimeout(lose, SILENCE_SECONDS * 1000);
  read(signal).finally(() => signal.aborted || lose());
}

/** Until the stream ends. An EventSource could not send a token. @param {AbortSignal} signal */
async function read(signal) {
  const response = await send(url("stream"), { signal }).catch(() => null);
  const reader = response?.ok && response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const piece = await reader.read().catch(() => null);
    if (!piece || piece.done || signal.aborted) return;
    const events = (rest + piece.value).split("\n\n");
    rest = events.pop() ?? "";
    for (const event of events) take(JSON.parse(event.slice("data:".length)));
  }
}

function disconnect() {
  clearTimeout(timer);
  reading.abort();
}

async function lose() {
  disconnect();
  setStatus("lost");
  timer = setTimeout(connect, RETRY_SECONDS * 1000);
  const session = await quietly(get("/api/session"));
  if (session && !session.role) location.reload();
}

/**
 * @param {{now: number, whole: boolean, devices: Device[], events: DeviceEvent[], outlook: Outlook,
 *   truth: Record<string, Device["truth"]> | null}} frame
 */
function take(frame) {
  clearTimeout(timer);
  timer = setTimeout(lose, SILENCE_SECONDS * 1000);
  skew = frame.now - Date.now() / 1000;
  const before = live.devices;
  if (frame.whole) Object.assign(live, { devices: new Map(), events: [] });
  for (const device of frame.devices) {
    live.devices.set(device.device, Object.assign(device, { truth: frame.truth?.[device.device] }));
  }
  if (frame.whole) [...live.devices.keys()].sort().forEach(series); // the same colours on each visit
  live.events = [...frame.events.toReversed(), ...live.events].slice(0, MAX_EVENTS);
  Object.assign(live, {
    outlook: frame.outlook,
    simulated: Boolean(frame.truth),
    lastFrame: frame.now,
  });
  const { device: chosen = "" } = route().query;
  if (before.has(chosen) && !live.devices.has(chosen)) navigate({ device: null }); // it is forgotten
  setStatus("live");
  live.dispatchEvent(new CustomEvent("frame", { detail: frame }));
}

/** @param {string} status */
function setStatus(status) {
  if (status === live.status) return;
  live.status = status;
  live.dispatchEvent(new Event("status"));
}
