// Health: whether the site's parts and its model are in order.

import { get, quietly } from "../api.js";
import { trouble } from "../connection.js";
import { every, h, render } from "../dom.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { modelFacts } from "./model.js";
import { GROUPS, needsAttention, partList } from "./parts.js";
import { transmitterChanges, transmitterConcerns, transmitterNote } from "./transmitters.js";

const PARTS_SECONDS = 3;
const TRANSMITTERS_SECONDS = 10;

export function healthView(signal) {
  const view = h(".view.health");
  let [health, reports] = [null, null];

  async function loadParts() {
    health = (await quietly(get("health"))) ?? health;
    draw();
  }

  async function loadTransmitters() {
    reports = (await quietly(get("health/transmitters"))) ?? reports;
    draw();
  }

  function draw() {
    if (!health) return;
    const known = (reports ?? []).reduce((sum, report) => sum + report.known, 0);
    const groups = GROUPS.map((group) => [
      group,
      health.parts.filter(({ kind }) => group.kinds.includes(kind)),
    ]);
    render(
      view,
      verdict(health, transmitterConcerns(reports ?? [])),
      groups.map(([{ title }, parts]) => {
        const working = parts.filter(({ condition }) => condition === "working").length;
        return tile(
          title,
          working,
          parts.length ? `of ${parts.length.toLocaleString()} working` : "none has reported",
        );
      }),
      tile("Transmitters", known, transmitterNote(reports ?? [])),
      card("Active model", modelFacts(health.models)),
      card("Transmitters since the survey", transmitterChanges(reports)),
      groups.map(([group, parts]) => card(group.title, partList(parts, group), "third")),
    );
  }

  every(PARTS_SECONDS, signal, loadParts);
  every(TRANSMITTERS_SECONDS, signal, loadTransmitters);
  loadParts();
  loadTransmitters();
  return view;
}

function verdict({ parts, models, concerns: stored }, ofTransmitters) {
  const lacksOnlyModel = ({ kind, condition }) =>
    kind === "worker" && condition === "faulty" && !models.length;
  const ailing = parts.filter((part) => needsAttention(part) && !lacksOnlyModel(part)).length;
  const concerns = [
    trouble()?.title,
    !models.length && "There is no model yet.",
    ailing && `${count(ailing, "part")} ${ailing === 1 ? "is" : "are"} not working.`,
    ...ofTransmitters,
    ...stored.map((text) => `${text[0].toUpperCase()}${text.slice(1)}.`),
  ].filter(Boolean);
  const [tone, glyph, title] = concerns.length
    ? ["warn", "alert", "Needs attention"]
    : ["good", "check", "All is in order"];
  const text =
    concerns.join(" ") ||
    "Workers are running with an active model, and nothing reports a problem.";
  return h(
    ".verdict.whole",
    { class: tone },
    h("span", icon(glyph)),
    h("div", h("h2", title), h("p.muted", text)),
  );
}

const tile = (title, number, note) =>
  h(".card.tile", h("span.muted", title), h("b", number.toLocaleString()), h("small", note));

const card = (title, content, width = "half") =>
  h("section.card", { class: width }, h("header", h("h2", title)), h(".scroll", content));
