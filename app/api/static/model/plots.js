// A model's plots.

import * as api from "../api.js";
import { download, h } from "../dom.js";
import { run } from "../state.js";
import { bound, button, div, field, select } from "../widgets.js";
import { inOwnWords } from "../wording.js";
import { addPlot, loadPlots } from "./shown.js";

const CAPTIONS = {
  effect: "Its whole effect.",
  coefficients: "How far each term moves the prediction.",
  cv: "The score on unseen folds at each penalty.",
  path: "How the effects shrink as the penalty grows.",
  fit: "How closely the model follows its training rows.",
  residuals: "A bend or a funnel is something the model misses.",
};

const subjectName = (column) => column.join(" and ");

export function effectPlots(shown) {
  const plots = shown.plots.filter(({ kind }) => kind === "effect");
  const others = shown.subjects.filter((column) => !plots.some((plot) => plot.column === column));
  const choices = others.map((column, position) => [position, subjectName(column)]);
  const oninput = (event) => addPlot(shown, "effect", others[event.target.value]);
  const chooser = select([["", "Choose…"], ...choices], { id: "effect", value: "", oninput });
  return h(
    "section",
    { class: "stack", "aria-label": "Effects" },
    shown.model.outputs && div("narrow", outputChooser(shown)),
    div(
      "thirds",
      plots.map((plot) => figure(shown.model, plot)),
    ),
    others.length > 0 && div("narrow", field("Show the effect of", chooser)),
  );
}

function outputChooser(shown) {
  const choices = shown.model.outputs.map(({ name }) => [name, name]);
  const control = select(
    choices,
    bound(shown, "output", () => loadPlots(shown)),
  );
  return field(
    shown.model.classes ? "Plots are of the class" : "Plots are of the quantile",
    control,
  );
}

export function otherPlots(shown) {
  const plots = shown.plots.filter(({ kind }) => kind !== "effect");
  return div(
    "thirds",
    plots.map((plot) => figure(shown.model, plot)),
  );
}

function figure(model, plot) {
  const { kind, column, url, task } = plot;
  const name = column ? `effect of ${subjectName(column)}` : `${kind} plot`;
  function saveButton(format) {
    const save = (picture) => download(picture, `${[kind, ...(column ?? [])].join("-")}.${format}`);
    const onclick = () => run(task, () => api.getPlot(model.id, plot, format), save);
    const text = format.toUpperCase();
    return button(text, onclick, { class: "small", "aria-label": `Save the ${name} as ${text}` });
  }
  return h(
    "figure",
    { class: "card" },
    div("frame", url && h("img", { src: url, alt: `The ${name}` })),
    task.problem && h("p", { class: "notice error" }, inOwnWords(task.problem)),
    h("figcaption", {}, h("small", {}, CAPTIONS[kind]), ["svg", "png"].map(saveButton)),
  );
}
