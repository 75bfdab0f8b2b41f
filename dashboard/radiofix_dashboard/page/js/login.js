import { call } from "./api.js";
import { h } from "./dom.js";
import { field, form } from "./parts.js";

export const brand = (siteName) =>
  h(
    ".brand",
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", "radiofix"),
    siteName && h("span.clip", siteName),
  );

export function showLogin(app) {
  const logIn = async (json) => {
    await call("POST", "/api/session", { json });
    location.reload();
  };
  const fields = form(
    logIn,
    brand(),
    field("Name", {
      name: "user",
      required: true,
      autocomplete: "username",
      autocapitalize: "none",
    }),
    field("Password", {
      name: "password",
      type: "password",
      required: true,
      autocomplete: "current-password",
    }),
    h("button.button.primary", "Log in"),
    h("small", "Whoever runs this site makes logins with ", h("code", "radiofix user add"), "."),
  );
  app.replaceChildren(h("main.login", h(".card", fields)));
  fields.user.focus();
}

export async function logOut() {
  await call("DELETE", "/api/session");
  location.reload();
}
