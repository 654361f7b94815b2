// The small parts that views are made of.

import { h } from "./dom.js";
import { number } from "./format.js";
import { state } from "./state.js";

export const div = (classes, ...children) => h("div", { class: classes }, children);
export const note = (...children) => h("p", { class: "muted" }, children);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const modelLink = (id, text) => h("a", { href: `#/models/${id}` }, text);

/** A view's title. It names the tab, and the keyboard starts from it. */
export function heading(text) {
  function appear(element) {
    document.title = `${text} · Ridgeline`;
    element.focus({ preventScroll: true });
  }
  return h("h1", { tabindex: -1, key: text, appear }, text);
}

export function button(text, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, text);
}

export function card(title, ...children) {
  const attributes = { class: "card stack", "aria-label": title, key: title };
  return h("section", attributes, h("h2", {}, title), children);
}

/** The attributes of a control that shows and sets `values[name]`. */
export function bound(values, name, afterInput = () => {}) {
  function oninput(event) {
    values[name] = event.target.value;
    afterInput();
  }
  return { id: name, value: values[name], oninput };
}

/** A control, which must have an `id`, under its label. */
export function field(label, control, hint = null) {
  const caption = h("label", { for: control.attributes.id }, label);
  return div("field", caption, control, hint && h("small", {}, hint));
}

/** `choices` are `[value, text]` pairs. */
export function select(choices, attributes) {
  const options = choices.map(([value, text]) => h("option", { value }, text));
  return h("select", attributes, options);
}

export function checkbox(label, checked, set) {
  const box = h("input", { type: "checkbox", checked, oninput: (e) => set(e.target.checked) });
  return h("label", { class: "check" }, box, label);
}

/** A part that is folded away unless `values[name]` is true. */
export function foldable(title, values, name, ...children) {
  const ontoggle = (event) => (values[name] = event.target.open);
  return h("details", { open: values[name], ontoggle }, h("summary", {}, title), children);
}

/** `columns` are `{ title, cell(row), numeric }`, or false. A phone puts each title by its cell. */
export function table(name, columns, rows, classOfRow = () => null) {
  const shown = columns.filter(Boolean);
  const look = (column) => column.numeric && "numeric";
  const title = (column) => h("th", { scope: "col", class: look(column) }, column.title);
  const cell = (column, row) =>
    h("td", { class: look(column), "data-title": column.title }, column.cell(row));
  const line = (row) =>
    h(
      "tr",
      { class: classOfRow(row) },
      shown.map((each) => cell(each, row)),
    );
  const head = h("thead", {}, h("tr", {}, shown.map(title)));
  return div("scroll", h("table", { "aria-label": name }, head, h("tbody", {}, rows.map(line))));
}

/** A table's column of numbers. */
export function numbers(title, valueOf, format = number) {
  return { title, cell: (row) => format(valueOf(row)), numeric: true };
}

/** The first items, at `most` so many, whose text holds the `search` in any letter case. */
export function matches(items, search, most, textOf = (item) => item) {
  const wanted = search.trim().toLowerCase();
  const found = [];
  for (const item of items) {
    if (textOf(item).toLowerCase().includes(wanted)) found.push(item);
    if (found.length === most) break;
  }
  return found;
}

const ROWS_AT_FIRST = 60;

/** A table that holds back the rest of a long list until `owner.showsAll`. */
export function longTable(name, columns, rows, owner) {
  const shown = owner.showsAll ? rows : rows.slice(0, ROWS_AT_FIRST);
  const text = owner.showsAll ? "Show fewer" : `Show all ${number(rows.length)}`;
  const toggle = button(text, () => (owner.showsAll = !owner.showsAll));
  const isLong = rows.length > ROWS_AT_FIRST;
  return div("stack", table(name, columns, shown), isLong && div("row", toggle));
}

/** Takes a file by a drop or from the file picker, and gives it to `take`. */
export function dropZone(name, take, { compact = false, extra = null } = {}) {
  function onchange({ target }) {
    const [file] = target.files;
    target.value = ""; // so that the same file, once corrected, can be chosen again
    if (file) take(file);
  }
  function ondrop(event) {
    state.dropTarget = null;
    const [file] = event.dataTransfer.files;
    if (file) take(file);
  }
  const classes = ["drop", compact && "compact", state.dropTarget === name && "over"];
  const openPicker = (event) => event.target.closest(".drop").querySelector("input").click();
  return h(
    "div",
    {
      class: classes.filter(Boolean).join(" "),
      ondragenter: () => (state.dropTarget = name),
      ondragover: () => (state.dropTarget = name),
      ondragleave: () => (state.dropTarget = null),
      ondrop,
    },
    h("strong", {}, "Drop a file here"),
    note("CSV, Excel, Parquet, Arrow or JSON Lines"),
    div("row", button("Choose a file", openPicker, { class: !compact && "primary" }), extra),
    h("input", { type: "file", hidden: true, "aria-label": name, onchange }),
  );
}
