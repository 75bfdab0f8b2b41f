// @ts-check
// The webhooks, and how their deliveries go.

import { call } from "../api.js";
import { ask, confirmed, showSecret, toast } from "../dialogs.js";
import { count, joined, moment } from "../format.js";
import { useLoaded } from "../hooks.js";
import {
  button,
  card,
  checkbox,
  empty,
  field,
  iconButton,
  lines,
  nameField,
  paged,
  pending,
} from "../parts.js";
import { h } from "../ui.js";

const REFRESH_SECONDS = 3;

/**
 * @typedef {object} Webhook
 * @property {string} name
 * @property {string} url
 * @property {boolean} events
 * @property {boolean} disabled
 * @property {boolean} copied
 * @property {number} waiting
 * @property {number | null} delivered
 * @property {number | null} failed
 * @property {string | null} error
 */

export function Webhooks() {
  /** @type {Loaded<Webhook[]>} */
  const loaded = useLoaded("webhooks", {}, { every: REFRESH_SECONDS });

  /** @param {Webhook} [old] */
  async function edit(old) {
    let secret = "";
    const fields = [
      !old && nameField("Name", "name", { placeholder: "pager" }),
      field("URL", { name: "url", type: "url", required: true, defaultValue: old?.url ?? "" }),
      checkbox("Post every event too", { name: "events", defaultChecked: old?.events }),
      (old?.copied || old?.disabled) && h("small", "Saving it turns it on."),
      old && checkbox("Make a new secret. The old one signs too, for a day", { name: "rotate" }),
    ];
    await ask(old ? `Edit ${old.name}` : "Add a webhook", "Save", fields, async (typed) => {
      const json = { name: old?.name ?? typed.name, url: typed.url, events: Boolean(typed.events) };
      ({ secret } = await call("POST", "webhooks", { json, query: { new: !old } }));
      if (typed.rotate)
        ({ secret } = await call("POST", "webhooks/rotate", { query: { name: json.name } }));
      await loaded.reload();
    });
    if (secret)
      showSecret("Its secret", secret, "Posts are signed with it, as in Standard Webhooks.");
  }

  /** @param {string} name */
  async function test(name) {
    await call("POST", "webhooks/test", { query: { name } }).finally(loaded.reload);
    toast(`The test reached ${name}`);
  }

  /** @param {Webhook} webhook */
  async function turnOn({ name, url, events }) {
    await call("POST", "webhooks", { json: { name, url, events } });
    await loaded.reload();
    toast(`Alerts are posted to ${name} from now on`);
  }

  /** @param {Webhook} webhook */
  const remove = ({ name, waiting }) =>
    confirmed(
      `Remove ${name}?`,
      "Remove",
      `It has ${count(waiting, "post")} waiting.`,
      async () => {
        await call("DELETE", "webhooks", { query: { name } });
        await loaded.reload();
      },
    );

  /** @param {Webhook} webhook */
  function row(webhook) {
    const { name, events, waiting, delivered, failed, error } = webhook;
    const state = joined(
      `${events ? "Alerts and events" : "Alerts"} to ${new URL(webhook.url).host}`,
      waiting && `${waiting.toLocaleString()} waiting`,
      delivered && `last delivery ${moment(delivered)}`,
    );
    const off =
      (webhook.copied && "It came with another site's backup, and waits to be turned on.") ||
      (webhook.disabled && "It answered 410 Gone, and is disabled.");
    const tone = failed && failed > (delivered ?? 0) && "bad toned";
    return h(
      "li.item",
      { key: name },
      lines(h("b", name), [
        state,
        off && h(".warn.toned", off),
        failed && h("div", { class: tone }, `Last error, ${moment(failed)}: ${error}`),
      ]),
      off
        ? button("Turn on", () => turnOn(webhook), { "aria-label": `Turn on ${name}` })
        : button("Test", () => test(name), { "aria-label": `Test ${name}` }),
      iconButton("edit", `Edit ${name}`, () => edit(webhook)),
      iconButton("trash", `Remove ${name}`, () => remove(webhook)),
    );
  }

  const none = empty(
    "enter",
    "No webhooks",
    "Alerts can be posted to a pager, a chat or any other system.",
  );
  return card("Webhooks", [
    loaded.data ? paged("ul.ruled", loaded.data, row) || none : pending(loaded),
    h(
      ".section",
      button("Add a webhook", () => edit(), { glyph: "plus" }),
    ),
  ]);
}
