// @ts-check
// Saying at once that no device can be in rooms that have been drawn or imported.

import { useLoaded } from "../hooks.js";
import { h } from "../ui.js";

export function DrawingDoubts() {
  /** @type {Loaded<string[]>} */
  const { data = [] } = useLoaded("site/doubts", {}, { revisions: ["site", "models"] });
  return data.map((text) => h("p.note.warn", { role: "status" }, `${text[0].toUpperCase()}${text.slice(1)}.`));
}
