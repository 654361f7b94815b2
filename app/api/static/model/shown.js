// The state of the open model. Its plots are fetched, not linked, since an <img> cannot send a key.

import * as api from "../api.js";
import { newTask, run, state } from "../state.js";
import { loadAliases } from "./aliases.js";
import { effectSubjects, termRows } from "./terms.js";

const EFFECTS_AT_FIRST = 3;

/** `reference` is an id or an alias. */
export function openModel(reference) {
  if (state.shown) dropPlots(state.shown);
  const shown = (state.shown = {
    reference,
    model: null,
    loading: newTask(),
    plots: [],
    output: null, // of several classes or quantiles, the one that is plotted
    subjects: [], // the columns and pairs that have an effect plot
    terms: [], // the rows of their table
    termSearch: "",
    savingTerms: newTask(),
    showsAll: false, // of the terms
    row: { typed: new Map(), task: newTask(), request: null, answer: null, copied: null },
    file: null, // a table to use the model on: see new-table.js
    aliases: { own: [], typed: "", loading: newTask(), changing: newTask() },
    exporting: newTask(),
    deleting: newTask(),
  });
  run(
    shown.loading,
    () => api.getModel(reference),
    (model) => {
      shown.model = model;
      if (mayOnlyPredict(model)) return;
      loadAliases(shown);
      shown.terms = termRows(model);
      shown.subjects = effectSubjects(model);
      shown.output = model.shown_output ?? null;
      loadPlots(shown);
    },
  );
}

function dropPlots(shown) {
  for (const plot of shown.plots) URL.revokeObjectURL(plot.url);
  shown.plots = [];
}

export function loadPlots(shown) {
  dropPlots(shown);
  for (const column of shown.subjects.slice(0, EFFECTS_AT_FIRST)) addPlot(shown, "effect", column);
  const kinds = ["fit", "residuals", "coefficients"];
  if (shown.model.cv?.alphas.length > 1) kinds.push("cv", "path");
  for (const kind of kinds) addPlot(shown, kind);
}

/** A key that may only predict is told a model's id and features, and nothing else. */
export const mayOnlyPredict = (model) => !("target" in model);

/** An effect's `column` is a list of one name, or of a pair's two. */
export function addPlot(shown, kind, column = null) {
  const plot = { kind, column, output: shown.output, url: null, task: newTask() };
  shown.plots.push(plot);
  const request = () => api.getPlot(shown.model.id, plot, "svg");
  run(plot.task, request, (picture) => (plot.url = URL.createObjectURL(picture)));
}
