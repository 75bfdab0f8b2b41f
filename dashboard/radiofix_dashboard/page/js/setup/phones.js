// @ts-check
// Logins for phones that scan with an app.

import { call, get } from "../api.js";
import { copyable } from "../copy.js";
import { ask, confirmed } from "../dialogs.js";
import { useLoaded } from "../hooks.js";
import { button, checkbox, iconButton, nameField, paged, section } from "../parts.js";
import { h, useState } from "../ui.js";
import { askIfInUse } from "./namesake.js";

const QUIET_ZONE = 4; // modules around a QR code

/**
 * @typedef {object} Issued
 * @property {string} host
 * @property {number} port
 * @property {boolean} tls
 * @property {string} username
 * @property {string} password
 * @property {string} prefix
 * @property {string | null} warning
 * @property {string[]} qr
 */

export function Phones() {
  /** @type {Loaded<Sources>} */
  const { data, reload } = useLoaded("sources");

  async function add() {
    /** @type {Child} */
    let shown = null;
    let title = "";
    const fields = [
      h(PhoneName, {}),
      data?.plain &&
        checkbox("With no TLS, so that others on the network can listen", { name: "plain" }),
    ];
    await ask("Add a phone", "Add", fields, async ({ name: typed, plain }) => {
      const name = await trackedAs(typed.trim());
      const what = await askIfInUse(name, "phone");
      /** @type {Health} */
      const { parts } = await get("health");
      const issued = await call("POST", "sources/phones", {
        json: { name, plain: Boolean(plain) },
      });
      if (what.groups) await call("PUT", "groups", { json: { name, new: true, ...what } });
      title = `Set up the phone ${name}`;
      shown = settings(
        issued,
        parts.some(({ kind, online }) => kind === "bridge" && online),
      );
      await reload();
    });
    if (shown) ask(title, null, shown);
  }

  /** @param {string} name */
  const revoke = (name) =>
    confirmed(
      `Revoke the login of ${name}?`,
      "Revoke",
      "It is disconnected. Its history stays.",
      async () => {
        await call("DELETE", "sources/phones", { query: { name } });
        await reload();
      },
    );

  const command = h("code", "radiofix login add NAME --role phone");
  return section(
    "Phones",
    h("p.muted", "A phone scans with Network Survey or Sensor Logger, each with its own login."),
    paged("ul.boxed", data?.phones ?? [], (name) =>
      h(
        "li.item",
        { key: name },
        h("span.grow", name),
        iconButton("trash", `Revoke ${name}`, () => revoke(name)),
      ),
    ),
    data?.phones && button("Add a phone", () => void add(), { glyph: "plus" }),
    data?.phones === null &&
      h(
        "small",
        "Logins are issued here under ",
        h("code", "radiofix up --lan"),
        ". Otherwise, run ",
        command,
        " on the broker's machine.",
      ),
  );
}

/**
 * A broker's login has other characters escaped, which nobody could type on a phone.
 * @param {string} name
 */
function plainName(name) {
  const plain = name
    .normalize("NFD")
    .replace(/[\p{M}'’]/gu, "")
    .replace(/[^\p{L}\p{N}_.~-]+/gu, "-");
  return /^[\w.~-]+$/.test(plain) && plain !== name ? plain.replace(/^-|-$/g, "") || name : name;
}

/** A device that has the name already keeps it. @param {string} name */
const trackedAs = async (name) =>
  plainName(name) === name || (await get("tags/namesake", { name })) ? name : plainName(name);

function PhoneName() {
  const [typed, setTyped] = useState("");
  return [
    nameField("The name to track it under", "name", {
      placeholder: "ann",
      oninput: (event) => setTyped(event.currentTarget.value.trim()),
    }),
    plainName(typed) !== typed &&
      h("small", "A new device gets the name ", h("b", plainName(typed)), ", which is also its login."),
  ];
}

/** @param {Issued} issued @param {boolean} bridged */
function settings({ host, port, tls, username, password, prefix, warning, qr }, bridged) {
  const dark = qr.flatMap((row, y) =>
    [...row].map((bit, x) => (bit === "1" ? `M${x} ${y}h1v1h-1z` : "")),
  );
  const [start, size] = [-QUIET_ZONE, qr.length + 2 * QUIET_ZONE];
  const picture = {
    viewBox: `${start} ${start} ${size} ${size}`,
    role: "img",
    "aria-label": "QR code",
  };
  return [
    warning && h("p.note.warn", warning),
    !bridged &&
      h("p.note.warn", "No bridge is running, so start the site with ", h("code", "--bridge"), "."),
    h("p", "This is shown only now. In ", h("b", "Network Survey"), "'s MQTT settings, scan:"),
    h("svg.qr", picture, h("path", { d: dark.join("") })),
    h("p", "Or, in ", h("b", "Sensor Logger"), `, turn TLS ${tls ? "on" : "off"} and enter:`),
    copyable("Host", host),
    copyable("Port", String(port)),
    copyable("User", username),
    copyable("Password", password),
    copyable("Topic", `${prefix}sensor-logger`),
  ];
}
