// @ts-check
// The tokens with which other systems and phones post levels by HTTP.

import { call, url } from "../api.js";
import { ask, confirmed, showSecret } from "../dialogs.js";
import { useLoaded } from "../hooks.js";
import { button, iconButton, labelled, lines, nameField, paged, section } from "../parts.js";
import { h } from "../ui.js";

/** @type {Fields} */
const SOURCES = {
  sightings: "Batches of sightings",
  mist: "Juniper Mist",
  "sensor-logger": "A phone with Sensor Logger",
};

export function Tokens() {
  /** @type {Loaded<Sources>} */
  const { data, reload } = useLoaded("sources");

  async function issue() {
    let issued = { token: "", use: "", source: "" };
    const choices = Object.entries(SOURCES).map(([value, label]) => h("option", { value }, label));
    const fields = [
      nameField("Name", "name"),
      labelled("For", h("select", { name: "source" }, choices)),
    ];
    const done = await ask("Issue a token", "Issue", fields, async (json) => {
      issued = { ...(await call("POST", "sources/tokens", { json })), source: json.source };
      await reload();
    });
    const address = new URL(url(`ingest/${issued.source}`), location.href).href;
    if (done)
      showSecret("The token", issued.token, ["Post to ", h("code", address), `. ${issued.use}`]);
  }

  /** @param {string} name */
  const revoke = (name) =>
    confirmed(`Revoke ${name}?`, "Revoke", "It stops working at once.", async () => {
      await call("DELETE", "sources/tokens", { query: { name } });
      await reload();
    });

  return section(
    "Levels by HTTP",
    h(
      "p.muted",
      "Mist and your own systems can post what receivers hear. That is closed until they have a token.",
    ),
    paged("ul.boxed", Object.entries(data?.tokens ?? {}), ([name, source]) =>
      h(
        "li.item",
        { key: name },
        lines(name, SOURCES[source]),
        iconButton("trash", `Revoke ${name}`, () => revoke(name)),
      ),
    ),
    button("Issue a token", () => void issue(), { glyph: "plus" }),
  );
}
