// Light and dark, and the theme's colours as a canvas needs them.

import { forGood } from "./storage.js";

const SERIES = 8;
const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");
const resolved = new Map();
const seriesByName = new Map();

/** Dispatches "change". */
export const theme = new EventTarget();

export const isDark = () => (root.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark";

/** A choice that matches the system's is forgotten, so that the page follows the system again. */
export function toggleTheme() {
  if (isDark() === system.matches) forGood.theme = isDark() ? "light" : "dark";
  else delete forGood.theme;
  apply();
}

/** One of the colours in theme.css, such as `colour("accent")`. */
export function colour(name) {
  if (!resolved.has(name)) {
    const probe = document.body.appendChild(document.createElement("span"));
    probe.style.color = `var(--${name})`;
    resolved.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolved.get(name);
}

/** The name of a device's colour. They are assigned in turn, so that a few devices all differ. */
export function series(device) {
  if (!seriesByName.has(device)) seriesByName.set(device, nthSeries(seriesByName.size));
  return seriesByName.get(device);
}

export const nthSeries = (index) => `series-${index % SERIES}`;

function apply() {
  if (forGood.theme) root.dataset.theme = forGood.theme;
  else delete root.dataset.theme;
  resolved.clear();
  theme.dispatchEvent(new Event("change"));
}

system.addEventListener("change", apply);
apply();
