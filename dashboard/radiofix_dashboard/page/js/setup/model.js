// @ts-check
// Fitting a model, comparing it with the active one, and finding weak spots.

import { call } from "../api.js";
import { toast } from "../dialogs.js";
import {
  coordinates,
  count,
  FIGURES,
  joined,
  KINDS,
  metres,
  moment,
  percent,
  sentence,
  sum,
} from "../format.js";
import { tally } from "../health/transmitters.js";
import { viewport } from "../map/viewport.js";
import { button, lines, link, paged, pill, section, segments } from "../parts.js";
import { href, navigate, route } from "../route.js";
import { currentFloor, showFloor, whichFloor } from "../site.js";
import { h, useLayoutEffect } from "../ui.js";
import { drawAreas } from "./areas.js";
import { Desk } from "./desk.js";
import { progress } from "./jobs.js";

/**
 * @typedef {Place & {size: number | null, error: number | null, room_hit: number | null, taken_for: string | null, need: number}} Spot
 * @typedef {{model: string, before: Figures | null, after: Figures | null, basis: string, verdict: string, active: boolean, worse: boolean}} Comparison
 */

/** @param {{work: Work}} props */
export function ModelStep({ work }) {
  const { jobs } = work;
  const kinds = /** @type {Kind[]} */ (Object.keys(KINDS)).filter((each) =>
    [...work.visits, ...work.models].some((one) => one.kind === each),
  );
  const kind = kinds.find((one) => one === route().query.kind) ?? kinds[0] ?? "scan";
  const [active, previous] = work.activations[kind] ?? [];
  const models = work.models.filter((model) => model.kind === kind);
  const scans = sum(work.visits.filter((visit) => visit.kind === kind).map((visit) => visit.scans));
  const [fitting, testing] = ["fit", "weak-spots"].map((one) =>
    jobs.running.find(({ task }) => task === one),
  );
  const [fitted, tested] = [jobs.last("fit"), jobs.last("weak-spots")].map((job) =>
    job?.about.kind === kind ? job : undefined,
  );
  useLayoutEffect(() => void (fitted && work.reload()), [fitted?.id]);
  /** @type {Comparison | false | undefined} */
  const comparison =
    !fitting && models.some(({ id }) => id === fitted?.result?.model) && fitted?.result;
  /** @type {Spot[] | undefined} */
  const spots =
    tested?.about.model === active
      ? tested?.result?.areas.filter((/** @type {Spot} */ area) => area.need != null)
      : undefined;

  /** @param {string} path @param {Query} [query] */
  async function switchModel(path, query) {
    const { id } = await call("POST", path, { query }).finally(work.reload);
    toast(`Workers are switching to ${id}`);
  }

  /** @param {string} id */
  const activate = (id) => switchModel(`models/${id}/activate`);

  /** @param {Comparison} comparison */
  function outcome(comparison) {
    const { model, before, basis, verdict } = comparison;
    const held = comparison.worse || !comparison.active;
    const expected = models.find(({ id }) => id === model)?.summary.expected;
    return [
      h(
        "p.note",
        { class: held ? "warn" : "good" },
        before || held ? verdict : "The model is fitted.",
        active === model && " It is active.",
      ),
      (expected || before) && figuresTable(expected, comparison),
      h("small", before && "Change is from the model that was active, on the same scans. ", basis),
      active === model
        ? link("See it live", href("live"), "pin")
        : button(held ? "Activate anyway" : "Activate the new model", () => activate(model), {
            class: !held && "primary",
          }),
    ];
  }

  /** @param {ModelFacts} model */
  function modelRow({ id, pushed, summary: { survey, expected, update, calibration } }) {
    const figure = FIGURES.find(({ name }) => expected?.[name] != null);
    const accuracy =
      figure && `${figure.label.toLowerCase()} ${figure.show(expected?.[figure.name] ?? 0)}`;
    return h(
      "li.item",
      { key: id, title: id },
      lines(
        moment(pushed),
        (update && tally(update.changes)) ||
          (calibration
            ? joined(
                calibration.scans ? "Calibrated from use" : "From positions",
                survey.places > 0 && count(survey.places, "surveyed place"),
              )
            : joined(count(survey.scans, "scan"), accuracy)),
      ),
      id === active
        ? pill("Active", "good")
        : button("Activate", () => activate(id), { "aria-label": `Activate ${id}` }),
    );
  }

  /** @type {MapView} */
  const map = {
    draw(painter) {
      const least = spots?.at(-1)?.need ?? 0;
      drawAreas(painter, currentFloor(), spots ?? [], ({ need, error, room_hit: hit }) => ({
        tone: "bad",
        strength: ((need - least) / (1 - least || 1)) ** 2,
        label: error == null ? percent(hit) : error.toFixed(1),
      }));
    },
    legend:
      spots?.[0] &&
      h(
        "span",
        h("span.dot.bad"),
        spots[0].error == null
          ? "Share in the right room"
          : "Error in metres; survey the redder more",
      ),
  };
  const calibration = models.find(({ id }) => id === active)?.summary.calibration;
  const withNoSurvey = calibration
    ? "A survey is optional. If you survey some places, refit to add them."
    : "Place three or more radios, and a model is made by itself. Or else survey some places first, or import a survey file.";
  const promise = models.length ? " It goes live if it does as well as the active one." : "";
  return h(
    Desk,
    { work, map, shown: fitting },
    calibration &&
      section(
        "From the radios' positions",
        h(
          "p.note.good",
          calibration.scans
            ? `Devices are located by a model that has calibrated itself from ${count(calibration.scans, "scan")}. It goes on learning as they move about.`
            : "Devices are located already. The model calibrates itself once they have moved about for a few minutes.",
        ),
      ),
    section(
      "Fit a model",
      kinds.length > 1 &&
        segments("Model for", Object.entries(KINDS), kind, (one) => navigate({ kind: one })),
      h(
        "p.muted",
        scans ? `Learns from the ${count(scans, "stored scan")}.${promise}` : withNoSurvey,
      ),
      fitting
        ? progress(fitting)
        : button(
            models.length ? "Refit and compare" : "Fit",
            () => jobs.start("models/refit", { query: { kind } }),
            {
              glyph: "model",
              class: !comparison && "primary",
              disabled: !scans,
            },
          ),
      !fitting &&
        fitted?.error &&
        h("p.note.bad", `The last fit failed. ${sentence(fitted.error)}`),
      comparison && outcome(comparison),
    ),
    Boolean(active && scans) &&
      section(
        "Weak spots",
        button(
          "Find where to survey more",
          () => jobs.start("survey/weak-spots", { query: { kind } }),
          { glyph: "search", disabled: Boolean(testing) },
        ),
        spots?.length === 0 &&
          h("p.note", "The survey is still too small to hold any of it out for a test."),
        paged("ul.boxed", spots ?? [], spotRow, { step: 5 }),
      ),
    models.length > 0 &&
      section(
        "Models",
        paged("ul.boxed", models, modelRow, {
          step: Math.max(10, models.findIndex(({ id }) => id === active) + 1),
        }),
        button("Roll back", () => switchModel("models/rollback", { kind, active }), {
          glyph: "undo",
          disabled: !previous,
        }),
      ),
  );
}

/** @param {Spot} area */
function spotRow(area) {
  function onclick() {
    showFloor(area.floor);
    if (area.x != null && area.y != null) viewport.reveal([area.x, area.y]);
  }
  const fault =
    area.error == null
      ? `right ${percent(area.room_hit)} of the time`
      : `${metres(area.error)} off`;
  const place = joined(area.room, coordinates(area), whichFloor(area.floor));
  return h(
    "li",
    h(
      "button.item",
      { onclick },
      lines(place, joined(fault, area.taken_for && `taken for ${area.taken_for}`)),
    ),
  );
}

/**
 * The model's figures are those of its own fit, as everywhere else. The comparison tests easier
 * scans, so only its changes are shown.
 * @param {Figures | undefined} expected @param {Comparison} comparison
 */
function figuresTable(expected, { before, after, worse }) {
  const rows = FIGURES.map(({ name, label, show, better }) => {
    const [own, was, is] = [expected?.[name], before?.[name], after?.[name]];
    if (own == null && is == null) return null;
    const change = was == null || is == null ? null : changeOf(was, is, better);
    const tone = change?.gain ? (change.gain > 0 ? "good" : worse && "bad") : false;
    return h(
      "tr",
      h("td", label),
      h("td", own == null ? "–" : show(own)),
      before && h("td", { class: tone }, change?.text ?? "–"),
    );
  });
  const head = h("tr", h("th", "On held-out scans"), h("th", "New"), before && h("th", "Change"));
  return h("table.comparison", h("thead", head), h("tbody", rows));
}

/**
 * An error changes by a percentage of itself, and a hit rate by points.
 * @param {number} was @param {number} is @param {number} better 1 for a hit rate, -1 for an error.
 */
function changeOf(was, is, better) {
  if (better < 0 && !was && is) return null;
  const size = +(100 * (better > 0 || !was ? is - was : is / was - 1)).toFixed(1);
  const text = `${size > 0 ? "+" : "−"}${Math.abs(size).toFixed(1)}${better > 0 ? " points" : "%"}`;
  return { gain: size * better, text: size ? text : "None" };
}
