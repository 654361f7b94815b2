// The table of a model's terms, with their standard errors, multipliers and reference levels.

import * as api from "../api.js";
import { download, h } from "../dom.js";
import { digitsFor, number, pValue, quoted, range, signed } from "../format.js";
import { problemOf } from "../problems.js";
import { run } from "../state.js";
import { bound, button, card, div, field, longTable, matches, note, numbers } from "../widgets.js";

const CURVE_PIECE = /(?<=\))\[\d+\]/g; // as in spline(x)[2]
const TERMS_RANKED = 100; // the columns of later terms are listed in the table's order
const MOST_ROWS = 1000; // among more terms, one is found by searching
const STANDARD_ERRORS = { classical: "classical", robust: "robust", clustered: "clustered by" };

/** The columns that a term such as `log(area):town=Salem` is made of. */
function columnsOf(term, names) {
  if (names.includes(term)) return [term];
  const before = ["", "(", ":", "`"];
  const after = ["", ")", ",", "=", ":", "`"];
  return names.filter((name) => {
    const pieces = term.split(name);
    const standsAlone = (piece, position) =>
      position > 0 &&
      before.includes(pieces[position - 1].slice(-1)) &&
      after.includes(piece.slice(0, 1));
    return pieces.some(standsAlone);
  });
}

/** The columns and pairs whose effect can be drawn, each a list of names, the weightiest first. */
export function effectSubjects({ features, importance, formula }) {
  const names = features.map(({ name }) => name);
  const ranked = importance.slice(0, TERMS_RANKED).map(({ term }) => columnsOf(term, names));
  const singles = new Set([...ranked.filter((each) => each.length === 1).flat(), ...names]);
  const pairs = formula ? ranked.filter((each) => each.length === 2) : [];
  const distinctPairs = new Map(pairs.map((pair) => [JSON.stringify(pair), pair]));
  return [...[...singles].map((name) => [name]), ...distinctPairs.values()];
}

/** Each category's level that has no term, if the others are measured from just one. */
function referenceLevels({ features, coefficients }) {
  return features.flatMap(({ name, levels = [] }) => {
    const terms = levels.map((level) => `${name}=${level}`);
    const absent = terms.filter((term) => !Object.hasOwn(coefficients, term));
    return absent.length === 1 && terms.length > 1 ? absent : [];
  });
}

/** A row for each term, the largest effect first. The pieces of a curve share one. */
export function termRows(model) {
  const effects = new Map(model.importance.map(({ term, effect }) => [term, effect]));
  const omitted = new Set(model.inference?.omitted);
  const rows = new Map();
  for (const term of new Set([...effects.keys(), ...Object.keys(model.coefficients)])) {
    const curve = term.replace(CURVE_PIECE, "");
    if (curve !== term) {
      rows.set(curve, { term: curve, remark: "a curve: see its effect" });
      continue;
    }
    rows.set(term, {
      term,
      coefficient: model.coefficients[term],
      multiplier: model.multipliers?.[term],
      effect: effects.get(term), // of very many levels, only the leading ones have one
      estimate: model.inference?.coefficients[term],
      remark: omitted.has(term) && "cannot be estimated",
    });
  }
  const intercept = {
    term: "Intercept",
    isIntercept: true,
    coefficient: model.intercept,
    estimate: model.inference?.intercept,
  };
  const references = referenceLevels(model).map((term) => ({ term, remark: "reference level" }));
  return [...rows.values(), ...references, intercept];
}

function coefficientOf({ remark, coefficient, estimate }) {
  return remark || number(coefficient, digitsFor(estimate?.lower, estimate?.upper));
}

/** All the terms, or of very many the first that match a search. */
function termsTable(shown, columns) {
  const { model, terms, savingTerms } = shown;
  if (terms.length <= MOST_ROWS) return longTable("Coefficients", columns, terms, shown);
  const found = matches(terms, shown.termSearch, MOST_ROWS, (row) => row.term);
  const save = (file) => download(file, `${model.id}.csv`);
  const onclick = () => run(savingTerms, () => api.exportModel(model.id, "csv"), save);
  const search = h("input", { type: "search", ...bound(shown, "termSearch") });
  const hint = `Of ${number(terms.length)}, the first ${number(MOST_ROWS)} that match are listed.`;
  return div(
    "stack",
    div("narrow", field("Find a term", search, hint)),
    longTable("Coefficients", columns, found, shown),
    div("row", button("Download all terms", onclick)),
    problemOf(savingTerms),
  );
}

export function termsCard(shown) {
  const { model } = shown;
  if (model.outputs) return outputsCard(shown);
  const { inference, multipliers } = model;
  const orBlank = (format) => (value) => (value === undefined ? "" : format(value));
  const limits = ({ estimate }) => (estimate ? range(estimate.lower, estimate.upper) : "");
  const multiplierTitle = model.classes ? "Odds ratio" : "Multiplier";
  const columns = [
    { title: "Term", cell: (row) => row.term },
    { title: "Coefficient", cell: coefficientOf, numeric: true },
    multipliers && numbers(multiplierTitle, (row) => row.multiplier, orBlank(number)),
    inference && numbers("Standard error", (row) => row.estimate?.se, orBlank(number)),
    inference && { title: "95% limits", cell: limits, numeric: true },
    inference && numbers("p-value", (row) => row.estimate?.p_value, orBlank(pValue)),
    numbers("Effect", (row) => row.effect, orBlank(signed)),
  ];
  const errors = [STANDARD_ERRORS[inference?.se], inference?.cluster].filter(Boolean).join(" ");
  return card(
    "Coefficients",
    termsTable(shown, columns),
    note(
      "A coefficient is per unit of its term; an effect, per standard deviation. ",
      model.params.transform &&
        `Both are on the scale of ${model.params.transform}(${model.target}). `,
      multipliers &&
        `One unit more multiplies the ${model.classes ? "odds" : "prediction"} as shown. `,
      errors && `The standard errors are ${errors}. `,
      inference?.absorbed?.length > 0 &&
        `The intercept and the levels of ${inference.absorbed.map(quoted).join(", ")} have none. `,
      model.params.alpha > 0 && "For standard errors and p-values, train with no penalty.",
    ),
  );
}

/** With several classes or quantiles, each has a column of coefficients. */
function outputsCard(shown) {
  const { model } = shown;
  function column(output) {
    function cell(row) {
      if (row.isIntercept) return number(output.intercept);
      return row.remark || number(output.coefficients[row.term]);
    }
    return { title: String(output.name), cell, numeric: true };
  }
  const columns = [{ title: "Term", cell: (row) => row.term }, ...model.outputs.map(column)];
  return card("Coefficients", termsTable(shown, columns));
}
