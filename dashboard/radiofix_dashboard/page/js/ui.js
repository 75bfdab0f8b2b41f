// @ts-check
// Preact, with selectors for short. Text only ever becomes text nodes, never markup.

import { h as create } from "./vendor/preact.js";

export { useEffect, useLayoutEffect, useMemo, useRef, useState } from "./vendor/hooks.js";
export { render } from "./vendor/preact.js";

/**
 * A component, or an element such as `h("p.note.warn", {title}, "text")`. `vars` sets CSS variables.
 * @type {Hyperscript}
 */
export const h = (/** @type {any} */ type, /** @type {any[]} */ ...children) => {
  const given = children[0]?.constructor === Object ? children.shift() : {};
  if (typeof type !== "string") return create(type, given, ...children);
  const [tag, ...classes] = type.split(".");
  const { vars, class: more, ...props } = given;
  props.class = [...classes, more].filter(Boolean).join(" ") || null;
  if (vars) props.style = Object.fromEntries(Object.entries(vars).map(([k, v]) => [`--${k}`, v]));
  return create(tag || "div", props, ...children);
};
