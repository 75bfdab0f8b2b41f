// @ts-check
// The small pieces that every view is made of.

import { sentence } from "./format.js";
import { icon } from "./icons.js";
import { h, useState } from "./ui.js";

/** @typedef {Props & {glyph?: string}} Look */

/**
 * It takes no second click, and none while its work is under way.
 * @param {{label: Child, act: () => unknown, look: Look}} props
 */
function Button({ label, act, look: { glyph, ...attributes } }) {
  const [busy, setBusy] = useState(false);
  /** @param {MouseEvent} event */
  async function onclick(event) {
    if (busy || event.detail > 1) return;
    setBusy(true);
    try {
      await act();
    } finally {
      setBusy(false);
    }
  }
  const props = { type: "button", onclick, "aria-busy": busy || null, ...attributes };
  return h("button.button", props, glyph && icon(glyph), label);
}

/** @param {Child} label @param {() => unknown} act @param {Look} [look] */
export const button = (label, act, look = {}) => h(Button, { label, act, look, key: label });

/** @param {string} glyph @param {string} label @param {() => unknown} act @param {Props} [more] */
export function iconButton(glyph, label, act, more = {}) {
  const named = { type: "button", title: label, "aria-label": label, onclick: () => act() };
  return h("button.button.quiet", { ...named, ...more }, icon(glyph));
}

/**
 * A button that asks for a file.
 * @param {string} label @param {string} accept @param {(file: File) => unknown} onFile
 * @param {Look} [look]
 */
export function fileButton(label, accept, onFile, look = {}) {
  const choose = () => {
    const input = Object.assign(document.createElement("input"), { type: "file", accept });
    input.onchange = () => input.files?.[0] && onFile(input.files[0]);
    input.click();
  };
  return button(label, choose, { glyph: "upload", ...look });
}

/** @param {string} label @param {string} href @param {string | null} [glyph] @param {Props} [more] */
export const link = (label, href, glyph, more = {}) =>
  h("a.button", { href, ...more }, glyph && icon(glyph), label);

/** @param {string} label @param {Child} control */
export const labelled = (label, control) => h("label.field", label, control);

/** @param {string} label @param {Props} attributes */
export const field = (label, attributes) => labelled(label, h("input", attributes));

/** A field for a name. @param {string} label @param {string} name @param {Props} [more] */
export const nameField = (label, name, more = {}) =>
  field(label, {
    name,
    required: true,
    maxlength: 64,
    autocomplete: "off",
    autocapitalize: "none",
    ...more,
  });

/**
 * It starts afresh when its value changes on the server.
 * @param {string} label @param {string} name @param {unknown} value @param {Props} [more]
 */
export function numberField(label, name, value, more = {}) {
  const number = { name, type: "number", step: "any", required: true };
  return field(label, { ...number, key: value, defaultValue: value, ...more });
}

/** @param {string} label @param {Props} attributes */
export const checkbox = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

/** @param {string} id @param {Iterable<string>} values */
export const suggestions = (id, values) =>
  h(
    "datalist",
    { id },
    Array.from(new Set(values), (value) => h("option", { value })),
  );

/**
 * @template T
 * @param {Choice<T>[]} choices @param {T} chosen @param {(value: T) => unknown} onChoose
 * @param {Props} [more]
 */
export function select(choices, chosen, onChoose, more = {}) {
  const at = Math.max(
    0,
    choices.findIndex(([value]) => value === chosen),
  );
  return h(
    "select",
    { value: at, onchange: (event) => onChoose(choices[+event.currentTarget.value][0]), ...more },
    choices.map(([, label], value) => h("option", { value }, label)),
  );
}

/** @template {string} T @param {T[]} names @returns {Choice<T>[]} */
export const asChoices = (names) => names.map((name) => [name, name]);

/**
 * @template T
 * @param {string} label @param {Choice<T>[]} choices @param {T} chosen
 * @param {(value: T) => unknown} onChoose
 */
export function segments(label, choices, chosen, onChoose) {
  const buttons = choices.map(([value, text]) => {
    const onclick = () => onChoose(value);
    return h("button", { type: "button", "aria-pressed": value === chosen, onclick }, text);
  });
  return h(".segments", { role: "group", "aria-label": label }, buttons);
}

/** @param {string} label @param {string} value @param {(text: string) => unknown} onInput @param {Props} [more] */
export const searchBox = (label, value, onInput, more = {}) =>
  h(
    "label.search",
    icon("search"),
    h("input", {
      type: "search",
      "aria-label": label,
      placeholder: label,
      value,
      oninput: (event) => onInput(event.currentTarget.value),
      ...more,
    }),
  );

/** @param {(fields: Fields) => unknown} onSubmit @param {Child[]} children */
export function form(onSubmit, ...children) {
  /** @type {Props["onsubmit"]} */
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit(/** @type {Fields} */ (Object.fromEntries(new FormData(event.currentTarget))));
  };
  return h("form.stack", { onsubmit }, children);
}

/** @param {{items: any[], row: (item: any) => Child, list: string, step: number, label?: string}} props */
function Paged({ items, row, list, step, label }) {
  const [limit, setLimit] = useState(step);
  const left = items.length - limit;
  const more =
    left > limit ? `Show more (${left.toLocaleString()} left)` : `Show the other ${left}`;
  return h(
    list,
    { "aria-label": label },
    items.slice(0, limit).map(row),
    left > 0 &&
      h("li", { key: 0 }, h("button.item.more", { onclick: () => setLimit(2 * limit) }, more)),
  );
}

/**
 * A list of any length. It shows `step` rows at first, and offers the rest.
 * @template T
 * @param {string} list @param {T[]} items @param {(item: T) => Child} row
 * @param {{step?: number, label?: string}} [options]
 */
export const paged = (list, items, row, { step = 50, label } = {}) =>
  items.length > 0 && h(Paged, { items, row, list, step, label });

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) =>
  h("section.section.stack", h("h2", title), ...children);

/**
 * A panel that scrolls, which the keyboard can do too.
 * @param {string} title @param {Child} content @param {{tools?: Child, look?: string}} [options]
 */
export const card = (title, content, { tools, look } = {}) =>
  h(
    "section.card",
    { class: look, "aria-label": title },
    h("header", h("h2", title), tools),
    h(".scroll", { tabindex: 0 }, content),
  );

/** @param {string} text @param {string | false} [tone] */
export const pill = (text, tone) => h("span.pill", { class: tone }, h("span.dot"), text);

/** @param {Child} first @param {Child} [second] */
export const lines = (first, second) =>
  h("span.lines", h("span", first), Boolean(second) && h("small", second));

/** @param {number} share @param {string | null} [tone] */
export const bar = (share, tone) => h(".bar", { vars: { share, tone } }, h("div"));

/** @param {string} label @param {Child} value @param {number} share @param {string | null} [tone] */
export const meter = (label, value, share, tone) =>
  h("li.meter", h(".row", h("span.grow", label), h("span.muted.figure", value)), bar(share, tone));

/**
 * Those with no value are left out.
 * @param {[name: string, value: Child][]} pairs
 */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => value != null && h("div", h("dt", name), h("dd", value))),
  );

/** @param {string} glyph @param {string} title @param {Child} [text] @param {Child} [action] */
export const empty = (glyph, title, text, action) =>
  h(".empty", icon(glyph), h("b", title), Boolean(text) && h("p", text), action);

/**
 * In place of data that has not come.
 * @param {Loaded<unknown>} loaded
 */
export const pending = ({ error, reload }) =>
  error
    ? empty("alert", "It could not be loaded", sentence(error).replace(/[^?.]$/, "$&."), button("Try again", reload))
    : empty("clock", "Loading…");
