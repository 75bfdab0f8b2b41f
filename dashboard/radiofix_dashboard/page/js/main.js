// @ts-check
// Starts the page: a login if one is needed, and then the dashboard.

import { get, quietly, Refusal, session } from "./api.js";
import { toast } from "./dialogs.js";
import { Login } from "./login.js";
import { Shell } from "./shell.js";
import { follow } from "./stream.js";
import { h, render } from "./ui.js";

const RETRY_SECONDS = 3;

// A refusal by the server is shown as a toast.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message, "bad");
});

const app = /** @type {Element} */ (document.getElementById("app"));
const known = await quietly(get("/api/session"));
Object.assign(session, known);
if (known) {
  app.replaceChildren();
  render(h(session.role ? Shell : Login, {}), app);
  if (session.role) follow();
} else {
  toast("The dashboard is not answering. Trying again…", "bad");
  setTimeout(() => location.reload(), RETRY_SECONDS * 1000);
}
