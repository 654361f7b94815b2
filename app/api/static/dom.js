// Builds elements. A string only ever becomes a text node, so no name can turn into markup.

/** `h("a", { href }, "text")`. An `on…` attribute is a listener; false and null are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity).filter(isPresent)) element.append(child);
  return element;
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}

export const div = (classes, ...children) => h("div", { class: classes }, children);
export const note = (...children) => h("p", { class: "muted" }, children);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const heading = (text) => h("h1", { tabindex: -1 }, text);

export function button(text, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, text);
}

export function card(title, ...children) {
  return h("section", { class: "card stack", "aria-label": title }, h("h2", {}, title), children);
}

let fieldCount = 0;

export function field(label, control, hint = null) {
  control.id = `field-${++fieldCount}`;
  const caption = h("label", { for: control.id }, label);
  return div("field", caption, control, hint && h("small", {}, hint));
}

/** `choices` are `[value, text]` pairs. */
export function select(choices, attributes = {}) {
  const options = choices.map(([value, text]) => h("option", { value }, text));
  return h("select", attributes, options);
}

/** `columns` are `{ title, cell(row), numeric, minor }`. A phone hides the minor ones. */
export function table(name, columns, rows) {
  const look = (column) => ["numeric", "minor"].filter((trait) => column[trait]).join(" ");
  const titles = columns.map((each) => h("th", { scope: "col", class: look(each) }, each.title));
  const cells = (row) => columns.map((each) => h("td", { class: look(each) }, each.cell(row)));
  const body = h("tbody", {}, rows.map((row) => h("tr", {}, cells(row))));
  const whole = h("table", { "aria-label": name }, h("thead", {}, h("tr", {}, titles)), body);
  return h("div", { class: "scroll", tabindex: 0 }, whole);
}

const ROWS_AT_FIRST = 100;

/** A table that holds back the rest of a long list until it is asked for. */
export function longTable(name, columns, rows) {
  const place = div("stack", table(name, columns, rows.slice(0, ROWS_AT_FIRST)));
  const showAll = () => fill(place, table(name, columns, rows)).firstChild.focus();
  if (rows.length > ROWS_AT_FIRST) {
    place.append(div("row", button(`Show all ${rows.length.toLocaleString("en")}`, showAll)));
  }
  return place;
}

/** Where the errors of one part of the page appear. */
export function errorPlace() {
  const element = h("p", { class: "error", role: "alert" });
  /** Wraps an event handler, so that its failure is shown here. */
  const guard = (action) => async (event) => {
    if (event?.type === "submit") event.preventDefault();
    fill(element);
    try {
      await action(event);
    } catch (error) {
      fill(element, error.message);
    }
  };
  return { element, guard };
}

/** Puts the keyboard on the control that an error is about, and marks it until it changes. */
export function markInvalid(control) {
  if (!control) return;
  control.closest("details")?.setAttribute("open", "");
  control.setAttribute("aria-invalid", "true");
  control.addEventListener("input", () => control.removeAttribute("aria-invalid"), { once: true });
  control.focus();
}

export function download(blob, name) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
