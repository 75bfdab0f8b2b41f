// Numbers, times and places as people read them. Unknown values stay null.

const TIME = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", month: "short" });
const MOMENT = new Intl.DateTimeFormat([], {
  dateStyle: "medium",
  timeStyle: "short",
  hourCycle: "h23",
});

export const clock = (time) => TIME.format(time * 1000);
export const day = (time) => DAY.format(time * 1000);
export const moment = (time) => MOMENT.format(time * 1000);
export const byName = new Intl.Collator([], { numeric: true }).compare;

export const metres = (value) => (value == null ? null : `${value.toFixed(value < 100 ? 1 : 0)} m`);
export const percent = (share) => (share == null ? null : `${Math.round(share * 100)}%`);
export const count = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${Math.round(minutes / 1440)} days`;
}

export const ago = (seconds) => (seconds < 5 ? "just now" : `${duration(seconds)} ago`);

/** "Floor 3" and "Floor B1", but "Basement". */
export const floorLabel = (name) =>
  name != null && /^\D?-?[\d.]+\D?$/.test(name) ? `Floor ${name}` : name;

export const coordinates = ({ x, y }) => (x == null ? null : `${x.toFixed(1)}, ${y.toFixed(1)} m`);

/** A model's figures, each with its label, its format, and whether more is better. */
export const FIGURES = [
  { name: "mean", label: "Mean error", show: (value) => `${value.toFixed(2)} m`, better: -1 },
  { name: "p95", label: "95% are within", show: metres, better: -1 },
  { name: "room_hit", label: "Right room", show: percent, better: 1 },
  { name: "floor_hit", label: "Right floor", show: percent, better: 1 },
];

export const KINDS = { scan: "Devices that scan", heard: "Tags" };
