// @ts-check
// Whether what the page shows is up to date, and if not, why.

import { clock } from "./format.js";
import { icon } from "./icons.js";
import { pill } from "./parts.js";
import { live } from "./stream.js";
import { h } from "./ui.js";

/** @typedef {{tone: string, label: string, title: string, text: Child}} Trouble */

/** @returns {Trouble | null} */
export function trouble() {
  const { status, outlook, lastFrame } = live;
  if (status === "lost") {
    const since = lastFrame ? `Showing the site as it was at ${clock(lastFrame)}. ` : "";
    return {
      tone: "bad",
      label: "Offline",
      title: "Connection lost.",
      text: `${since}Reconnecting…`,
    };
  }
  if (!outlook) return null;
  if (!outlook.broker) {
    return {
      tone: "bad",
      label: "No broker",
      title: "The broker is out of reach.",
      text: "Positions are not being updated.",
    };
  }
  if (!outlook.store) {
    return {
      tone: "bad",
      label: "No store",
      title: "The store is out of reach.",
      text: "Positions are not being updated.",
    };
  }
  if (!outlook.workers) {
    const text = ["Nothing is located until you start ", h("code", "radiofix worker"), "."];
    return { tone: "warn", label: "No worker", title: "No worker is running.", text };
  }
  return null;
}

/** @param {Trouble | null} problem */
export function statusPill(problem) {
  if (problem) return pill(problem.label, problem.tone);
  return live.status === "live" ? pill("Live", "good") : pill("Connecting");
}

/** @param {Trouble | null} problem */
export const banner = (problem) =>
  problem &&
  h(
    ".alert",
    { class: problem.tone },
    icon("alert"),
    h("p", h("b", problem.title), " ", problem.text),
  );
