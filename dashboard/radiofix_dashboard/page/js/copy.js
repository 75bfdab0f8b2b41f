// @ts-check
// A labelled value with a button that copies it.

import { h, useRef, useState } from "./ui.js";

const SAID_SECONDS = 3;

/** @param {{label: string, text: string}} props */
function Copyable({ label, text }) {
  const box = useRef(/** @type {Element | null} */ (null));
  const [said, setSaid] = useState("");
  async function copy() {
    if (box.current) getSelection()?.selectAllChildren(box.current);
    // Browsers have `navigator.clipboard` only on HTTPS and loopback, and not in every frame.
    const written = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    setSaid(written || document.execCommand("copy") ? "Copied" : "Selected");
    setTimeout(() => setSaid(""), 1000 * SAID_SECONDS);
  }
  const look = { "aria-label": said ? null : `Copy ${label.toLowerCase()}` };
  return h(
    ".field",
    { role: "group", "aria-label": label },
    label,
    h(".row", h("code.secret.grow", { ref: box }, text), h("button.button", { type: "button", onclick: copy, ...look }, said || "Copy")),
  );
}

/** @param {string} label @param {string} text */
export const copyable = (label, text) => h(Copyable, { label, text });
