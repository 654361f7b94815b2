// What to predict, and with which kind of model.

import { h } from "../dom.js";
import { isTraining, jobProblem } from "../job.js";
import { bound, card, div, field, select } from "../widgets.js";
import { LABELS } from "../wording.js";
import { chosenKind, chosenPenalty, kindsOnOffer, trainDraft } from "./draft.js";
import { KINDS } from "./kinds.js";
import { draftFixes } from "./notices.js";

const SHAPES = [
  ["auto", "Search for curves and pairs"],
  ["linear", "Straight lines only"],
  ["formula", "My own formula"],
];
const ROWS_TO_HOLD_OUT = [
  ["", "None"],
  ["0.1", "10%"],
  ["0.2", "20%"],
  ["0.3", "30%"],
];
const STANDARD_ERRORS = [
  ["", "Automatic"],
  ["classical", "Classical"],
  ["robust", "Robust"],
];
const QUANTILE_HINT =
  "With 0.9, nine in ten values lie below the prediction. 0.1; 0.9 gives a band.";
const FORMULA_HINT =
  "It names the target and the terms, as in log(price) ~ spline(area) + town + rooms:garden. " +
  "A dot stands for all features.";

function plainFormula(target) {
  return /^[A-Za-z_]\w*$/.test(target) ? `${target} ~ .` : `\`${target}\` ~ .`;
}

export function trainingCard(draft) {
  const { choices } = draft;
  const kind = chosenKind(draft);
  const penalty = chosenPenalty(draft);
  const choice = (name, options, more) =>
    field(LABELS[name], select(options, { ...bound(choices, name), ...more }));
  const text = (name, more, hint) =>
    field(LABELS[name], h("input", { ...bound(choices, name), ...more }), hint);

  const resetFormula = () => (choices.formula = plainFormula(choices.target));
  const offerFormula = () => choices.formula || resetFormula();
  const targets = draft.table.columns.map(({ name }) => [name, name]);
  const kinds = kindsOnOffer(draft).map((name) => [name, KINDS[name].text]);
  const penalties = select(KINDS[kind].penalties, { ...bound(choices, "penalty"), value: penalty });
  const formula = h("textarea", { ...bound(choices, "formula"), rows: 3, spellcheck: "false" });
  const retry = () => trainDraft(draft);

  const form = h(
    "form",
    { class: "stack", onsubmit: retry },
    choice("target", targets, bound(choices, "target", resetFormula)),
    choice("model", kinds, { value: kind }),
    kind === "quantile" && text("quantile", { required: true }, QUANTILE_HINT),
    field("Shape", select(SHAPES, bound(choices, "shape", offerFormula))),
    choices.shape === "formula" && field(LABELS.formula, formula, FORMULA_HINT),
    field("Penalty", penalties, "Only a model without a penalty has standard errors and p-values."),
    div(
      "fields",
      choice("test_size", ROWS_TO_HOLD_OUT),
      text("folds", { placeholder: "10" }),
      choice("missing", [
        ["", "Fill in"],
        ["drop", "Leave out"],
      ]),
      text("name", { maxlength: 200, placeholder: "Optional" }),
      penalty === "none" && choice("se", STANDARD_ERRORS),
    ),
    // A disabled button would lose the keyboard's place.
    div("row", h("button", { class: "primary", "aria-disabled": String(isTraining()) }, "Train")),
    jobProblem(draft, { fixesFor: (problem) => draftFixes(draft, problem), retry }),
  );
  return card("Training", form);
}
