// @ts-check
// Logins for phones that scan with an app.

import { call, get } from "../api.js";
import { ask, confirmed } from "../dialogs.js";
import { useLoaded } from "../hooks.js";
import { button, checkbox, facts, iconButton, nameField, paged, section } from "../parts.js";
import { h } from "../ui.js";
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
    const fields = [
      nameField("The name to track it under", "name"),
      data?.plain &&
        checkbox("With no TLS, so that others on the network can listen", { name: "plain" }),
    ];
    await ask("Add a phone", "Add", fields, async ({ name: typed, plain }) => {
      const name = typed.trim();
      const what = await askIfInUse(name, "phone");
      /** @type {Health} */
      const { parts } = await get("health");
      const issued = await call("POST", "sources/phones", {
        json: { name, plain: Boolean(plain) },
      });
      if (what.groups) await call("PUT", "groups", { json: { name, new: true, ...what } });
      shown = settings(
        issued,
        parts.some(({ kind, online }) => kind === "bridge" && online),
      );
      await reload();
    });
    if (shown) ask("Scan this in Network Survey", null, shown);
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
    h("svg.qr", picture, h("path", { d: dark.join("") })),
    h("p.muted", "It is shown only now. For Sensor Logger, enter:"),
    facts([
      ["Host", host],
      ["Port", `${port}, ${tls ? "with" : "no"} TLS`],
      ["User", username],
    ]),
    h("code.secret", { title: "Password" }, password),
    h("code.secret", { title: "Topic" }, `${prefix}sensor-logger`),
  ];
}
