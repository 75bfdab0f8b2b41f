// The active models, and how the transmitters have changed since their surveys.

import { session } from "../api.js";
import { h } from "../dom.js";
import { count, FIGURES, KINDS, moment } from "../format.js";
import { empty, facts, link, pill } from "../parts.js";
import { href } from "../route.js";

const MAX_LISTED = 100;
const CHANGES = {
  vanished: { label: "Vanished", tone: "bad" },
  shifted: { label: "Shifted", tone: "warn" },
  appeared: { label: "Appeared" },
};

export function modelFacts(models) {
  if (!models.length) {
    const action = session.role === "editor" && link("Set up this site", href("setup"));
    return empty(
      "model",
      "No model yet",
      "Nothing can be located until a survey has been fitted.",
      action,
    );
  }
  const one = ({ id, kind, pushed, summary: { survey, expected } }) =>
    h(
      ".padded.stack",
      h("p.muted", `${KINDS[kind]} · `, h("span.mono", id), ` · ${moment(pushed)}`),
      facts([
        ...FIGURES.map(({ name, label, show }) => [
          label,
          expected?.[name] == null ? null : show(expected[name]),
        ]),
        ["Survey", count(survey.scans, "scan")],
        ["Places", survey.places.toLocaleString()],
      ]),
      h(
        "small",
        expected
          ? "Accuracy on survey scans that were held out of the fit."
          : "Its accuracy has not been measured.",
      ),
    );
  return models.map(one);
}

export function transmitterChanges(reports) {
  if (!reports?.length)
    return empty(
      "signal",
      reports ? "Nothing to compare with" : "Checking…",
      reports && "This takes an active model.",
    );
  const row = ({ transmitter, what, evidence }) =>
    h(
      "li.item",
      h("span.lines", h("span.mono.clip", transmitter), h("small", evidence)),
      pill(CHANGES[what].label, CHANGES[what].tone),
    );
  const one = ({ kind, known, sampled, changes, caveat }) => {
    const compared = `${count(known, kind === "scan" ? "transmitter" : "receiver")} compared with ${count(sampled, "recent scan")}.`;
    if (!changes.length)
      return caveat
        ? empty("clock", "Not fully checked", caveat)
        : empty("check", "As the survey found them", compared);
    return h(
      "ul",
      changes.slice(0, MAX_LISTED).map(row),
      h("li.item.muted", caveat ?? `${compared} Survey again near those that changed, and refit.`),
    );
  };
  return reports.map((report) => h("div", one(report)));
}
