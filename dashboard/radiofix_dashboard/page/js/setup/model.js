// Fitting a model, comparing it with the active one, and finding weak spots.

import { call } from "../api.js";
import { toast } from "../dialogs.js";
import { h } from "../dom.js";
import { coordinates, count, FIGURES, joined, KINDS, metres, moment, percent } from "../format.js";
import { button, lines, link, pill, section, segments } from "../parts.js";
import { href } from "../route.js";
import { whichFloor } from "../site.js";
import { tally } from "../health/transmitters.js";
import { drawAreas } from "./areas.js";
import { Task } from "./task.js";

const MAX_MODELS = 10;
const MAX_SPOTS = 5;

export function modelStep(desk) {
  const { map } = desk;
  const [fitting, testing] = [new Task(desk.draw), new Task(desk.draw)];
  let [chosenKind, comparison, spots] = [null, null, null];

  const kinds = () =>
    Object.keys(KINDS).filter((each) =>
      [...desk.visits, ...desk.models.models].some((one) => one.kind === each),
    );
  const kind = () => chosenKind ?? kinds()[0] ?? "scan";
  const activations = () => desk.models.activations[kind()] ?? [];

  async function refit() {
    comparison = null;
    comparison = await fitting.run("models/refit", { query: { kind: kind() } });
    await desk.reload();
  }

  async function findWeakSpots() {
    const result = await testing.run("survey/weak-spots", { query: { kind: kind() } });
    spots = result?.areas.filter((area) => area.need != null);
    desk.draw();
  }

  async function switchModel(path) {
    const { id } = await call("POST", path, { query: { kind: kind() } });
    toast(`Workers are switching to ${id}`);
    spots = null;
    await desk.reload();
  }

  const activate = (id) => switchModel(`models/${id}/activate`);

  function chooseKind(chosen) {
    [chosenKind, comparison, spots] = [chosen, null, null];
    desk.draw();
  }

  function outcome({ model, before, after, basis, verdict, worse }) {
    const active = activations()[0] === model;
    return [
      h(
        "p.note",
        { class: worse ? "warn" : "good" },
        before || worse ? verdict : "The model is fitted.",
        active && " It is active.",
      ),
      after && comparisonTable(before, after),
      h("small", basis),
      active
        ? link("See it live", href("live"), "pin")
        : button(worse ? "Activate anyway" : "Activate the new model", () => activate(model), {
            class: !worse && "primary",
          }),
    ];
  }

  function modelRow({ id, pushed, active, summary: { survey, expected, update } }) {
    const figure = FIGURES.find(({ name }) => expected?.[name] != null);
    const accuracy =
      figure && `${figure.label.toLowerCase()} ${figure.show(expected[figure.name])}`;
    const scans = count(survey.scans, "scan");
    const action = active
      ? pill("Active", "good")
      : button("Activate", () => activate(id), { "aria-label": `Activate ${id}` });
    return h(
      "li.item",
      { key: id, title: id },
      lines(moment(pushed), update ? tally(update.changes) : joined(scans, accuracy)),
      action,
    );
  }

  function spotRow(area) {
    const onclick = () => {
      map.showFloor(area.floor);
      if (area.x != null) map.reveal([area.x, area.y]);
    };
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

  return {
    done: () => desk.models.models.some(({ active }) => active),
    draw(painter) {
      const label = (area) => (area.error == null ? percent(area.room_hit) : area.error.toFixed(1));
      const least = spots?.at(-1)?.need;
      const strength = ({ need }) => ((need - least) / (1 - least || 1)) ** 2;
      drawAreas(painter, map.floor, spots ?? [], (area) => ({
        tone: "bad",
        strength: strength(area),
        label: label(area),
      }));
    },
    legend: () =>
      spots?.length > 0 &&
      h(
        "span",
        h("span.dot.bad"),
        spots[0].error == null
          ? "Share in the right room"
          : "Error in metres; redder needs surveying more",
      ),
    panel() {
      const scans = desk.visits
        .filter((visit) => visit.kind === kind())
        .reduce((sum, visit) => sum + visit.scans, 0);
      const models = desk.models.models.filter((model) => model.kind === kind());
      return [
        section(
          "Fit a model",
          kinds().length > 1 && segments("Model for", Object.entries(KINDS), kind(), chooseKind),
          h(
            "p.muted",
            scans
              ? `Learns from the ${count(scans, "stored scan")}.${models.length ? " You see how it compares before it goes live." : ""}`
              : [
                  "Survey some places first, or add a file with ",
                  h("code", "radiofix surveys import"),
                  ".",
                ],
          ),
          fitting.running
            ? fitting.progress()
            : button(models.length ? "Refit and compare" : "Fit", refit, {
                glyph: "model",
                class: !comparison && "primary",
                disabled: !scans,
              }),
          comparison && outcome(comparison),
        ),
        activations().length > 0 &&
          scans > 0 &&
          section(
            "Weak spots",
            testing.running
              ? testing.progress()
              : button("Find where to survey more", findWeakSpots, { glyph: "search" }),
            spots?.length === 0 &&
              h("p.note", "The survey is still too small to hold any of it out for a test."),
            spots?.length > 0 && h("ul.boxed", spots.slice(0, MAX_SPOTS).map(spotRow)),
          ),
        models.length > 0 &&
          section(
            "Models",
            h(
              "ul.boxed",
              models.filter((model, index) => index < MAX_MODELS || model.active).map(modelRow),
            ),
            button("Roll back", () => switchModel("models/rollback"), {
              glyph: "undo",
              disabled: activations().length < 2,
            }),
          ),
      ];
    },
  };
}

function comparisonTable(before, after) {
  const row = ({ name, label, show, better }) => {
    const was = before?.[name];
    const changed = was != null && show(was) !== show(after[name]);
    const tone = changed && ((after[name] - was) * better > 0 ? "good" : "bad");
    return h(
      "tr",
      h("td", label),
      before && h("td", was == null ? "–" : show(was)),
      h("td", { class: tone }, show(after[name])),
    );
  };
  const head = h("tr", h("th", "On held-out scans"), before && h("th", "Before"), h("th", "New"));
  return h(
    "table.comparison",
    h("thead", head),
    h("tbody", FIGURES.filter(({ name }) => after[name] != null).map(row)),
  );
}
