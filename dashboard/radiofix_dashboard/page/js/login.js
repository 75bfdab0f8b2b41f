// @ts-check
// Logging in and out.

import { call, session, url } from "./api.js";
import { field, form, nameField } from "./parts.js";
import { route } from "./route.js";
import { forThisTab } from "./storage.js";
import { h } from "./ui.js";
import { visitor } from "./visitor.js";

/** @type {Fields} By the cause that the server gives. */
const REFUSALS = {
  down: "The sign-on provider cannot be reached. Try again later, or log in with a password.",
  stale: "That sign-in took too long, or began in another browser. Try again.",
  denied: "The sign-on provider did not let you in.",
  invalid: "The sign-on provider's answer could not be used. The dashboard's log says why.",
  role: "Your account has no role on this site. Ask whoever runs it for one.",
};

/** @param {string | false} [siteName] */
export const brand = (siteName) =>
  h(
    ".brand",
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", "radiofix"),
    siteName && h("span.clip", { title: siteName }, siteName),
  );

function signIn() {
  if (!route().query.refused) forThisTab.resume = location.hash;
  location.assign(url("/api/session/provider"));
}

/**
 * The provider's sessions are short, so one that has ended is renewed unasked, once, and the view
 * is kept. True if the browser is on its way to the provider.
 */
export function resumeSignIn() {
  const { renew, resume } = forThisTab;
  delete forThisTab.renew;
  if (visitor.via === "provider") {
    forThisTab.renew = "yes";
    delete forThisTab.resume;
    if (resume) history.replaceState(null, "", resume);
  }
  const renewing = Boolean(renew) && visitor.provider && !session.role;
  if (renewing) signIn();
  return renewing;
}

export const NeedsToken = () =>
  h(
    "main.login",
    h(
      ".card.padded.stack",
      brand(),
      h("p", "This map needs a viewer's token in its address, which has not expired or been revoked."),
    ),
  );

export function Login() {
  const { refused = "" } = route().query;
  const fields = form(
    async (json) => {
      await call("POST", "/api/session", { json });
      location.reload();
    },
    brand(),
    Object.hasOwn(REFUSALS, refused) && h("p.note.bad", { role: "alert" }, REFUSALS[refused]),
    visitor.provider &&
      h("button.button.primary", { type: "button", onclick: signIn }, "Use single sign-on"),
    nameField("Name", "user", { autocomplete: "username", autofocus: true }),
    field("Password", {
      name: "password",
      type: "password",
      required: true,
      autocomplete: "current-password",
    }),
    h("button.button", { class: !visitor.provider && "primary" }, "Log in"),
    h("small", "Whoever runs this site makes logins with ", h("code", "radiofix user add"), "."),
  );
  return h("main.login", h(".card", fields));
}

export async function logOut() {
  await call("DELETE", "/api/session");
  delete forThisTab.renew;
  location.reload();
}
