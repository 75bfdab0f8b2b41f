// The small pieces that every view is made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";

export function button(label, onclick, { glyph, ...attributes } = {}) {
  return h(
    "button.button",
    { type: "button", onclick, ...attributes },
    glyph && icon(glyph),
    label,
  );
}

export function iconButton(glyph, label, onclick, attributes = {}) {
  const named = { type: "button", title: label, "aria-label": label, onclick };
  return h("button.button.quiet", { ...named, ...attributes }, icon(glyph));
}

/** A button that asks for a file. */
export function fileButton(label, accept, onFile, attributes = {}) {
  const choose = () => {
    const input = h("input", { type: "file", accept, onchange: () => onFile(input.files[0]) });
    input.click();
  };
  return button(label, choose, { glyph: "upload", ...attributes });
}

export const link = (label, href, glyph, attributes = {}) =>
  h("a.button", { href, ...attributes }, glyph && icon(glyph), label);

export const field = (label, attributes) => h("label.field", label, h("input", attributes));

/** `options` are pairs of value and label. */
export function select(options, chosen, onChoose, attributes = {}) {
  const onchange = (event) => onChoose(options[event.target.selectedIndex][0]);
  const option = ([value, label]) => h("option", { key: value, selected: value === chosen }, label);
  return h("select", { onchange, ...attributes }, options.map(option));
}

export function segments(label, options, chosen, onChoose) {
  const segment = ([value, text]) =>
    h(
      "button",
      { type: "button", "aria-pressed": value === chosen, onclick: () => onChoose(value) },
      text,
    );
  return h(".segments", { role: "group", "aria-label": label }, options.map(segment));
}

/** `onSubmit` gets the fields by name, and the form. */
export function form(onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit(Object.fromEntries(new FormData(event.target)), event.target);
  };
  return h("form.stack", { onsubmit }, children);
}

export const section = (title, ...children) =>
  h("section.section.stack", { key: title }, h("h2", title), children);

export const pill = (text, tone) => h("span.pill", { class: tone }, h("span.dot"), text);

export const lines = (first, second) =>
  h("span.lines", h("span.clip", first), second && h("small.clip", second));

export const bar = (share, tone) => h(".bar", { vars: { share, ...(tone && { tone }) } }, h("div"));

export const meter = (label, value, share, tone) =>
  h("li.meter", h(".row", h("span.grow.clip", label), h("span.muted", value)), bar(share, tone));

/** Pairs of name and value. Those with no value are left out. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => value != null && h("div", h("dt", name), h("dd", value))),
  );

export const empty = (glyph, title, text, action) =>
  h(".empty", icon(glyph), h("b", title), text && h("p", text), action);
