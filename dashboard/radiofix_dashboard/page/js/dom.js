// Building and updating the page. Text only ever becomes text nodes, never markup.

const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit"];

/** An element, such as `h("p.note.warn", {title}, "text")`. Children may be nested or false. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const given = children[0]?.constructor === Object ? children.shift() : {};
  const { key, vars = {}, class: more, ...attributes } = given;
  element.key = key;
  element.className = [...classes, more].filter(Boolean).join(" ");
  for (const [name, value] of Object.entries(vars)) element.style.setProperty(`--${name}`, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (name.startsWith("aria-") ? value != null : value || value === 0 || value === "") {
      element.setAttribute(name, value);
    }
  }
  element.append(...nodes(children));
  return element;
}

/** Make an element's children look like these, keeping focus, scroll and typed text. */
export function render(parent, ...children) {
  const wanted = nodes(children);
  const keys = new Set(wanted.map((node) => node.key));
  const keyed = new Map();
  for (const child of [...parent.children].filter((child) => child.key !== undefined)) {
    if (keys.has(child.key)) keyed.set(child.key, child);
    else child.remove();
  }
  let next = parent.firstChild;
  for (const node of wanted) {
    const old = node.key === undefined ? next?.key === undefined && next : keyed.get(node.key);
    const kept = old?.nodeName === node.nodeName ? patch(old, node) : node;
    if (kept === next) next = next.nextSibling;
    else parent.insertBefore(kept, next);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style")
      old.style.cssText = value; // the content policy forbids the attribute
    else old.setAttribute(name, value);
    if (name === "value" || name === "selected") old[name] = fresh[name];
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  render(old, [...fresh.childNodes]);
  return old;
}

/** Call a function every so often until a signal aborts, except while the tab is hidden. */
export function every(seconds, signal, work) {
  const timer = setInterval(() => document.hidden || work(), seconds * 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** Act on single keys, by their `KeyboardEvent.key`, unless they are being typed into a field. */
export function onKeys(target, signal, actions) {
  const listener = (event) => {
    const typing = event.target.closest("input, select, dialog");
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (typing || modified || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  };
  target.addEventListener("keydown", listener, { signal });
}
