// @ts-check
// Editing a device's free fields, in a dialog.

import { Refusal } from "../api.js";
import { button, iconButton, suggestions } from "../parts.js";
import { h, useState } from "../ui.js";

const MAX_FIELDS = 20;
const MAX_LETTERS = 200;

/** @param {{fields: [string, string][], known: string[]}} props `known` has other devices' names. */
export function FieldRows({ fields, known }) {
  const [rows, setRows] = useState(fields.map(([name, value], key) => ({ name, value, key })));
  const add = () => setRows([...rows, { name: "", value: "", key: (rows.at(-1)?.key ?? -1) + 1 }]);
  return [
    rows.length > 0 && h("small", "Fields, which its viewers can read"),
    rows.map(({ name, value, key }, at) =>
      h(
        ".row.free-field",
        { key },
        h("input", {
          name: `field-${key}`,
          defaultValue: name,
          "aria-label": `Field ${at + 1}`,
          placeholder: "serial",
          list: "field-names",
          autocomplete: "off",
          autocapitalize: "none",
        }),
        h("input", {
          name: `value-${key}`,
          defaultValue: value,
          "aria-label": `Value ${at + 1}`,
          maxlength: MAX_LETTERS,
          autocomplete: "off",
        }),
        iconButton("minus", `Remove field ${at + 1}`, () => setRows(rows.filter((row) => row.key !== key))),
      ),
    ),
    suggestions("field-names", known),
    rows.length < MAX_FIELDS && button("Add a field", add, { glyph: "plus" }),
  ];
}

/**
 * Only what has changed, so that another editor's change to the rest stays. Empty removes one.
 * @param {[string, string][]} before @param {Fields} typed
 */
export function changedFields(before, typed) {
  const [old, now] = [new Map(before), new Map()];
  for (const key of Object.keys(typed).filter((one) => one.startsWith("field-"))) {
    const [name, value] = [typed[key].trim().toLowerCase(), typed[key.replace("field", "value")].trim()];
    if (!value) continue;
    if (!name) throw new Refusal("give each field a name");
    if (now.has(name)) throw new Refusal(`two fields are named ${name}`);
    now.set(name, value);
  }
  const changed = [...old.keys(), ...now.keys()].filter((name) => old.get(name) !== now.get(name));
  return Object.fromEntries(changed.map((name) => [name, now.get(name) ?? ""]));
}
