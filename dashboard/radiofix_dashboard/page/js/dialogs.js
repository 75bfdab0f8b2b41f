// Dialogs and toasts.

import { h } from "./dom.js";
import { button, form } from "./parts.js";

const TOAST_SECONDS = 4;
const ERROR_SECONDS = 9;

export function toast(text, tone) {
  const element = h(
    ".toast",
    { class: tone, role: tone && "alert" },
    text[0].toUpperCase() + text.slice(1),
  );
  document.getElementById("toasts").replaceChildren(element);
  setTimeout(() => element.remove(), 1000 * (tone ? ERROR_SECONDS : TOAST_SECONDS));
}

/** Resolves to the form's fields by name, or to null if it is dismissed. */
export function ask(title, action, ...content) {
  return new Promise((resolve) => {
    const accept = (fields) => {
      resolve(fields);
      dialog.close();
    };
    const buttons = h(
      "footer",
      action && h("button.button.primary", action),
      button(action ? "Cancel" : "Close", () => dialog.close()),
    );
    const dialog = h(
      "dialog",
      { "aria-label": title },
      form(accept, h("h2", title), content, buttons),
    );
    dialog.addEventListener("close", () => {
      resolve(null);
      dialog.remove();
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}

export const confirmed = (title, action, text) => ask(title, action, h("p.muted", text));
