// Predictions: for one row typed into a form, or for every row of a file.

import * as api from "./api.js";
import { button, card, div, download, errorPlace, field, fill, h } from "./dom.js";
import { markInvalid, note, select, table } from "./dom.js";
import { number, signed } from "./format.js";
import { snippets } from "./snippets.js";

const COVERAGE = 0.9;
const MOST_CONTRIBUTIONS = 12;

export function predictionCard(model) {
  const errors = errorPlace();
  const controls = new Map(model.features.map((feature) => [feature.name, controlFor(feature)]));
  const result = h("div", { class: "result stack", role: "status" }, waiting());
  const code = div("halves");

  async function predict() {
    const values = model.features.map((each) => [each.name, valueOf(each, controls.get(each.name))]);
    const row = Object.fromEntries(values);
    const request = { model_id: model.id, data: [row], unknown: "average", explain: true };
    try {
      const [sent, answer] = await predictWithInterval(model, request);
      fill(result, outcome(model, answer), explanation(model, answer));
      fill(code, snippets(sent));
    } catch (error) {
      fill(result, waiting());
      markInvalid(controls.get(error.problem?.column));
      throw error;
    }
  }

  const form = h(
    "form",
    { class: "stack", onsubmit: errors.guard(predict) },
    div("fields capped", [...controls].map(([name, control]) => field(name, control))),
    note("An empty field is a gap. Where training had none, it counts as the average."),
    div("row", h("button", { class: "primary" }, "Predict")),
    errors.element,
  );
  return card("Try a prediction", div("halves", form, result), code);
}

const waiting = () => note("The prediction, and what led to it, will appear here.");

function controlFor({ type, levels }) {
  if (type === "number") return h("input", { type: "number", step: "any" });
  if (type === "date") return h("input", { type: "date" });
  const choices = type === "boolean" ? ["true", "false"] : levels;
  return select(["", ...choices].map((choice) => [choice, choice]));
}

function valueOf({ type }, { value }) {
  if (value === "") return null;
  if (type === "number") return Number(value);
  return type === "boolean" ? value === "true" : value;
}

/** Returns the request that was answered, and the answer. Not every model has intervals. */
async function predictWithInterval(model, request) {
  const send = async (body) => [body, await api.predict(body)];
  if (model.classes || !(model.cv || model.rows.test || model.model === "ols")) return send(request);
  return send({ ...request, interval: COVERAGE }).catch((error) => {
    if (error.problem?.code === "no_intervals") return send(request);
    throw error;
  });
}

function outcome(model, { predictions: [value], probabilities, lower, upper }) {
  const chance = probabilities && `${(100 * probabilities[0]).toFixed(1)}%`;
  return div(
    "tile",
    h("span", { class: "muted" }, `Predicted ${model.target}`),
    h("strong", {}, model.classes ? String(value) : number(value)),
    chance && h("span", {}, `Probability of ${model.params.positive}: ${chance}`),
    lower && h("span", {}, `${100 * COVERAGE}% interval: ${number(lower[0])} to ${number(upper[0])}`),
  );
}

function explanation(model, { baseline, contributions: [byColumn] }) {
  const sorted = Object.entries(byColumn).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rows = sorted.slice(0, MOST_CONTRIBUTIONS);
  const rest = sorted.slice(MOST_CONTRIBUTIONS);
  if (rest.length) rows.push(["All others", rest.reduce((sum, [, value]) => sum + value, 0)]);
  const largest = Math.max(...rows.map(([, value]) => Math.abs(value))) || 1;
  const columns = [
    { title: "Column", cell: ([name]) => name },
    { title: `From a baseline of ${number(baseline)}`, cell: ([, value]) => bar(value / largest) },
    { title: model.classes ? "Log-odds" : "Adds", cell: ([, value]) => signed(value), numeric: true },
  ];
  return table("Contributions", columns, rows);
}

function bar(share) {
  const filled = div(share < 0 ? "down" : "up");
  filled.style.width = `${50 * Math.abs(share)}%`;
  return div("bar", filled);
}

export function fileCard(model) {
  const errors = errorPlace();
  const picker = h("input", { type: "file", hidden: true, "aria-label": "Table to predict" });
  const lenient = h("input", { type: "checkbox" });
  const status = h("span", { class: "muted", role: "status" });

  async function predict() {
    const [file] = picker.files;
    if (!file) return;
    picker.value = "";
    const options = [["model_id", model.id], ["unknown", lenient.checked ? "average" : "error"]];
    fill(status, "Predicting…");
    const predictions = await api.predictFile(file, options).finally(() => fill(status));
    download(predictions, `${file.name.replace(/\.\w+(\.gz)?$/, "")}-predictions.csv`);
  }

  picker.addEventListener("change", errors.guard(predict));
  return card(
    "Predict a file",
    note("Upload a table with the same columns, and get a CSV of its predictions."),
    h("label", { class: "check" }, lenient, "Count unseen values as average"),
    div("row", button("Choose a file", () => picker.click()), status, picker),
    errors.element,
  );
}
