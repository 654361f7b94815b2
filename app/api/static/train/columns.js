// The preview: what was read, what was skipped, and each column with its role.

import { h } from "../dom.js";
import { TYPE_NAMES, count, quoted } from "../format.js";
import { badge, card, div, longTable, note, numbers, select } from "../widgets.js";
import { roleOf, setRole } from "./draft.js";
import { isInTheWay } from "./notices.js";

const SAMPLE_CELLS = 3;
const MOST_SKIPPED_SHOWN = 6;
const REASONS = {
  title: "above the table",
  units: "units, or more of the header",
  note: "a note",
  total: "a total of other rows",
  skip_rows: "as you asked",
};

const always = () => true;
const isNumber = ({ type }) => type === "number" || type === null;
const ROLES = [
  { role: "feature", text: "Feature", suits: always },
  { role: "category", text: "Category", suits: ({ type }) => type !== "category" },
  { role: "left_out", text: "Left out", suits: always },
  { role: "weight", text: "Weight", suits: isNumber },
  { role: "exposure", text: "Exposure", suits: isNumber },
  { role: "group", text: "Group", suits: always },
  { role: "time", text: "Time", suits: ({ type }) => type !== "boolean" },
  { role: "time_feature", text: "Time and feature", suits: ({ type }) => type !== "boolean" },
];

export function tableSummary({ file, table }) {
  const { rows, columns, sheet, sheets, encoding, header } = table;
  const facts = [
    `${count(rows, "row")}, ${count(columns.length, "column")}`,
    sheet && `sheet ${quoted(sheet)}${sheets.length > 1 ? ` of ${sheets.length}` : ""}`,
    encoding && `read as ${encoding}`,
    !header && "no names in the first row",
  ];
  return [h("strong", {}, file.name), facts.filter(Boolean).map((fact) => ` · ${fact}`)];
}

export function skippedList({ skipped }) {
  if (skipped.length === 0) return null;
  function item({ line, row, text, reason }) {
    const place = line ? `row ${line}` : `data row ${row + 1}`;
    return h("li", {}, `Skipped ${place}${text ? `, ${quoted(text)}` : ""}: ${REASONS[reason]}.`);
  }
  const unshown = skipped.length - MOST_SKIPPED_SHOWN;
  return h(
    "ul",
    { class: "muted", "aria-label": "Skipped rows" },
    skipped.slice(0, MOST_SKIPPED_SHOWN).map(item),
    unshown > 0 && h("li", {}, `And ${count(unshown, "more row")}.`),
  );
}

export function columnsCard(draft) {
  const parts = [
    { title: "Column", cell: (column) => column.name },
    { title: "Read as", cell: (column) => readAs(draft, column) },
    { title: "First values", cell: firstValues },
    numbers("Gaps", (column) => column.gaps),
    { title: "Use as", cell: (column) => roleControl(draft, column) },
  ];
  return card(
    "Columns",
    longTable("Columns", parts, draft.table.columns, draft),
    note(
      "A weight says how much a row counts, and an exposure how long or how much was at risk. ",
      "A group's rows are held out together. With a time, the latest rows are held out.",
    ),
  );
}

function firstValues({ sample }) {
  const text = sample
    .slice(0, SAMPLE_CELLS)
    .map((cell) => cell || "(gap)")
    .join(" · ");
  return h("small", { class: "sample", title: text }, text);
}

function readAs(draft, column) {
  if (column.problem) return badge("unreadable", isInTheWay(draft, column) ? "bad" : "");
  const levels = column.type === "category" && h("small", {}, count(column.levels, "level"));
  const labels = column.row_labels && h("small", {}, "row labels");
  return div("row", badge(TYPE_NAMES[column.type]), labels || levels);
}

function roleControl(draft, column) {
  const value = roleOf(draft, column);
  if (value === "target") return badge("target", "strong");
  const offered = ROLES.filter(({ role, suits }) => role === value || suits(column));
  return select(
    offered.map(({ role, text }) => [role, text]),
    {
      value,
      "aria-label": `Use of ${column.name}`,
      oninput: (event) => setRole(draft, column.name, event.target.value),
    },
  );
}
