// @ts-check
// Alerts: those that are open or have cleared, the rules that raise them, and where they are posted.

import { call, isEditor } from "../api.js";
import { duration, joined, moment } from "../format.js";
import { useLoaded } from "../hooks.js";
import { button, card, empty, lines, paged, pending, pill } from "../parts.js";
import { href } from "../route.js";
import { h } from "../ui.js";
import { Rules } from "./rules.js";
import { Webhooks } from "./webhooks.js";

export function Alerts() {
  /** @type {Loaded<Raised[]>} */
  const loaded = useLoaded("alerts", {}, { revisions: ["alerts", "acknowledged"] });
  const open = loaded.data?.filter(({ cleared }) => !cleared) ?? [];
  const ended = loaded.data?.filter(({ cleared }) => cleared) ?? [];

  /** @param {Raised} alert */
  function row({ fired, cleared, acknowledged }) {
    async function acknowledge() {
      await call("POST", `alerts/${fired.id}/acknowledge`);
      await loaded.reload();
    }
    const detail = joined(
      fired.rule,
      moment(fired.t),
      cleared && `after ${duration(Math.max(0, cleared.t - fired.t))}: ${cleared.text}`,
      acknowledged &&
        `acknowledged${acknowledged.by ? ` by ${acknowledged.by}` : ""}, ${moment(acknowledged.t)}`,
    );
    const where = fired.device && href("live", { device: fired.device, floor: null });
    return h(
      "li.item",
      { key: fired.id, class: !cleared && (acknowledged ? "warn" : "bad") },
      h("span.dot"),
      lines(h(where ? "a" : "b", { href: where }, fired.text), detail),
      acknowledged
        ? pill("Acknowledged", "good")
        : isEditor() &&
            button("Acknowledge", acknowledge, { "aria-label": `Acknowledge: ${fired.text}` }),
    );
  }

  /** @param {Raised[]} alerts @param {Child} none */
  const list = (alerts, none) =>
    loaded.data ? paged("ul.ruled", alerts, row) || none : pending(loaded);
  // In this order on a phone, where the cleared ones can fill many screens.
  return h(
    ".view.columns",
    h(
      ".stack",
      card("Open alerts", list(open, empty("check", "No alert is open"))),
      h(Rules, {}),
      isEditor() && h(Webhooks, {}),
    ),
    h(".stack", card("Cleared", list(ended, empty("clock", "None has cleared lately")))),
  );
}
