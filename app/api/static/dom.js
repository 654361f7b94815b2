// Describes elements, and makes the document match a description. Elements that are already right
// stay, with their focus and scrolling. A string only ever becomes a text node, never markup.

import { changed } from "./state.js";

const CONTROLS = ["input", "select", "textarea"];
const drawnFrom = new WeakMap(); // each element's latest description

/**
 * `h("a", { href }, "text")`. Attributes and children that are false or null are left out.
 * - `on…` is a listener, after which the page is drawn again.
 * - `key` tells elements apart: under another key, a new element is made.
 * - `appear` is called with a new element, once it is in the document.
 */
export function h(tag, attributes = {}, ...children) {
  return { tag, attributes, children: children.flat(Infinity) };
}

/** Makes the children of `parent` match `descriptions`, position by position. */
export function draw(parent, descriptions) {
  const nodes = [...parent.childNodes];
  for (const node of nodes.slice(descriptions.length)) node.remove();
  for (const [position, description] of descriptions.entries()) {
    const old = nodes[position];
    const node = description?.tag ? elementFor(description, old) : textFor(description, old);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
  }
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}

/** What is left out becomes empty text, so that its neighbours keep their positions. */
function textFor(description, old) {
  const text = isPresent(description) ? String(description) : "";
  if (old?.nodeType !== Node.TEXT_NODE) return new Text(text);
  if (old.data !== text) old.data = text;
  return old;
}

function elementFor(description, old) {
  const { tag, attributes, children } = description;
  const before = drawnFrom.get(old);
  const isSame =
    before?.tag === tag &&
    ["key", "id", "type"].every((name) => before.attributes[name] === attributes[name]);
  const element = isSame ? old : document.createElement(tag);
  const previous = isSame ? before.attributes : {};
  drawnFrom.set(element, description);

  draw(element, children); // first, since a select's value must be among its options
  for (const name of Object.keys({ ...previous, ...attributes })) {
    const isLive = CONTROLS.includes(tag) && (name === "value" || name === "checked");
    const present = isLive ? element[name] : previous[name];
    if (present === attributes[name]) continue;
    if (isLive) element[name] = attributes[name];
    else setAttribute(element, name, attributes[name]);
  }
  if (!isSame && attributes.appear) queueMicrotask(() => attributes.appear(element));
  return element;
}

function setAttribute(element, name, value) {
  if (name === "key" || name === "appear") return;
  if (name.startsWith("on")) element[name] = value && listener(value);
  else if (name === "style")
    element.style.cssText = value ?? ""; // the policy bars the attribute
  else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  else element.removeAttribute(name);
}

function listener(handle) {
  return (event) => {
    if (event.type === "submit") event.preventDefault();
    handle(event);
    changed();
  };
}

const DOWNLOAD_MILLISECONDS = 60_000; // for the browser to start saving

/** Has the browser save a blob as a file. */
export function download(blob, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_MILLISECONDS);
}
