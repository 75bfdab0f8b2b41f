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
      "Nothing can be located until radios have been placed, or a survey has been fitted.",
      action,
    );
  }
  /** @param {ModelFacts} model */
  const one = ({ id, kind, pushed, summary: { survey, expected, calibration } }) =>
    h(
      ".padded.stack",
      h("p.muted", `${KINDS[kind]} · `, h("span.mono", id), ` · ${moment(pushed)}`),
      facts([
        ...FIGURES.map(({ name, label, show }) => {
          const value = expected?.[name];
          return /** @type {[string, Child]} */ ([label, value == null ? null : show(value)]);
        }),
        ["Map", calibration && (calibration.scans ? "From positions" : "From positions, not calibrated yet")],
        ["Calibrated by", calibration?.scans ? count(calibration.scans, "scan") : null],
        ["Survey", survey.scans ? count(survey.scans, "scan") : null],
        ["Places", survey.scans ? survey.places.toLocaleString() : null],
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
