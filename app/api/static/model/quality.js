// How good a model is: one sentence, its metrics, and the models that it was compared with.

import { h } from "../dom.js";
import { METRIC_NAMES, MODEL_NAMES, metricsOf, number, percent, quoted } from "../format.js";
import { badge, card, div, note, numbers, table } from "../widgets.js";

const PENALTY_NAMES = { 0: "ridge", 1: "lasso" }; // by the L1 penalty's share
const NAMED_BY_PENALTY = ["logistic", "poisson", "gamma", "tweedie"];

/** The share of squared error that the model explains in its folds, if that is their score. */
function crossValidatedR2({ cv, metrics: { train } }) {
  if (cv?.scoring === "r2") return cv.best_score;
  if (cv?.scoring !== "mse" || !(train.r2 < 1)) return null;
  const variance = train.mse / (1 - train.r2);
  return 1 - cv.best_score / variance;
}

/** How the model does beside guessing the same for every row. */
function verdict(model) {
  const { train, test } = model.metrics;
  const scores = test ?? train;
  const unseen = "On rows that it was not trained on";
  const where = test ? unseen : "On its own training rows, which flatter it";
  if (model.warnings.some(({ code }) => code === "no_better_than_average")) {
    return "It is not clearly better than guessing the same for every row.";
  }
  if (model.model === "quantile") {
    const shares = [model.params.quantile].flat().map(percent).join(", ");
    return `It predicts the value that ${shares} of rows stay below, and not their average.`;
  }
  if (model.classes) {
    const right = `${where}, it names the right class ${percent(scores.accuracy)} of the time`;
    if (model.classes.length > 2 || !scores.auc) return `${right}.`;
    const ranked = `Given a row of each class, it tells them apart in ${percent(scores.auc)}`;
    return `${right}. ${ranked}, where guessing gives 50%.`;
  }
  const inFolds = test ? null : crossValidatedR2(model);
  const r2 = inFolds ?? scores.r2;
  if (r2 === null) return "The rows that it was scored on do not vary, so it cannot be judged.";
  const ratio = Math.sqrt(1 - r2); // of its RMSE to that of the average
  const rows = inFolds === null ? where : unseen;
  if (ratio > 2)
    return `${rows}, its errors are ${number(ratio, 2)} times those of guessing the average.`;
  const change = `${percent(Math.abs(1 - ratio))} ${ratio < 1 ? "smaller" : "larger"}`;
  return `${rows}, its errors are ${change} than from guessing the average.`;
}

/** Models stored by 0.1.0 do not have the request, and so do not say. */
function howRowsWereHeldOut({ cv, rows, request }) {
  if (!request || !(cv || rows.test)) return null;
  const uses = [cv && `the ${number(cv.folds)} folds`, rows.test > 0 && "the final test"];
  const start = `For ${uses.filter(Boolean).join(" and ")}, rows were held out`;
  if (request.groups) return `${start} by ${quoted(request.groups)}, so that no group was split.`;
  if (request.time)
    return `${start} by ${quoted(request.time)}: earlier rows predicted later ones.`;
  if (request.shuffle === false) return `${start} in runs of neighbours.`;
  return `${start} at random, so the scores say nothing of new groups or later times.`;
}

export function verdictCard(model) {
  const attributes = { class: "card verdict", "aria-label": "Verdict" };
  return h("section", attributes, h("p", {}, verdict(model)), note(howRowsWereHeldOut(model)));
}

export function metricTiles(model) {
  const { train, test } = model.metrics;
  const tile = (name) =>
    div(
      "card tile",
      h("span", { class: "muted" }, METRIC_NAMES[name], test && ", held out"),
      h("strong", {}, number((test ?? train)[name])),
      h("small", {}, test ? `${number(train[name])} in training` : "in training"),
    );
  return h("section", { class: "tiles", "aria-label": "Metrics" }, metricsOf(model).map(tile));
}

function candidateName({ model, alpha, l1_ratio: ratio }) {
  if (!NAMED_BY_PENALTY.includes(model) || alpha === 0) return MODEL_NAMES[model];
  return `${MODEL_NAMES[model]}, ${PENALTY_NAMES[ratio] ?? "elastic net"}`;
}

/** Whether a formula has a function or a pair, outside its quoted names. */
const isBent = ({ formula }) => /[(:]/.test((formula ?? "").replace(/`[^`]*`/g, ""));

export function comparisonCard({ cv, metrics }) {
  if (!cv) return null;
  const scoring = METRIC_NAMES[cv.scoring];
  const name = (row) =>
    div("row", candidateName(row), row === cv.comparison[0] && badge("kept", "strong"));
  const shape = (row) => (isBent(row) ? h("code", {}, row.formula) : "straight lines");
  const columns = [
    { title: "Model", cell: name },
    cv.comparison.some(isBent) && { title: "Shape", cell: shape },
    numbers("Penalty (alpha)", (row) => row.alpha),
    numbers(scoring, (row) => row.score),
    numbers("± SE", (row) => row.se),
    metrics.test && numbers("Held out", (row) => row.test?.[cv.scoring]),
  ];
  return card(
    "Comparison",
    table("Comparison", columns, cv.comparison),
    note(
      `Mean ${scoring} over the same ${number(cv.folds)} folds. `,
      "Models within a standard error (SE) of each other are about equally good. ",
      cv.comparison.some(isBent) && "Curves and pairs are kept only if they are clearly better.",
    ),
  );
}
