// @ts-check
// Health: whether the site's parts and its model are in order.

import { trouble } from "../connection.js";
import { sum } from "../format.js";
import { useLoaded } from "../hooks.js";
import { card, pending } from "../parts.js";
import { h } from "../ui.js";
import { verdict } from "./findings.js";
import { modelFacts } from "./model.js";
import { GROUPS, partList } from "./parts.js";
import { transmitterChanges, transmitterNote } from "./transmitters.js";

const PARTS_SECONDS = 3;
const TRANSMITTERS_SECONDS = 10;

export function HealthView() {
  /** @type {Loaded<Health & {findings: import("./findings.js").Finding[]}>} */
  const loaded = useLoaded("health", {}, { every: PARTS_SECONDS });
  /** @type {Loaded<import("./transmitters.js").Report[]>} */
  const checked = useLoaded("health/transmitters", {}, { every: TRANSMITTERS_SECONDS });
  const [health, reports] = [loaded.data, checked.data];
  if (!health) return h(".view", pending(loaded));
  const groups = GROUPS.map((group) => ({
    group,
    parts: health.parts.filter(({ kind }) => group.kinds.includes(kind)),
  }));
  return h(
    ".view.health",
    verdict(health.findings, loaded.error ? `This is out of date: ${loaded.error}.` : cutOff()),
    groups.map(({ group, parts }) =>
      tile(
        group.title,
        parts.filter(({ condition }) => condition === "working").length,
        parts.length ? `of ${parts.length.toLocaleString()} working` : "none has reported",
      ),
    ),
    reports
      ? tile("Transmitters", sum(reports.map(({ known }) => known)), transmitterNote(reports))
      : tile("Transmitters", "–", checked.error ? "not known" : "checking…"),
    card("Active model", modelFacts(health.models), { look: "half" }),
    card(
      "Changes in transmitters",
      reports ? transmitterChanges(reports) : pending(checked),
      { look: "half" },
    ),
    groups.map(({ group, parts }) =>
      card(group.title, partList(parts, group, loaded.reload), { look: "third" }),
    ),
  );
}

/** The page's own link, and the dashboard's to the broker and the store. */
function cutOff() {
  const problem = trouble();
  return problem?.tone === "bad" ? problem.title : undefined;
}

/** @param {string} title @param {number | string} figure @param {string} note */
const tile = (title, figure, note) =>
  h(".card.tile", h("span.muted", title), h("b", figure.toLocaleString()), h("small", note));
