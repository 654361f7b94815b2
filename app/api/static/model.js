// One model's view.

import * as api from "./api.js";
import { button, div, errorPlace, h, heading, note } from "./dom.js";
import { MODEL_NAMES, count, moment, number, titleOf } from "./format.js";
import { aliasCard, deleteIfConfirmed, exportCard } from "./manage.js";
import { plotCard } from "./plots.js";
import { fileCard, predictionCard } from "./predict.js";
import { coefficientCard, comparisonCard, metricTiles, warningList } from "./results.js";

export async function modelView(id) {
  const model = await api.getModel(id);
  return div(
    "stack",
    header(model),
    warningList(model),
    metricTiles(model),
    div("halves", coefficientCard(model), plotCard(model, "coefficients")),
    div("halves", comparisonCard(model), plotCard(model, "cv")),
    div("thirds", ["fit", "residuals", "path"].map((kind) => plotCard(model, kind))),
    predictionCard(model),
    div("thirds", fileCard(model), exportCard(model), aliasCard(model)),
  );
}

function header(model) {
  const errors = errorPlace();
  async function remove() {
    if (await deleteIfConfirmed(model)) location.hash = "#/models";
  }
  const { train, test, dropped } = model.rows;
  const facts = [
    `${MODEL_NAMES[model.model]}, alpha ${number(model.params.alpha)}`,
    count(train, "training row"),
    test && `${number(test)} held out`,
    dropped && `${number(dropped)} dropped`,
    moment(model.created_at),
  ];
  const summary = note(facts.filter(Boolean).join(" · "), " · ", h("code", {}, model.id));
  const deleteButton = button("Delete", errors.guard(remove), { class: "small danger" });
  return [div("", div("title", heading(titleOf(model)), deleteButton), summary), errors.element];
}
