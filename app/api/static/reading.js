// The options that say how a file is read. They belong to one file, and hold what was typed.

import { h } from "./dom.js";
import { bound, div, field, foldable, select } from "./widgets.js";
import { LABELS } from "./wording.js";

const DETECT = ["", "Detect"];
const DELIMITERS = [DETECT, [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"]];
const SEPARATOR = ";"; // a comma may be part of a value, as in -9,99

export function newReading() {
  return {
    isOpen: false,
    typed: {
      delimiter: "",
      decimal: "",
      date_format: "",
      encoding: "",
      na_values: "",
      sheet: "",
      header: "",
      stray: "",
      skip_rows: "",
      numeric: "",
      exact_levels: "",
    },
  };
}

/** The items of a typed list. */
export function listed(text, separator = SEPARATOR) {
  return text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
}

/** The options as the service takes them. It counts rows from zero. */
export function readingOptions({ typed }) {
  const fromZero = (row) => (/^\d+$/.test(row) ? Number(row) - 1 : row);
  return {
    ...typed,
    na_values: listed(typed.na_values, /;|,\s/),
    skip_rows: listed(typed.skip_rows, /[;,\s]/).map(fromZero),
    numeric: listed(typed.numeric, "\n"),
    exact_levels: listed(typed.exact_levels, "\n"),
  };
}

/** The form. `readAgain` applies it, and `sheets` are the workbook's, where they are known. */
export function readingForm(reading, readAgain, { sheets = [], isForTraining = false } = {}) {
  const { typed } = reading;
  const choice = (name, choices) =>
    field(LABELS[name], select(choices, bound(typed, name, readAgain)));
  const text = (name, hint) => field(LABELS[name], h("input", bound(typed, name)), hint);
  const names = (name) =>
    field(LABELS[name], h("textarea", { ...bound(typed, name), rows: 2 }), "One name on each line");
  const sheetChoices = [DETECT, ...sheets.map((sheet) => [sheet, sheet])];
  const form = h(
    "form",
    { class: "stack", onsubmit: readAgain },
    div(
      "fields",
      choice("delimiter", DELIMITERS),
      choice("decimal", [DETECT, [".", "Point"], [",", "Comma"]]),
      choice("header", [DETECT, ["true", "Names"], ["false", "Data"]]),
      choice("stray", [
        ["", "Refuse"],
        ["gap", "Count as gaps"],
      ]),
      sheets.length > 0 ? choice("sheet", sheetChoices) : text("sheet"),
      text("date_format", "Such as %d/%m/%Y"),
      text("na_values", "Such as -999; n.d."),
      text("encoding", "Such as cp1252"),
      text("skip_rows", "1 is the first below the names"),
    ),
    isForTraining && div("halves", names("numeric"), names("exact_levels")),
    div("row", h("button", {}, "Read again")),
  );
  return foldable("Reading options", reading, "isOpen", form);
}

/** The changes to `reading` that may settle a problem, each as `{ text, apply }`. */
export function readingFixes(problem, reading, readAgain) {
  const { typed } = reading;
  const fixes = [];
  function offer(text, change) {
    function apply() {
      change();
      reading.isOpen = true; // so that what applies is in sight
      readAgain();
    }
    fixes.push({ text, apply });
  }
  const append = (name, item) => (typed[name] = [...listed(typed[name]), item].join("; "));
  const appendColumn = (name) => (typed[name] = `${typed[name]}\n${problem.column}`.trim());
  const { code, detail, line, option, row } = problem;

  if (code === "gap_code") {
    const [, value] = detail.match(/If (\S+) means a gap/);
    offer(`${value} is a gap`, () => append("na_values", value));
    offer(`${value} is real`, () => appendColumn("numeric"));
  } else if (code === "ambiguous_levels") {
    offer("Keep the spellings apart", () => appendColumn("exact_levels"));
  } else if (option === "decimal") {
    offer("The comma marks decimals", () => (typed.decimal = ","));
    offer("The comma marks thousands", () => (typed.decimal = "."));
  } else if (option === "date_format" || option === "sheet" || option === "encoding") {
    if (option === "date_format") offerDateOrders(detail, typed, offer);
    if (!reading.isOpen) {
      fixes.push({ text: "Open the reading options", apply: () => (reading.isOpen = true) });
    }
  }
  if (detail.includes("set stray to gap")) {
    offer("Count such cells as gaps", () => (typed.stray = "gap"));
  }
  if (detail.includes("row out with skip_rows")) {
    offer(line ? `Leave out row ${line}` : "Leave out the row", () => append("skip_rows", row + 1));
  }
  return fixes;
}

/** Offers both readings of a date such as 03/02/2021, which the problem quotes. */
function offerDateOrders(detail, typed, offer) {
  const match = detail.match(/ is '\d\d?([-/.])\d\d?\1(\d{4}|\d\d)( \d\d?:\d\d(:\d\d)?)?'/);
  if (!match) return;
  const [, mark, year, time, seconds] = match;
  let rest = year.length === 4 ? "%Y" : "%y";
  if (time) rest += seconds ? " %H:%M:%S" : " %H:%M";
  offer("The day is first", () => (typed.date_format = ["%d", "%m", rest].join(mark)));
  offer("The month is first", () => (typed.date_format = ["%m", "%d", rest].join(mark)));
}
