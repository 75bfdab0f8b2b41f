// @ts-check
// The tokens with which machines call the API, or post levels.

import { call, url } from "../api.js";
import { ask, confirmed, showSecret } from "../dialogs.js";
import { joined, moment } from "../format.js";
import { useLoaded } from "../hooks.js";
import {
  button,
  card,
  empty,
  field,
  iconButton,
  labelled,
  lines,
  nameField,
  paged,
  pending,
} from "../parts.js";
import { live } from "../stream.js";
import { h, useState } from "../ui.js";

/** @type {Fields} */
const ROLES = {
  viewer: "Reading, as a viewer",
  editor: "Reading and changing, as an editor",
  locate: "Locating scans, and nothing else",
};
/** @type {Fields} */
const SOURCES = {
  sightings: "Posting batches of sightings",
  mist: "Juniper Mist",
  "sensor-logger": "A phone with Sensor Logger",
};
const USES = { ...ROLES, ...SOURCES };

/**
 * @typedef {object} Token
 * @property {string} name
 * @property {string | null} role
 * @property {string | null} source
 * @property {string[]} groups
 * @property {number | null} expires
 */

export function Tokens() {
  /** @type {Loaded<Token[]>} */
  const loaded = useLoaded("sources/tokens");

  async function issue() {
    let issued = { token: "", use: "", source: "" };
    const done = await ask("Issue a token", "Issue", h(TokenFields, {}), async (typed) => {
      const source = typed.use in SOURCES ? typed.use : null;
      const json = {
        name: typed.name,
        source,
        role: source ? null : typed.use,
        groups: typed.groups?.trim() ? [typed.groups] : [],
        expires: typed.days ? live.now() + Number(typed.days) * 86_400 : null,
      };
      issued = { ...(await call("POST", "sources/tokens", { json })), source };
      await loaded.reload();
    });
    const address = new URL(url(`ingest/${issued.source}`), location.href).href;
    const where = issued.source && ["Post to ", h("code", address), ". "];
    if (done) showSecret("The token", issued.token, [where, issued.use]);
  }

  /** @param {string} name */
  const revoke = (name) =>
    confirmed(`Revoke ${name}?`, "Revoke", "It stops working at once.", async () => {
      await call("DELETE", "sources/tokens", { query: { name } });
      await loaded.reload();
    });

  /** @param {Token} token */
  function row({ name, role, source, groups, expires }) {
    const about = joined(
      USES[role ?? source ?? ""],
      groups.length > 0 && `only ${groups.join(", ")}`,
      expires != null && `${expires > live.now() ? "expires" : "expired"} ${moment(expires)}`,
    );
    return h(
      "li.item",
      { key: name },
      lines(name, about),
      iconButton("trash", `Revoke ${name}`, () => revoke(name)),
    );
  }

  const none = empty("lock", "No tokens yet", "Scripts, apps and other systems each get their own.");
  return card("Tokens", [
    loaded.data ? paged("ul.ruled", loaded.data, row) || none : pending(loaded),
    h(".section.row", button("Issue a token", () => void issue(), { glyph: "plus" })),
  ]);
}

function TokenFields() {
  const [use, setUse] = useState("viewer");
  const choices = Object.entries(USES).map(([value, label]) => h("option", { value }, label));
  return [
    nameField("Name", "name"),
    labelled(
      "For",
      h("select", { name: "use", onchange: (event) => setUse(event.currentTarget.value) }, choices),
    ),
    ["viewer", "locate"].includes(use) &&
      field("Only these groups, with commas between", { name: "groups", placeholder: "All devices" }),
    field("Expires after so many days", { name: "days", type: "number", min: 1, placeholder: "Never" }),
  ];
}
