// @ts-check
// The active models.

import { isEditor } from "../api.js";
import { count, FIGURES, KINDS, moment } from "../format.js";
import { empty, facts, link } from "../parts.js";
import { href } from "../route.js";
import { h } from "../ui.js";

/** @param {ModelFacts[]} models */
export function modelFacts(models) {
  if (!models.length) {
    const action = isEditor() && link("Set up this site", href("setup"));
    return empty(
      "model",
      "No model yet",
      "Nothing can be located until a survey has been fitted.",
      action,
    );
  }
  /** @param {ModelFacts} model */
  const one = ({ id, kind, pushed, summary: { survey, expected } }) =>
    h(
      ".padded.stack",
      h("p.muted", `${KINDS[kind]} · `, h("span.mono", id), ` · ${moment(pushed)}`),
      facts([
        ...FIGURES.map(({ name, label, show }) => {
          const value = expected?.[name];
          return /** @type {[string, Child]} */ ([label, value == null ? null : show(value)]);
        }),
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
