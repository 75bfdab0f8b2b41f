// @ts-check
// Dialogs and toasts.

import { Refusal } from "./api.js";
import { copyable } from "./copy.js";
import { sentence } from "./format.js";
import { button, form } from "./parts.js";
import { h, render, useState } from "./ui.js";

const TOAST_SECONDS = 4;
const ERROR_SECONDS = 9;

/** @param {string} text @param {"bad"} [tone] */
export function toast(text, tone) {
  const element = Object.assign(document.createElement("div"), {
    className: `toast ${tone ?? ""}`,
    textContent: sentence(text),
  });
  document.getElementById("toasts")?.replaceChildren(element);
  setTimeout(() => element.remove(), 1000 * (tone ? ERROR_SECONDS : TOAST_SECONDS));
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string | null} action
 * @property {Child} content
 * @property {(fields: Fields) => unknown} submit
 * @property {(accepted: boolean) => void} close
 */

/** @param {Question} question */
function Dialog({ title, action, content, submit, close }) {
  const [{ busy, refusal }, setState] = useState({ busy: false, refusal: "" });
  /** @param {Fields} fields */
  async function accept(fields) {
    if (busy) return;
    setState({ busy: true, refusal: "" });
    try {
      await submit(fields);
      close(true);
    } catch (error) {
      setState({ busy: false, refusal: error instanceof Refusal ? error.message : "it failed" });
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return form(
    accept,
    h("h2", title),
    content,
    refusal && h("p.note.bad", { role: "alert" }, sentence(refusal)),
    h(
      "footer",
      action && h("button.button.primary", { "aria-busy": busy || null }, action),
      button(action ? "Cancel" : "Close", () => close(false)),
    ),
  );
}

/**
 * It stays open, with all that was typed, until `submit` succeeds. Resolves to whether it did.
 * @param {string} title @param {string | null} action @param {Child} content
 * @param {(fields: Fields) => unknown} [submit]
 * @returns {Promise<boolean>}
 */
export function ask(title, action, content, submit = () => {}) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.ariaLabel = title;
  return new Promise((resolve) => {
    /** @param {boolean} accepted */
    function close(accepted) {
      dialog.close();
      dialog.remove();
      render(null, dialog);
      resolve(accepted);
    }
    dialog.addEventListener("close", () => close(false));
    render(h(Dialog, { title, action, content, submit, close }), dialog);
    dialog.showModal();
    dialog.scrollTop = 0; // it has scrolled to its first control, which may be far down
  });
}

/** @param {string} title @param {string} action @param {string} text @param {() => unknown} act */
export const confirmed = (title, action, text, act) => ask(title, action, h("p.muted", text), act);

/**
 * A password or token, which cannot be shown again.
 * @param {string} title @param {string} secret @param {Child} advice
 */
export const showSecret = (title, secret, advice) =>
  ask(title, null, [copyable("Secret", secret), h("p.muted", advice, " It is shown only now.")]);
