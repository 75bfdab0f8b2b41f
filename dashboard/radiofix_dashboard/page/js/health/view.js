// @ts-check
// Health: whether the site's parts and its model are in order.

import { trouble } from "../connection.js";
import { count, sentence, sum } from "../format.js";
import { useLoaded } from "../hooks.js";
import { icon } from "../icons.js";
import { card, pending } from "../parts.js";
import { h } from "../ui.js";
import { modelFacts } from "./model.js";
import { GROUPS, needsAttention, partList } from "./parts.js";
import { transmitterChanges, transmitterConcerns, transmitterNote } from "./transmitters.js";

const PARTS_SECONDS = 3;
const TRANSMITTERS_SECONDS = 10;

export function HealthView() {
  /** @type {Loaded<Health>} */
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
    verdict(health, [
      loaded.error && `This is out of date: ${loaded.error}.`,
      ...transmitterConcerns(reports ?? []),
    ]),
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
      "Transmitters since the survey",
      reports ? transmitterChanges(reports) : pending(checked),
      { look: "half" },
    ),
    groups.map(({ group, parts }) =>
      card(group.title, partList(parts, group, loaded.reload), { look: "third" }),
    ),
  );
}

/** @param {Health} health @param {unknown[]} more */
function verdict({ parts, models, concerns: stored }, more) {
  /** @param {Part} part */
  const lacksOnlyModel = ({ kind, condition }) =>
    kind === "worker" && condition === "faulty" && !models.length;
  const ailing = Map.groupBy(
    parts.filter((part) => needsAttention(part) && !lacksOnlyModel(part)),
    ({ kind, condition }) => `${kind} ${condition}`,
  );
  const concerns = [
    trouble()?.title,
    !models.length && "There is no model yet.",
    ...Array.from(ailing.values(), ([{ kind, condition }, ...others]) => {
      return `${count(others.length + 1, kind)} ${others.length ? "are" : "is"} ${condition}.`;
    }),
    ...more,
    ...stored.map((text) => `${sentence(text)}.`),
  ].filter(Boolean);
  const [tone, glyph, title] = concerns.length
    ? ["warn", "alert", "Needs attention"]
    : ["good", "check", "All is in order"];
  const fine = "Workers are running with an active model, and nothing reports a problem.";
  return h(
    ".verdict.whole",
    { class: tone },
    h("span", icon(glyph)),
    h("div", h("h2", title), h("p.muted", concerns.join(" ") || fine)),
  );
}

/** @param {string} title @param {number | string} figure @param {string} note */
const tile = (title, figure, note) =>
  h(".card.tile", h("span.muted", title), h("b", figure.toLocaleString()), h("small", note));
