// The first view: take a file, see how it was read, and train on it.

import * as api from "./api.js";
import { button, card, div, errorPlace, field, fill, h, heading } from "./dom.js";
import { markInvalid, note, select } from "./dom.js";
import { count } from "./format.js";
import { givenOptions, trainingForm } from "./training-form.js";

export function trainView() {
  const errors = errorPlace();
  const status = h("p", { role: "status" });
  const nextStep = div("stack");
  const readingOptions = readingForm();
  let file = null;
  let latest = 0;

  async function read(chosen) {
    const attempt = ++latest;
    file = chosen;
    fill(nextStep);
    fill(status, `Reading ${file.name}…`);
    const options = givenOptions(readingOptions);
    const table = await api.readColumns(file, options).catch((error) => {
      fill(status);
      markInvalid(readingOptions.elements.namedItem(error.problem?.option));
      throw error;
    });
    if (attempt !== latest) return;
    const size = `${count(table.rows, "row")}, ${count(table.columns.length, "column")}`;
    const skipped = table.skipped.length ? `, ${count(table.skipped.length, "row")} left out` : "";
    fill(status, h("strong", {}, file.name), ` · ${size}${skipped}`);
    fill(nextStep, trainingForm(file, options, table.columns));
    if (table.columns.some((column) => column.problem?.option)) details.open = true;
  }

  const take = (source) => errors.guard(async () => read(await source()))();
  readingOptions.addEventListener("submit", errors.guard(() => file && read(file)));
  const details = h("details", {}, h("summary", {}, "Reading options"), readingOptions);
  return div(
    "stack",
    div("", heading("Train a model"), note(INTRODUCTION)),
    card("Your table", dropZone(take), status, errors.element, details),
    nextStep,
  );
}

const INTRODUCTION =
  "Give it a table and say what to predict. Ridgeline compares linear models and keeps the best.";

/** `take` is given a function that yields the file. */
function dropZone(take) {
  const picker = h("input", { type: "file", hidden: true, "aria-label": "Table to train on" });
  picker.addEventListener("change", () => {
    const [file] = picker.files;
    picker.value = ""; // so that the same file, once corrected, can be chosen again
    if (file) take(() => file);
  });
  const zone = div(
    "drop stack",
    h("strong", {}, "Drop a file here"),
    note("CSV, Excel, Parquet, Arrow or JSON Lines"),
    div(
      "row",
      button("Choose a file", () => picker.click(), { class: "primary" }),
      button("Use the example", () => take(api.exampleFile)),
    ),
    picker,
  );
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      const file = type === "drop" && event.dataTransfer.files[0];
      if (file) take(() => file);
    });
  }
  return zone;
}

function readingForm() {
  const detect = ["", "Detect"];
  const text = (name, placeholder) => h("input", { name, placeholder });
  const delimiters = [detect, [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"]];
  return h(
    "form",
    { class: "stack" },
    div(
      "fields",
      field("Delimiter", select(delimiters, { name: "delimiter" })),
      field("Decimal mark", select([detect, [".", "Point"], [",", "Comma"]], { name: "decimal" })),
      field("Date format", text("date_format", "%d/%m/%Y")),
      field("Encoding", text("encoding", "cp1252")),
      field("Also a gap", text("na_values", "-999")),
      field("Worksheet", text("sheet", "Detect")),
      field("First row", select([detect, ["true", "Names"], ["false", "Data"]], { name: "header" })),
      field("Odd cells", select([["", "Refuse"], ["gap", "Count as gaps"]], { name: "stray" })),
      field("Row to skip", text("skip_rows", "0 is the first")),
      field("Plain number column", text("numeric", "Its name")),
      field("Column with exact levels", text("exact_levels", "Its name")),
    ),
    div("row", h("button", {}, "Read again")),
  );
}
