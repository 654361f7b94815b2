// Uses a model on a table: predicts each row, and marks those that are in doubt.

import * as api from "../api.js";
import { download, h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { dismissJobOf } from "../job.js";
import { problemOf, warningList } from "../problems.js";
import { newReading, readingFixes, readingForm, readingOptions } from "../reading.js";
import { newTask, run } from "../state.js";
import { button, card, checkbox, div, dropZone, note, numbers, table } from "../widgets.js";
import { inOwnWords } from "../wording.js";
import { checks, loadRivals, newChecks } from "./checks.js";
import { mayOnlyPredict } from "./shown.js";

const FIRST_ROWS = 5;
const MOST_DOUBTFUL_ROWS = 20;
const MOST_OWN_COLUMNS = 5;
const DIGITS = 6;

function takeFile(shown, file) {
  shown.file = {
    file,
    reading: newReading(),
    isLenient: false,
    predicting: newTask(),
    answer: null,
    saving: newTask(),
    checks: newChecks(),
  };
  if (!mayOnlyPredict(shown.model)) loadRivals(shown);
  predict(shown);
}

function predictOptions({ model, file: { reading, isLenient } }) {
  const unknown = isLenient ? "average" : "error";
  return { ...readingOptions(reading), model_id: model.id, keep: "*", on_error: "null", unknown };
}

function predict(shown) {
  const chosen = shown.file;
  chosen.answer = chosen.checks.score.answer = chosen.checks.drift.answer = null;
  dismissJobOf(shown);
  const request = () => api.predictFile(chosen.file, predictOptions(shown));
  run(chosen.predicting, request, (answer) => (chosen.answer = answer));
}

function save(shown) {
  const { file, saving } = shown.file;
  const name = `${file.name.replace(/\.\w+(\.gz)?$/, "")}-predictions.csv`;
  run(
    saving,
    () => api.predictFileAsCsv(file, predictOptions(shown)),
    (csv) => download(csv, name),
  );
}

export function newTableCard(shown) {
  const take = (file) => takeFile(shown, file);
  return card(
    "Use it on a file",
    note(
      "Give it a table with the same columns, and get that table back with the predictions. ",
      !mayOnlyPredict(shown.model) &&
        "You can then score it, compare, check for drift, or retrain.",
    ),
    dropZone("Table to predict", take, { compact: true }),
    shown.file && predictions(shown),
  );
}

function predictions(shown) {
  const chosen = shown.file;
  const { file, reading, predicting, answer } = chosen;
  const again = () => predict(shown);
  function setLenient(isLenient) {
    chosen.isLenient = isLenient;
    again();
  }
  const fixesFor = (problem) => readingFixes(problem, reading, again);
  return [
    h(
      "p",
      { role: "status" },
      h("strong", {}, file.name),
      predicting.busy ? " · Predicting…" : tally(answer),
    ),
    problemOf(predicting, { fixesFor, retry: again }),
    checkbox("Count unseen values as average", chosen.isLenient, setLenient),
    readingForm(reading, again),
    warningList(answer?.warnings),
    answer && preview(answer),
    answer &&
      div(
        "row",
        button("Download as CSV", () => save(shown), { class: "primary" }),
      ),
    problemOf(chosen.saving),
    !mayOnlyPredict(shown.model) && checks(shown, again),
  ];
}

function tally(answer) {
  if (!answer) return null;
  const failed = answer.errors.length;
  const predicted = ` · ${count(answer.predictions.length - failed, "row")} predicted`;
  return failed > 0 ? `${predicted}, ${number(failed)} in doubt and left empty` : predicted;
}

/** The first rows and the first doubtful ones, with the user's first columns. */
function preview({ predictions, probabilities, classes, kept, errors }) {
  // An error's own row also counts the rows that were skipped, which have no place in the answer.
  const emptyRows = [...predictions.keys()].filter((row) => predictions[row] === null);
  const doubts = new Map(
    emptyRows.slice(0, MOST_DOUBTFUL_ROWS).map((row, nth) => [row, errors[nth]]),
  );
  const first = predictions.slice(0, FIRST_ROWS).keys();
  const rows = [...new Set([...first, ...doubts.keys()])];
  const ownColumn = ([title, cells]) => ({ title, cell: (row) => String(cells[row] ?? "") });
  const label = (value) => (classes && value !== null ? String(value) : number(value, DIGITS));
  const doubt = (row) => doubts.has(row) && inOwnWords(doubts.get(row));
  const columns = [
    ...Object.entries(kept).slice(0, MOST_OWN_COLUMNS).map(ownColumn),
    numbers("Prediction", (row) => predictions[row], label),
    probabilities &&
      numbers(
        "Probability",
        (row) => probabilities[row],
        (p) => (p === null ? "–" : percent(p)),
      ),
    doubts.size > 0 && { title: "Doubt", cell: doubt },
  ];
  return table("Predictions", columns, rows, (row) => doubts.has(row) && "doubtful");
}
