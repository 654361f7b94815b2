// What training found: warnings, metrics, the comparison and the coefficients.

import { badge, card, div, h, longTable, note, table } from "./dom.js";
import { METRIC_NAMES, MODEL_NAMES, number, signed } from "./format.js";

const numbers = (title, value) => ({ title, cell: (row) => number(value(row)), numeric: true });

export function warningList({ warnings }) {
  const items = warnings.map(({ message }) => h("li", {}, message));
  return items.length > 0 && h("ul", { class: "warnings", "aria-label": "Warnings" }, items);
}

export function metricTiles({ metrics: { train, test } }) {
  const tile = (name) =>
    div(
      "card tile",
      h("span", { class: "muted" }, METRIC_NAMES[name], test && ", held out"),
      h("strong", {}, number((test ?? train)[name])),
      h("small", {}, test ? `${number(train[name])} in training` : "in training"),
    );
  const names = Object.keys(METRIC_NAMES).filter((name) => name in train);
  return h("section", { class: "tiles", "aria-label": "Metrics" }, names.map(tile));
}

export function comparisonCard({ cv, metrics }) {
  if (!cv) return null;
  const scoring = METRIC_NAMES[cv.scoring];
  const name = (row) =>
    div("row", modelName(row), row === cv.comparison[0] && badge("kept", "strong"));
  const columns = [
    { title: "Model", cell: name },
    numbers("Alpha", (row) => row.alpha),
    numbers(scoring, (row) => row.score),
    numbers("± SE", (row) => row.se),
    metrics.test && numbers("Held out", (row) => row.test?.[cv.scoring]),
  ];
  return card(
    "Comparison",
    table("Comparison", columns.filter(Boolean), cv.comparison),
    note(
      `Mean ${scoring} over the same ${number(cv.folds)} folds, best first. `,
      "Models within a standard error (SE) of each other are about equally good.",
    ),
  );
}

function modelName({ model, l1_ratio: ratio }) {
  if (model !== "logistic") return MODEL_NAMES[model];
  return `Logistic, ${{ 0: "ridge", 1: "lasso" }[ratio] ?? "elastic net"}`;
}

export function coefficientCard(model) {
  const estimates = model.inference?.coefficients;
  const effects = new Map(model.importance.map(({ term, effect }) => [term, effect]));
  const terms = [...new Set([...effects.keys(), ...Object.keys(model.coefficients)])];
  const columns = [
    { title: "Term", cell: (term) => term },
    numbers("Coefficient", (term) => model.coefficients[term]),
    { title: "Effect", cell: (term) => signed(effects.get(term) ?? 0), numeric: true },
    estimates && numbers("p-value", (term) => estimates[term]?.p_value),
  ];
  return card(
    "Coefficients",
    longTable("Coefficients", columns.filter(Boolean), terms),
    note(
      `The intercept is ${number(model.intercept)}. `,
      "A coefficient is per unit of its term; an effect, per standard deviation.",
    ),
  );
}
