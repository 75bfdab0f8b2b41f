// @ts-check
// Starts the page: a login if one is needed, and then the dashboard.

import { get, Refusal, session } from "./api.js";
import { toast } from "./dialogs.js";
import { Login, NeedsToken, resumeSignIn } from "./login.js";
import { Shell } from "./shell.js";
import { follow } from "./stream.js";
import { h, render } from "./ui.js";
import { inOthersFrame, token, useNoCookie, visitor } from "./visitor.js";

const RETRY_SECONDS = 3;

// A refusal by the server is shown as a toast.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message, "bad");
});

const app = /** @type {Element} */ (document.getElementById("app"));
const byToken = Boolean(token) || inOthersFrame;
if (byToken) useNoCookie();
const known = await get("/api/session").catch((error) => (error.status === 401 ? {} : null));
if (known) {
  const looks = ["viewer", "editor"].includes(known.role);
  // A frame only shows, so that the page around it cannot lure a click onto a button.
  Object.assign(session, known, { role: looks ? (inOthersFrame ? "viewer" : known.role) : null });
  Object.assign(visitor, known);
  app.replaceChildren();
  if (byToken || !resumeSignIn()) render(h(looks ? Shell : byToken ? NeedsToken : Login, {}), app);
  if (looks) follow();
} else {
  toast("The dashboard is not answering. Trying again…", "bad");
  setTimeout(() => location.reload(), RETRY_SECONDS * 1000);
}
