// One model's view.

import * as api from "../api.js";
import { download, h } from "../dom.js";
import { count, kindOf, moment, number, titleOf } from "../format.js";
import { deleteModel } from "../models.js";
import { problemOf, warningList } from "../problems.js";
import { run, state } from "../state.js";
import { editFormula } from "../train/draft.js";
import { button, card, div, heading, note } from "../widgets.js";
import { aliasCard } from "./aliases.js";
import { newTableCard } from "./new-table.js";
import { predictionCard } from "./one-row.js";
import { effectPlots, otherPlots } from "./plots.js";
import { comparisonCard, metricTiles, verdictCard } from "./quality.js";
import { mayOnlyPredict, openModel } from "./shown.js";
import { termsCard } from "./terms.js";

const EXPORTS = [
  { format: "sklearn", text: "scikit-learn", extension: "joblib" },
  { format: "sql", text: "SQL", extension: "sql" },
  { format: "onnx", text: "ONNX", extension: "onnx" },
];

export function modelView() {
  const { shown } = state;
  const { model, reference, loading } = shown;
  if (loading.problem) {
    return [
      heading("This cannot be shown"),
      problemOf(loading, { retry: () => openModel(reference) }),
      note(h("a", { href: "#/models" }, "See all models")),
    ];
  }
  if (!model) return note("Opening the model…");
  if (mayOnlyPredict(model)) {
    return [heading(`Predict with ${reference}`), predictionCard(shown), newTableCard(shown)];
  }
  return [
    header(shown),
    problemOf(shown.deleting),
    verdictCard(model),
    warningList(model.warnings),
    metricTiles(model),
    model.formula && formulaCard(model),
    effectPlots(shown),
    termsCard(shown),
    comparisonCard(model),
    otherPlots(shown),
    predictionCard(shown),
    newTableCard(shown),
    div("halves", exportCard(shown), aliasCard(shown)),
  ];
}

function header({ model, deleting }) {
  const { train, test, dropped } = model.rows;
  const { alpha } = model.params;
  const facts = [
    `${kindOf(model)}, ${alpha > 0 ? `alpha ${number(alpha)}` : "no penalty"}`,
    model.data?.name,
    count(train, "training row"),
    test && `${number(test)} held out`,
    dropped && `${number(dropped)} dropped`,
    moment(model.created_at),
  ];
  const summary = note(facts.filter(Boolean).join(" · "), " · ", h("code", {}, model.id));
  const remove = () => deleteModel(model, deleting, () => (location.hash = "#/models"));
  const deleteButton = button("Delete", remove, { class: "small danger" });
  return div("", div("title", heading(titleOf(model)), deleteButton), summary);
}

function formulaCard(model) {
  const edit = button("Edit the formula", () => editFormula(model), { class: "small" });
  return card("Formula", div("row", h("code", { class: "formula" }, model.formula), edit));
}

function exportCard({ model, exporting }) {
  function exportButton({ format, text, extension }) {
    const save = (file) => download(file, `${model.id}.${extension}`);
    return button(text, () => run(exporting, () => api.exportModel(model.id, format), save));
  }
  const purpose = note("Each file makes the same predictions without Ridgeline.");
  return card("Export", purpose, div("row", EXPORTS.map(exportButton)), problemOf(exporting));
}
