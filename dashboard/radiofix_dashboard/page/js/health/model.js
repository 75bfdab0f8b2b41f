// The active models.

import { session } from "../api.js";
import { h } from "../dom.js";
import { count, FIGURES, KINDS, moment } from "../format.js";
import { empty, facts, link } from "../parts.js";
import { href } from "../route.js";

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
