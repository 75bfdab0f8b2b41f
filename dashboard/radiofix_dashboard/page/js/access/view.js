// @ts-check
// Access: the audit log, and machines' tokens.

import { url } from "../api.js";
import { joined, matches, moment } from "../format.js";
import { useLoaded } from "../hooks.js";
import { card, empty, lines, link, paged, pending, pill, searchBox } from "../parts.js";
import { navigate, route } from "../route.js";
import { h } from "../ui.js";
import { visitor } from "../visitor.js";
import { Tokens } from "./tokens.js";

const REFRESH_SECONDS = 30;
const LIMIT = 1000;

/**
 * @typedef {Record<"who" | "via" | "address" | "action" | "what" | "detail" | "outcome", string>
 *   & Record<"t" | "count" | "last", number>} Entry
 */

export function Access() {
  // Home Assistant's ingress admits only its own users, so no token could be used.
  const tokens = visitor.via !== "home-assistant" && h(".stack", h(Tokens, {}));
  return h(".view.columns.access", h(".stack", h(AuditLog, {})), tokens);
}

function AuditLog() {
  const { q = "" } = route().query;
  const when = { every: REFRESH_SECONDS, revisions: ["forgotten", "audit"] };
  /** @type {Loaded<Entry[]>} */
  const loaded = useLoaded("audit", { limit: LIMIT }, when);
  const found = loaded.data?.filter((one) => matches(q, `${title(one)} ${about(one)} ${one.outcome}`));
  /** @param {Entry} entry */
  const row = (entry) =>
    h("li.item", lines(title(entry), about(entry)), entry.outcome !== "done" && pill(entry.outcome, "warn"));
  const none = empty("search", q ? "No entry matches" : "Nothing has been recorded yet");
  const cut = loaded.data?.length === LIMIT;
  return card(
    "Audit log",
    [
      found ? paged("ul.ruled", found, row, { step: 15, label: "Entries" }) || none : pending(loaded),
      h(
        ".section.row.wrap",
        link("Export as CSV", url("audit.csv"), "download", { download: "" }),
        cut && h("small", `This shows the latest ${LIMIT.toLocaleString()}. The export has all.`),
      ),
    ],
    { tools: searchBox("Search the log", q, (text) => navigate({ q: text || null })) },
  );
}

/** @param {Entry} entry */
const title = ({ who, action, what }) => joined(who || "Someone", action, what !== "session" && what);

/** @param {Entry} entry */
const about = ({ t, via, address, detail, count, last }) =>
  joined(moment(t), count > 1 && `${count.toLocaleString()} times until ${moment(last)}`, via, address, detail);
