// The first view: take a file, see how it was read, and train on it.

import * as api from "../api.js";
import { h } from "../dom.js";
import { quoted, titleOf } from "../format.js";
import { problemOf } from "../problems.js";
import { readingForm } from "../reading.js";
import { run, state } from "../state.js";
import { button, card, div, dropZone, heading, note } from "../widgets.js";
import { columnsCard, skippedList, tableSummary } from "./columns.js";
import { read, takeFile } from "./draft.js";
import { trainingCard } from "./form.js";
import { columnProblems, draftFixes, splitSuggestion } from "./notices.js";

const INTRODUCTION =
  "Give it a table and say what to predict. Ridgeline compares linear models and keeps the best.";

export function trainView() {
  const { draft, template } = state;
  const example = button("Use the example", () => run(state.example, api.exampleFile, takeFile));
  return [
    div("", heading("Train a model"), note(INTRODUCTION)),
    card(
      "Your table",
      template &&
        h("p", {}, `To edit the formula of ${quoted(titleOf(template))}, choose its table.`),
      dropZone("Table to train on", takeFile, { compact: Boolean(draft), extra: example }),
      problemOf(state.example),
      draft && howItWasRead(draft),
    ),
    draft?.table && div("wide-and-narrow", columnsCard(draft), trainingCard(draft)),
  ];
}

function howItWasRead(draft) {
  const { file, table, readTask } = draft;
  const readAgain = () => read(draft);
  let status = h("strong", {}, file.name);
  if (table) status = tableSummary(draft);
  if (readTask.busy) status = `Reading ${file.name}…`;
  return [
    h("p", { role: "status" }, status),
    table && skippedList(table),
    problemOf(readTask, { fixesFor: (problem) => draftFixes(draft, problem), retry: readAgain }),
    table && columnProblems(draft),
    table && splitSuggestion(draft),
    readingForm(draft.reading, readAgain, { sheets: table?.sheets, isForTraining: true }),
  ];
}
