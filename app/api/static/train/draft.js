// A draft is a chosen file with all the choices about it. The request is made from it alone, by the
// same functions that the form shows, so what is shown is what applies.

import * as api from "../api.js";
import { dismissJobOf, train } from "../job.js";
import { listed, newReading, readingOptions } from "../reading.js";
import { changed, newTask, run, state } from "../state.js";
import { KINDS, isLikelyTarget, kindsFor, modelOptions } from "./kinds.js";

/** Roles that one column at most may have. Folds follow a group or a time, but not both. */
const SINGLE_ROLES = [["weight"], ["exposure"], ["group", "time", "time_feature"]];

function newDraft(file) {
  return {
    file,
    reading: newReading(),
    readTask: newTask(),
    readWith: null, // the reading options that gave `table`, as JSON
    table: null, // the answer of /columns
    roles: new Map(), // by column name; only those that the user chose
    choices: {
      target: null,
      model: null, // a key of KINDS
      penalty: "best",
      quantile: "0.5",
      shape: "auto", // or "linear", or "formula"
      formula: "",
      name: "",
      test_size: "0.2",
      folds: "",
      missing: "",
      se: "",
    },
    isSplitSettled: false, // whether the user has declined a group or a time
    showsAll: false,
    trainedId: null,
  };
}

/** Starts a draft. A file of the same name is taken for a corrected one, and keeps its choices. */
export function takeFile(file) {
  const before = state.draft;
  const draft = (state.draft = newDraft(file));
  if (before?.file.name === file.name) {
    Object.assign(draft, { roles: before.roles, choices: before.choices });
    // A wrong reading option changes numbers unseen, so they stay only if we asked for this file.
    if (wasChangedOnDisk(before)) {
      draft.reading = { ...before.reading, isOpen: true };
      draft.reading.typed.skip_rows = ""; // the rows may have moved
    }
  }
  dismissJobOf(before);
  if (state.template) adopt(draft, state.template);
  state.template = null;
  read(draft);
}

function wasChangedOnDisk(draft) {
  const tasks = [draft.readTask, state.job?.origin === draft && state.job.task];
  return tasks.some((task) => task.problem?.code === "file_changed");
}

/** Goes to the form, with a model's formula to edit. */
export function editFormula(model) {
  if (state.draft?.trainedId === model.id) {
    Object.assign(state.draft.choices, { shape: "formula", formula: model.formula });
  } else {
    state.draft = null;
    state.template = model;
  }
  location.hash = "#/";
}

function adopt(draft, { target, formula, model, params, request }) {
  Object.assign(draft.choices, { target, formula, shape: "formula", model });
  if (params.quantile) draft.choices.quantile = [params.quantile].flat().join("; ");
  if (params.alpha === 0) draft.choices.penalty = "none";
  const columns = {
    weight: params.weights,
    exposure: params.exposure,
    group: request?.groups,
    time: request?.time,
  };
  for (const name of request?.categorical ?? []) draft.roles.set(name, "category");
  for (const [role, name] of Object.entries(columns)) if (name) draft.roles.set(name, role);
}

export function read(draft) {
  const options = readingOptions(draft.reading);
  const sent = JSON.stringify(options);
  dismissJobOf(draft);
  return run(
    draft.readTask,
    () => api.readColumns(draft.file, options),
    (table) => {
      Object.assign(draft, { table, readWith: sent });
      const { columns } = table;
      if (!columns.some(({ name }) => name === draft.choices.target)) {
        draft.choices.target = (columns.findLast(isLikelyTarget) ?? columns.at(-1)).name;
      }
    },
  );
}

export const targetOf = ({ table, choices }) =>
  table.columns.find(({ name }) => name === choices.target);

export function roleOf(draft, column) {
  if (column.name === draft.choices.target) return "target";
  return draft.roles.get(column.name) ?? (column.row_labels ? "left_out" : "feature");
}

export function setRole(draft, name, role) {
  const rivals = SINGLE_ROLES.find((roles) => roles.includes(role)) ?? [];
  for (const [other, held] of draft.roles) if (rivals.includes(held)) draft.roles.delete(other);
  draft.roles.set(name, role);
}

/** The names of the columns that have one of these roles. */
export function namesWith(draft, ...roles) {
  const columns = draft.table.columns.filter((column) => roles.includes(roleOf(draft, column)));
  return columns.map(({ name }) => name);
}

export const kindsOnOffer = (draft) =>
  kindsFor(targetOf(draft), namesWith(draft, "exposure").length > 0);

/** The kind that was chosen, or the first on offer if the target rules that out. */
export function chosenKind(draft) {
  const kinds = kindsOnOffer(draft);
  return kinds.includes(draft.choices.model) ? draft.choices.model : kinds[0];
}

export function chosenPenalty(draft) {
  const { penalty } = draft.choices;
  return KINDS[chosenKind(draft)].penalties.some(([value]) => value === penalty) ? penalty : "best";
}

function trainingOptions(draft) {
  const { target, shape, formula, name, test_size, folds, missing, quantile, se } = draft.choices;
  const kind = chosenKind(draft);
  const penalty = chosenPenalty(draft);
  const features = namesWith(draft, "feature", "category", "time_feature");
  const terms =
    shape === "formula"
      ? { formula, exclude: namesWith(draft, "left_out") }
      : { target, features, shape };
  return {
    ...readingOptions(draft.reading),
    ...terms,
    ...modelOptions(kind, penalty),
    quantile:
      kind === "quantile" ? listed(quantile.replace(/(?<=\b0),(?=\d)/g, "."), /[;,\s]/) : null,
    se: penalty === "none" ? se : null,
    categorical: namesWith(draft, "category"),
    weights: namesWith(draft, "weight"),
    exposure: namesWith(draft, "exposure"),
    groups: namesWith(draft, "group"),
    time: namesWith(draft, "time", "time_feature"),
    name,
    test_size,
    folds: folds.trim(),
    missing,
  };
}

/** Reading options that were typed, but not yet applied, are applied first. */
export async function trainDraft(draft) {
  if (JSON.stringify(readingOptions(draft.reading)) !== draft.readWith) {
    await read(draft);
    if (draft.readTask.problem || draft.readTask.busy) return;
  }
  if (namesWith(draft, "feature", "category", "time_feature").length === 0) {
    const detail = "No column is left to predict from. Use at least one as a feature.";
    draft.readTask.problem = { code: "no_features", detail };
    changed();
    return;
  }
  draft.readTask.problem = null;
  train({ route: "cv", file: draft.file, options: trainingOptions(draft) }, draft);
}
