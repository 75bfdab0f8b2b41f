// Starts the page: a login if one is needed, and then the dashboard.

import { get, quietly, Refusal, session } from "./api.js";
import { toast } from "./dialogs.js";
import { showLogin } from "./login.js";
import { showShell } from "./shell.js";

const RETRY_SECONDS = 3;

// A refusal by the server is shown as a toast.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message, "bad");
});

const app = document.getElementById("app");
const known = await quietly(get("/api/session"));
Object.assign(session, known);
if (!known) {
  toast("The dashboard is not answering. Trying again…", "bad");
  setTimeout(() => location.reload(), RETRY_SECONDS * 1000);
} else if (session.role) showShell(app);
else showLogin(app);
