// @ts-check
// The lists of workers, agents, receivers and bridges.

import { call, isEditor } from "../api.js";
import { confirmed } from "../dialogs.js";
import { ago, byName, count, duration, joined, moment } from "../format.js";
import { empty, iconButton, lines, paged, pill } from "../parts.js";
import { radioName } from "../site.js";
import { live } from "../stream.js";
import { h } from "../ui.js";

const CONDITIONS = {
  working: { label: "Working", tone: "good", rank: 2 },
  faulty: { label: "Problem", tone: "bad", rank: 0 },
  deaf: { label: "Deaf", tone: "bad", rank: 0 },
  silent: { label: "Silent", tone: "warn", rank: 0 },
  offline: { label: "Offline", tone: "warn", rank: 1 },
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
    advice: () => ["Phones, and devices that run ", h("code", "radiofix agent"), ", report here."],
  },
  {
    title: "Receivers",
    kinds: ["receiver", "bridge"],
    advice: () => [
      "Fixed receivers hear tags. ",
      h("code", "radiofix bridge"),
      " takes in nodes, gateways and access points.",
    ],
  },
];

/** @param {Part[]} parts @param {typeof GROUPS[0]} group @param {() => unknown} reload */
export function partList(parts, { title, advice }, reload) {
  const worstFirst = parts.toSorted(
    (a, b) => CONDITIONS[a.condition].rank - CONDITIONS[b.condition].rank || byName(a.name, b.name),
  );
  return (
    paged("ul", worstFirst, (part) => row(part, reload)) ||
    empty("signal", `No ${title.toLowerCase()}`, advice())
  );
}

/** @param {Part} part @param {() => unknown} reload */
function row(part, reload) {
  const { kind, name, condition, reported } = part;
  const { label, tone } = CONDITIONS[condition];
  const isDown = condition === "offline" || condition === "silent";
  const elapsed = reported ? Math.max(0, live.now() - reported) : 0;
  const details = joined(
    part.problem,
    condition === "deaf" && "reports far less than usual: check its power, or restart it",
    kind === "bridge" && "bridge",
    part.scanner,
    part.scan_age != null && `last known scan ${duration(part.scan_age + elapsed)} ago`,
    part.answered != null && `${count(part.answered, "scan")} answered`,
    part.dropped && `${part.dropped.toLocaleString()} dropped`,
    reported && (isDown ? `${condition} since ${moment(reported)}` : `reported ${ago(elapsed)}`),
  );
  const loses = kind === "receiver" ? "It loses its room, and surveys no longer wait for it. " : "";
  const retire = () =>
    confirmed(
      `Take ${name} off the list?`,
      "Take off",
      `${loses}It comes back if it reports again.`,
      async () => {
        await call("DELETE", "health/part", { query: { kind, name } });
        await reload();
      },
    );
  return h(
    "li.item",
    { key: `${kind}/${name}` },
    lines(h("b", kind === "receiver" ? radioName(name) : name), details),
    pill(label, !(kind === "worker" && isDown) && tone), // each start of a worker has a new name
    isEditor() &&
      (isDown || condition === "deaf") &&
      kind !== "worker" &&
      iconButton("trash", `Take ${name} off the list`, retire),
  );
}
