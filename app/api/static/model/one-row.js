// A prediction for one row, typed into a form.

import * as api from "../api.js";
import { h } from "../dom.js";
import { digitsFor, number, percent, range, signed } from "../format.js";
import { problemOf, warningList } from "../problems.js";
import { run } from "../state.js";
import { card, div, field, matches, note, numbers, select, table } from "../widgets.js";
import { snippets } from "./snippets.js";

const COVERAGE = 0.9;
const DIGITS_WITHOUT_INTERVAL = 6;
const MOST_CONTRIBUTIONS = 12;
const MOST_CHOICES = 1000; // among more levels, one is typed
const MOST_SUGGESTIONS = 50;

const isTyped = ({ levels }) => levels?.length > MOST_CHOICES;

/** The columns that a row may give. */
function inputsOf(model) {
  const { features } = model;
  const exposure = model.params?.exposure ?? model.exposure; // the latter for a predict key
  const isFeature = features.some(({ name }) => name === exposure);
  return exposure && !isFeature ? [...features, { name: exposure, type: "number" }] : features;
}

function typedRow({ model, row }) {
  function valueOf({ name, type }) {
    const { value, time } = row.typed.get(name) ?? {};
    if (!value) return null;
    if (type === "number") return Number(value);
    if (type === "boolean") return value === "true";
    return time ? `${value}T${time}` : value;
  }
  return Object.fromEntries(inputsOf(model).map((input) => [input.name, valueOf(input)]));
}

/** Resolves to the request that was answered, and the answer. Not every model has intervals. */
async function predict(shown) {
  const { model } = shown;
  const plain = { model_id: model.id, data: [typedRow(shown)], unknown: "average" };
  if (!model.outputs) plain.explain = true;
  const send = async (request) => ({ request, answer: await api.predict(request) });
  if (model.classes || model.model === "quantile") return send(plain);
  return send({ ...plain, interval: COVERAGE }).catch((error) => {
    if (error.problem?.option === "interval") return send(plain);
    throw error;
  });
}

export function predictionCard(shown) {
  const { model, row } = shown;
  const inputs = inputsOf(model);
  function onsubmit() {
    run(
      row.task,
      () => predict(shown),
      (result) => Object.assign(row, result, { copied: null }),
    );
  }
  const atFault = inputs.findIndex(({ name }) => name === row.task.problem?.column);
  const form = h(
    "form",
    { class: "stack", onsubmit },
    div(
      "fields capped",
      inputs.map((input, position) => inputField(row, input, `input-${position}`)),
    ),
    note(
      "An empty field is a gap. Where training had none, it counts as the average.",
      inputs.some(isTyped) && " So does a level that training did not have.",
    ),
    div("row", h("button", { class: "primary" }, "Predict")),
    problemOf(row.task, { retry: onsubmit, controlId: `input-${atFault}` }),
  );
  return card(
    "Try a prediction",
    div("halves", form, result(shown)),
    row.answer && snippets(shown),
  );
}

function inputField(row, { name, type, levels }, id) {
  const typed = row.typed.get(name) ?? { value: "", time: "" };
  const bind = (part) => ({
    value: typed[part],
    oninput: (event) => row.typed.set(name, { ...typed, [part]: event.target.value }),
  });
  if (type === "number") {
    return field(name, h("input", { id, type: "number", step: "any", ...bind("value") }));
  }
  if (type === "date") {
    return [
      field(name, h("input", { id, type: "date", ...bind("value") })),
      field(
        `Time of ${name} (UTC)`,
        h("input", { id: `${id}-time`, type: "time", ...bind("time") }),
      ),
    ];
  }
  if (isTyped({ levels })) return levelField(name, levels, { id, ...bind("value") });
  const choices = ["", ...(type === "boolean" ? ["true", "false"] : levels)];
  return field(
    name,
    select(
      choices.map((choice) => [choice, choice]),
      { id, ...bind("value") },
    ),
  );
}

/** Suggests the levels that hold what has been typed. */
function levelField(name, levels, attributes) {
  const list = `${attributes.id}-levels`;
  const suggested = matches(levels, attributes.value, MOST_SUGGESTIONS);
  const options = suggested.map((value) => h("option", { value }));
  const placeholder = `One of ${number(levels.length)}`;
  const input = h("input", { ...attributes, list, placeholder, autocomplete: "off" });
  return [field(name, input), h("datalist", { id: list }, options)];
}

function result(shown) {
  const { request, answer } = shown.row;
  if (!answer) {
    const waiting = note("The prediction, and what led to it, will appear here.");
    return h("div", { class: "result stack", role: "status" }, waiting);
  }
  const isStale = JSON.stringify(request.data[0]) !== JSON.stringify(typedRow(shown));
  return h(
    "div",
    { class: `result stack ${isStale ? "stale" : ""}`, role: "status" },
    isStale &&
      h("p", { class: "notice warning" }, "This is for the earlier values. Predict again."),
    outcome(shown.model, answer),
    warningList(answer.warnings),
    answer.contributions && explanation(shown.model, answer),
  );
}

function outcome(model, answer) {
  const {
    predictions: [value],
    probabilities,
    lower,
    upper,
    classes,
  } = answer;
  const digits = lower ? digitsFor(lower[0], upper[0]) : DIGITS_WITHOUT_INTERVAL;
  const lines = [];
  if (lower) lines.push(`${percent(COVERAGE)} interval: ${range(lower[0], upper[0])}`);
  if (probabilities) {
    lines.push(
      `Probability of ${model.params?.positive ?? "the positive class"}: ${percent(probabilities[0])}`,
    );
  }
  for (const [name, [share]] of Object.entries(answer.class_probabilities ?? {})) {
    lines.push(`Probability of ${name}: ${percent(share)}`);
  }
  for (const [level, [quantile]] of Object.entries(answer.quantiles ?? {})) {
    lines.push(`${level} quantile: ${number(quantile, digits)}`);
  }
  return div(
    "tile",
    h("span", { class: "muted" }, model.target ? `Predicted ${model.target}` : "Prediction"),
    h("strong", {}, classes ? String(value) : number(value, digits)),
    lines.map((line) => h("span", {}, line)),
  );
}

/** What the contributions add up to. */
function scaleOf(model, answer) {
  if (answer.classes) return "Log-odds";
  if (model.params?.transform) return `Adds to ${model.params.transform}`;
  return model.multipliers ? "Adds to log" : "Adds";
}

function explanation(model, answer) {
  const {
    baseline,
    contributions: [byColumn],
  } = answer;
  const sorted = Object.entries(byColumn).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rows = sorted.slice(0, MOST_CONTRIBUTIONS);
  const rest = sorted.slice(MOST_CONTRIBUTIONS);
  if (rest.length) rows.push(["All others", rest.reduce((sum, [, value]) => sum + value, 0)]);
  const largest = Math.max(...rows.map(([, value]) => Math.abs(value))) || 1;
  const columns = [
    { title: "Column", cell: ([name]) => name },
    { title: `From a baseline of ${number(baseline)}`, cell: ([, value]) => bar(value / largest) },
    numbers(scaleOf(model, answer), ([, value]) => value, signed),
  ];
  return table("Contributions", columns, rows);
}

function bar(share) {
  const style = `width: ${50 * Math.abs(share)}%`;
  return div("bar", h("div", { class: share < 0 ? "down" : "up", style }));
}
