// @ts-check
// What the site's checks have found. The server judges; this only shows it.

import { count, sentence } from "../format.js";
import { icon } from "../icons.js";
import { pill } from "../parts.js";
import { h } from "../ui.js";

/**
 * @typedef {object} Finding
 * @property {string} code
 * @property {"fault" | "warning" | "note"} severity
 * @property {string} cause
 * @property {string} fix
 */

const SEVERITIES = {
  fault: { label: "Fault", tone: "bad" },
  warning: { label: "Warning", tone: "warn" },
  note: { label: "Note", tone: undefined },
};

/**
 * @param {Finding[]} findings The worst first.
 * @param {string | undefined} doubt Why they may be out of date.
 */
export function verdict(findings, doubt) {
  const bySeverity = Map.groupBy(findings, ({ severity }) => severity);
  const counts = Array.from(bySeverity, ([severity, own]) => count(own.length, severity));
  const [tone, glyph, title] = headline(findings, doubt);
  const summary = doubt ?? (counts.join(", ") || "Every check has passed.");
  return h(
    "section.verdict.whole",
    h("header", { class: tone }, h("span", icon(glyph)), h("div", h("h2", title), h("p.muted", summary))),
    findings.length > 0 && h(".card", findings.map(row)),
  );
}

/** @param {Finding[]} findings @param {string | undefined} doubt */
function headline([worst, ...others], doubt) {
  if (doubt || (worst && worst.severity !== "note"))
    return [worst?.severity === "fault" ? "bad" : "warn", "alert", "Needs attention"];
  if (!worst) return ["good", "check", "All is in order"];
  const isNew = [worst, ...others].some(({ code }) => code === "not_set_up");
  return isNew ? ["new", "sliders", "Not set up yet"] : ["good", "check", "No faults"];
}

/** @param {Finding} finding */
function row({ code, severity, cause, fix }) {
  const { label, tone } = SEVERITIES[severity];
  return h(
    "article.finding",
    pill(label, tone),
    h("div", h("b", prose(cause)), h("p.muted", prose(fix))),
    h("small.mono", code),
  );
}

/**
 * A clause as a sentence, with what stands in backticks as code.
 * @param {string} text
 */
const prose = (text) =>
  `${sentence(text)}.`.split("`").map((piece, at) => (at % 2 ? h("code", piece) : piece));
