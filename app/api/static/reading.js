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
    },
    numeric: [],
    exact_levels: [],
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
export function readingOptions({ typed, numeric, exact_levels }) {
  const fromZero = (row) => (/^\d+$/.test(row) ? Number(row) - 1 : row);
  return {
    ...typed,
    na_values: listed(typed.na_values, /;|,\s/),
    skip_rows: listed(typed.skip_rows, /[;,\s]/).map(fromZero),
    numeric,
    exact_levels,
  };
}

/** The form. `readAgain` applies it, and `sheets` are the workbook's, where they are known. */
export function readingForm(reading, readAgain, sheets = []) {
  const { typed } = reading;
  const choice = (name, choices) =>
    field(LABELS[name], select(choices, bound(typed, name, readAgain)));
  const text = (name, hint) => field(LABELS[name], h("input", bound(typed, name)), hint);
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
    div("row", columnChips(reading, "numeric", readAgain)),
    div("row", columnChips(reading, "exact_levels", readAgain)),
    div("row", h("button", {}, "Read again")),
  );
  return foldable("Reading options", reading, "isOpen", form);
}

function columnChips(reading, option, readAgain) {
  function chip(name) {
    function onclick() {
      reading[option] = reading[option].filter((other) => other !== name);
      readAgain();
    }
    const attributes = { type: "button", "aria-label": `Read ${name} as usual`, onclick };
    return h("span", { class: "badge" }, name, h("button", attributes, "×"));
  }
  const names = reading[option];
  return names.length > 0 && [h("small", {}, `${LABELS[option]}:`), names.map(chip)];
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
  const { code, column, detail, line, option, row } = problem;

  if (code === "gap_code") {
    const [, value] = detail.match(/If (\S+) means a gap/);
    offer(`${value} is a gap`, () => append("na_values", value));
    offer(`${value} is real`, () => reading.numeric.push(column));
  } else if (code === "ambiguous_levels") {
    offer("Keep the spellings apart", () => reading.exact_levels.push(column));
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
