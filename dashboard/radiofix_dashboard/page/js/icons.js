// @ts-check
// Line icons on a 24-unit square.

import { h } from "./ui.js";

/** @param {number} x @param {number} y @param {number} r */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** @type {Record<string, string>} */
const PATHS = {
  again: "M20 12a8 8 0 1 1-2.5-5.8M18 2.5v4.3h-4.3",
  alert: "M12 4 2.5 20h19ZM12 10v4.5M12 17.3v.2",
  back: "M15 5l-7 7 7 7",
  battery: "M3 7h16v10H3ZM22 10.5v3M6.5 10.5v3",
  bell: "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4ZM10 20h4",
  chart: "M5 20v-8M12 20V4M19 20V9",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: `${circle(12, 12, 9)}M12 7v5l3.5 2`,
  cross: "M6 6l12 12M18 6 6 18",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  down: "M5 9l7 7 7-7",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19ZM14 6.5l3.5 3.5",
  enter: "M14 4h6v16h-6M3 12h11M10 8l4 4-4 4",
  file: "M6 3h8l5 5v13H6ZM14 3v5h5",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  forward: "M9 5l7 7-7 7",
  keys: "M3 6h18v12H3ZM7 10h.1M11 10h.1M15 10h2M8 14h8",
  leave: "M10 4H4v16h6M10 12h11M17 8l4 4-4 4",
  lock: "M5 11h14v9H5ZM8 11V8a4 4 0 0 1 8 0v3",
  map: "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2ZM9 4v14M15 6v14",
  minus: "M5 12h14",
  model: "M12 3l9 5-9 5-9-5ZM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5Z",
  pause: "M7 5h3v14H7ZM14 5h3v14h-3Z",
  pin: `M12 21s7-6 7-11a7 7 0 0 0-14 0c0 5 7 11 7 11Z${circle(12, 10, 2.5)}`,
  play: "M8 5l11 7-11 7Z",
  plus: "M5 12h14M12 5v14",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  rooms: "M4 4h16v16H4ZM4 13h7v7M11 4v5M15 13h5",
  ruler: "M3 16 16 3l5 5L8 21ZM8 11l2 2M12 7l2 2",
  screen: "M3 5h18v11H3ZM8 20h8M12 16v4",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  signal: `M3 10a13 13 0 0 1 18 0M6.5 14a8 8 0 0 1 11 0${circle(12, 18, 1)}`,
  sliders: `M4 7h9M19 7h1M4 17h1M11 17h9${circle(16, 7, 2.5)}${circle(8, 17, 2.5)}`,
  sun: `${circle(12, 12, 4)}M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M17.5 17.5 19 19M5 19l1.5-1.5M17.5 6.5 19 5`,
  tag: "M3 3h9l9 9-9 9-9-9ZM8 8h.1",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  truth: "M12 3l9 9-9 9-9-9Z",
  undo: "M4 9h10a5.5 5.5 0 0 1 0 11H9M8 4.5 3.5 9 8 13.5",
  up: "M5 15l7-7 7 7",
  upload: "M12 16V5M7.5 9 12 4.5 16.5 9M5 20h14",
};

/** @param {string} name */
export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: PATHS[name] }));
