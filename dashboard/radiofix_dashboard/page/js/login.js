// @ts-check
// Logging in and out.

import { call } from "./api.js";
import { field, form, nameField } from "./parts.js";
import { h } from "./ui.js";

/** @param {string | false} [siteName] */
export const brand = (siteName) =>
  h(
    ".brand",
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", "radiofix"),
    siteName && h("span.clip", { title: siteName }, siteName),
  );

export function Login() {
  const fields = form(
    async (json) => {
      await call("POST", "/api/session", { json });
      location.reload();
    },
    brand(),
    nameField("Name", "user", { autocomplete: "username", autofocus: true }),
    field("Password", {
      name: "password",
      type: "password",
      required: true,
      autocomplete: "current-password",
    }),
    h("button.button.primary", "Log in"),
    h("small", "Whoever runs this site makes logins with ", h("code", "radiofix user add"), "."),
  );
  return h("main.login", h(".card", fields));
}

export async function logOut() {
  await call("DELETE", "/api/session");
  location.reload();
}
