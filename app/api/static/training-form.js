// What to predict, from which columns, with which models; and the job that trains them.

import * as api from "./api.js";
import { badge, button, card, div, errorPlace, field, fill, h } from "./dom.js";
import { longTable, markInvalid, note, select } from "./dom.js";
import { MODEL_NAMES, TYPE_NAMES, count, number } from "./format.js";

const USUAL_MODELS = ["ols", "ridge", "lasso", "elastic_net"];
const ROWS_TO_HOLD_OUT = [["", "None"], ["0.1", "10%"], ["0.2", "20%"], ["0.3", "30%"]];

/** A form's filled-in controls, as `[name, value]` pairs. */
export function givenOptions(form) {
  return [...new FormData(form)].filter(([, value]) => value !== "");
}

export function trainingForm(file, readingOptions, columns) {
  const roles = new Map(columns.map(({ name, problem }) => [name, problem ? "exclude" : ""]));
  const target = select(columns.map(({ name }) => [name, name]), { name: "target" });
  const models = h("fieldset", { name: "model" });
  const columnList = div("stack");
  const job = jobControls();
  const errors = errorPlace();

  function showTarget() {
    fill(models, h("legend", {}, "Models to compare"), modelChoices(columns[target.selectedIndex]));
    fill(columnList, columnTable(columns, roles, target.value));
  }
  target.selectedIndex = Math.max(0, columns.findLastIndex(isLikelyTarget));
  target.addEventListener("change", showTarget);
  showTarget();

  async function train() {
    const assigned = [...roles].filter(([name, role]) => role && name !== target.value);
    const options = [...readingOptions, ...givenOptions(form)];
    try {
      await job.run(file, [...options, ...assigned.map(([name, role]) => [role, name])]);
    } catch (error) {
      markInvalid(form.querySelector(`[name="${CSS.escape(error.problem?.option)}"]`));
      throw error;
    }
  }

  const form = h(
    "form",
    { class: "halves", onsubmit: errors.guard(train) },
    card("Columns", columnList),
    card("Training", field("Target", target), models, moreOptions(), job.element, errors.element),
  );
  return form;
}

const isLikelyTarget = (column) => column.type === "number" || column.two_valued;

function modelChoices(target) {
  const choice = (value, text, checked) => {
    const box = h("input", { type: "checkbox", name: "model", value, checked });
    return h("label", { class: "check" }, box, text);
  };
  if (target.two_valued) {
    return note("The target has two values, so logistic models are compared, with each penalty.");
  }
  const choices = Object.entries(MODEL_NAMES).filter(([name]) => name !== "logistic");
  return [
    div("checks", choices.map(([name, text]) => choice(name, text, USUAL_MODELS.includes(name)))),
    h("small", {}, "With none ticked, the target decides."),
  ];
}

function moreOptions() {
  const heldOut = select(ROWS_TO_HOLD_OUT, { name: "test_size" });
  heldOut.value = "0.2";
  const quantile = h("input", { name: "quantile", inputmode: "decimal", placeholder: "0.5" });
  return div(
    "fields",
    field("Name", h("input", { name: "name", maxlength: 200, placeholder: "Optional" })),
    field("Rows held out", heldOut),
    field("Folds", h("input", { name: "folds", placeholder: "10" })),
    div("if-quantile", field("Quantile level", quantile)),
  );
}

/** `roles` maps a column to the option that lists it: `exclude`, `categorical` or none. */
function columnTable(columns, roles, target) {
  function role({ name, type }) {
    if (name === target) return badge("target", "strong");
    const asCategory = type === "category" ? [] : [["categorical", "Category"]];
    const choices = [["", "Feature"], ...asCategory, ["exclude", "Leave out"]];
    const control = select(choices, { "aria-label": `Use of ${name}` });
    control.value = roles.get(name);
    control.addEventListener("change", () => roles.set(name, control.value));
    return control;
  }
  const parts = [
    { title: "Column", cell: (column) => column.name },
    { title: "Read as", cell: readAs },
    { title: "Gaps", cell: (column) => number(column.gaps), numeric: true },
    { title: "Use as", cell: role },
  ];
  return longTable("Columns", parts, columns);
}

function readAs({ type, levels, row_labels: isLabels, problem }) {
  if (problem) return h("span", { class: "unreadable" }, problem.detail);
  const many = type === "category" && h("small", {}, count(levels, "level"));
  const unused = isLabels && h("small", {}, "row labels, left out");
  return div("row", badge(TYPE_NAMES[type]), many, unused);
}

/** The Train button, and the progress bar and Cancel button that join it while a job runs. */
function jobControls() {
  const start = h("button", { class: "primary" }, "Train");
  const bar = h("progress", { max: 1, hidden: true, "aria-label": "Training progress" });
  const status = h("span", { class: "muted", role: "status" });
  let started = null;

  // A job that ends as it is cancelled refuses, and its end is then shown as usual.
  const cancelJob = () => started.then((job) => api.cancelJob(job.id)).catch(() => {});
  const cancel = button("Cancel", cancelJob, { hidden: true });

  function setRunning(running) {
    start.hidden = running;
    bar.hidden = cancel.hidden = !running;
    bar.removeAttribute("value");
    fill(status, running && "Uploading…");
    (running ? cancel : start).focus();
  }

  function report(job) {
    bar.value = job.progress;
    const text = job.status === "queued" ? "Waiting for a turn…" : "Training…";
    if (status.textContent !== text) fill(status, text);
  }

  async function run(file, options) {
    if (start.hidden) return;
    setRunning(true);
    started = api.startTraining(file, options);
    const ended = started.then((job) => api.followJob(job, report));
    const job = await ended.finally(() => setRunning(false));
    if (job.status === "cancelled") fill(status, "Cancelled.");
    else if (start.isConnected) location.hash = `#/models/${job.model_id}`;
    else fill(status, h("a", { href: `#/models/${job.model_id}` }, "The model is ready."));
  }

  return { element: div("row", start, cancel, bar, status), run };
}
