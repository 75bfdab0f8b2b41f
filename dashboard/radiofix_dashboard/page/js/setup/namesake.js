// @ts-check
// Asking before a tag or a phone joins a device that has its name.

import { get, Refusal } from "../api.js";
import { ask } from "../dialogs.js";
import { checkbox } from "../parts.js";
import { h } from "../ui.js";

/** @typedef {{kind?: string, groups?: string[]}} What */
/** @typedef {Required<What> & {text: string, scans: boolean, stopped: boolean}} Namesake */

/**
 * Resolves to the kind and groups to give the device, or refuses if another name is wanted.
 * @param {string} name @param {"tag" | "phone"} thing @param {What} [typed]
 * @returns {Promise<What>}
 */
export async function askIfInUse(name, thing, typed = {}) {
  /** @type {Namesake | null} */
  const old = await get("tags/namesake", { name });
  if (!old) return typed;
  const groups = typed.groups ?? [];
  const content = old.stopped
    ? [
        h("p", `It was ${old.text}. Its history is kept, and this ${thing} would carry it on.`),
        old.groups.length > 0 &&
          checkbox(`Put it back in ${old.groups.join(", ")}`, { name: "back" }),
      ]
    : [
        h("p", `It is ${old.text}. This ${thing} would be tracked as that same device.`),
        groups.length > 0 && checkbox(`Put it in ${groups.join(", ")} too`, { name: "join" }),
      ];
  // A person is what the form has at first, so only an asset shows a choice.
  if (typed.kind === "asset" && old.kind !== "asset")
    content.push(checkbox("Make it an asset", { name: "asset" }));
  /** @type {What} */
  const what = {};
  const [title, action] = old.stopped
    ? [`${name} was stopped`, "Track it again"]
    : [`${name} is in use`, `Add the ${thing} to it`];
  const accepted = await ask(title, action, content, ({ back, join, asset }) => {
    if (asset) what.kind = "asset";
    if (old.stopped || join) what.groups = [...groups, ...(back ? old.groups : [])];
  });
  if (!accepted) throw new Refusal(`give this ${thing} another name`);
  return what;
}
