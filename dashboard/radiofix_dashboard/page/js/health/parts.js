// The lists of workers, agents, receivers and bridges.

import { h } from "../dom.js";
import { ago, byName, count, duration, joined } from "../format.js";
import { empty, pill } from "../parts.js";
import { live } from "../stream.js";

const MAX_LISTED = 100;
const CONDITIONS = {
  working: { label: "Working", tone: "good", rank: 2 },
  faulty: { label: "Problem", tone: "bad", rank: 0 },
  silent: { label: "Silent", tone: "warn", rank: 0 },
  offline: { label: "Offline", rank: 1 },
};

export const GROUPS = [
  {
    title: "Workers",
    kinds: ["worker"],
    advice: () => ["Start one with ", h("code", "radiofix worker"), "."],
  },
  {
    title: "Agents",
    kinds: ["agent"],
    advice: () => ["Devices that run ", h("code", "radiofix agent"), " report here."],
  },
  {
    title: "Receivers",
    kinds: ["receiver", "bridge"],
    advice: () => [
      "Fixed receivers hear tags. ",
      h("code", "radiofix bridge"),
      " takes in ESPresense and Theengs nodes.",
    ],
  },
];

/** A laptop or a spare worker may be off for good reason; a fixed receiver should never be. */
export const needsAttention = ({ kind, condition }) =>
  CONDITIONS[condition].rank === 0 ||
  (condition === "offline" && ["receiver", "bridge"].includes(kind));

export function partList(parts, { title, advice }) {
  if (!parts.length) return empty("signal", `No ${title.toLowerCase()}`, advice());
  const worstFirst = parts.toSorted(
    (a, b) => CONDITIONS[a.condition].rank - CONDITIONS[b.condition].rank || byName(a.name, b.name),
  );
  const more = parts.length - MAX_LISTED;
  return h(
    "ul",
    worstFirst.slice(0, MAX_LISTED).map(row),
    more > 0 && h("li.item.muted", `${more.toLocaleString()} more`),
  );
}

function row(part) {
  const { label, tone = needsAttention(part) && "bad" } = CONDITIONS[part.condition];
  const details = joined(
    part.problem,
    part.kind === "bridge" && "bridge",
    part.scanner,
    part.scan_age != null && `last scan ${duration(part.scan_age)} old`,
    part.answered != null && `${count(part.answered, "scan")} answered`,
    part.dropped > 0 && `${part.dropped.toLocaleString()} dropped`,
    part.reported && `reported ${ago(live.now() - part.reported)}`,
  );
  return h(
    "li.item",
    { key: `${part.kind}/${part.name}` },
    h("span.lines", h("b.clip", part.name), h("small", details)),
    pill(label, tone),
  );
}
