// What else a new table can tell: whether it has drifted, how the model scores on it beside another,
// and what the same training would make of it.

import * as api from "../api.js";
import { h } from "../dom.js";
import { METRIC_NAMES, fullTitleOf, metricsOf, number, quoted } from "../format.js";
import { isTraining, jobProblem, train } from "../job.js";
import { problemOf } from "../problems.js";
import { readingFixes, readingOptions } from "../reading.js";
import { newTask, run } from "../state.js";
import { badge, bound, button, div, field, note, numbers, select, table } from "../widgets.js";
import { LABELS } from "../wording.js";

const MOST_DRIFT_ROWS = 15;
const CLEAR_DIFFERENCE = 2; // standard errors
const INHERITED_READING = ["delimiter", "decimal", "date_format", "encoding", "na_values", "sheet"];

export function newChecks() {
  return {
    drift: { task: newTask(), answer: null },
    score: { task: newTask(), answer: null, against: "" },
    rivals: { task: newTask(), models: [] },
  };
}

/** Finds the other models of the same target. */
export function loadRivals({ model, file }) {
  const { rivals } = file.checks;
  const isRival = (other) => other.target === model.target && other.id !== model.id;
  const request = () => api.listModels({ q: model.target });
  run(rivals.task, request, (page) => (rivals.models = page.models.filter(isRival)));
}

export function checks(shown, readAgain) {
  const fixesFor = (problem) => readingFixes(problem, shown.file.reading, readAgain);
  return [scorePart(shown, fixesFor), driftPart(shown, fixesFor), retrainPart(shown, fixesFor)];
}

const part = (title, ...children) => div("stack part", h("h3", {}, title), children);

function scorePart({ model, file: { file, reading, isLenient, checks } }, fixesFor) {
  const { score, rivals } = checks;
  function ask() {
    const unknown = isLenient ? "average" : "error";
    const options = { ...readingOptions(reading), unknown, against: score.against };
    score.answer = null;
    run(
      score.task,
      () => api.score(model.id, file, options),
      (answer) => (score.answer = answer),
    );
  }
  const choices = [["", "No other model"], ...rivals.models.map((it) => [it.id, fullTitleOf(it)])];
  const chooser = select(choices, bound(score, "against", ask));
  return part(
    "Score and compare",
    note(`The file must have ${quoted(model.target)}, in rows that no model here was trained on.`),
    div("row end narrow", field("Compare with", chooser), button("Score it", ask)),
    problemOf(score.task, { fixesFor }),
    score.answer && scores(model, score.answer),
  );
}

function scores(model, { metrics, against }) {
  const columns = [
    { title: "Metric", cell: (name) => METRIC_NAMES[name] },
    numbers("This model", (name) => metrics[name]),
    against && numbers("The other", (name) => against.metrics[name]),
  ];
  return [against && h("p", {}, judgement(against)), table("Scores", columns, metricsOf(model))];
}

function judgement({ loss, difference, se }) {
  if (difference === null || se === null) return "These rows cannot tell the two models apart.";
  const size = `${METRIC_NAMES[loss]} differs by ${number(Math.abs(difference))} ± ${number(se)}`;
  if (Math.abs(difference) <= CLEAR_DIFFERENCE * se) return `Neither is clearly better: ${size}.`;
  return `${difference < 0 ? "This" : "The other"} model is better: ${size}.`;
}

function driftPart({ model, file: { file, reading, checks } }, fixesFor) {
  const { drift } = checks;
  const request = () => api.drift(model.id, file, readingOptions(reading));
  const ask = () => run(drift.task, request, (answer) => (drift.answer = answer));
  return part(
    "Drift",
    note("See whether the file's columns still look like those that the model learnt from."),
    div("row", button("Check for drift", ask)),
    problemOf(drift.task, { fixesFor }),
    drift.answer && driftTable(drift.answer),
  );
}

function driftTable({ columns, predictions }) {
  const rows = [{ ...predictions, name: "The predictions" }, ...columns.slice(0, MOST_DRIFT_ROWS)];
  const parts = [
    { title: "Column", cell: (row) => row.name },
    { title: "Verdict", cell: (row) => (row.drifted ? badge("drifted", "bad") : badge("steady")) },
    numbers("Shift (PSI)", (row) => row.psi),
    numbers("Gaps", (row) => row.gaps),
    { title: "New levels", cell: (row) => row.new_levels.join(", ") },
  ];
  const isCut = columns.length > MOST_DRIFT_ROWS;
  return [table("Drift", parts, rows), isCut && note("The other columns have shifted less.")];
}

/** Models stored by 0.1.0 do not have the request that retraining repeats. */
function retrainPart(shown, fixesFor) {
  const {
    model,
    file: { file, reading },
  } = shown;
  if (!model.request) return null;
  const route = "select" in model.request ? "cv" : "fit"; // only /cv has that option
  const retrain = () =>
    train({ route, file, options: { ...readingOptions(reading), like: model.id } }, shown);
  const inherited = INHERITED_READING.filter((name) => model.request[name] && !reading.typed[name]);
  const spelt = (name) => `${LABELS[name]} ${quoted([model.request[name]].flat().join("; "))}`;
  return part(
    "Retrain",
    note(
      "Make a new model from this file, with all the choices that made this one. ",
      inherited.length > 0 &&
        `It is read as the first file was: ${inherited.map(spelt).join(", ")}.`,
    ),
    div("row", button("Retrain on this file", retrain, { "aria-disabled": String(isTraining()) })),
    jobProblem(shown, { fixesFor, retry: retrain }),
  );
}
