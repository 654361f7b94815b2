// What the user should settle before training: unreadable columns, and rows that belong together.

import { h } from "../dom.js";
import { count, quoted } from "../format.js";
import { withFixes } from "../problems.js";
import { readingFixes } from "../reading.js";
import { div, note } from "../widgets.js";
import { inOwnWords } from "../wording.js";
import { namesWith, read, roleOf, setRole } from "./draft.js";

const MOST_PROBLEMS_SHOWN = 5;
const MANY_LEVELS = 20; // a category with more is as likely to name customers as kinds
const GROUP_WORDS = /^(id|customer|client|patient|subject|user|person|household|participant)s?$/;

/** The ways to settle a problem with a draft, each as `{ text, apply }`. */
export function draftFixes(draft, problem) {
  const fixes = readingFixes(problem, draft.reading, () => read(draft));
  const column = draft.table?.columns.find(({ name }) => name === problem.column);
  if (!column || roleOf(draft, column) === "target") return fixes;
  function offerRole(text, role) {
    function apply() {
      setRole(draft, column.name, role);
      read(draft);
    }
    fixes.push({ text, apply });
  }
  if (problem.detail.includes("in categorical")) offerRole("Use it as a category", "category");
  offerRole("Leave the column out", "left_out");
  return fixes;
}

/** Whether a column's problem would stop the training. Any cell can be a category's level. */
export function isInTheWay(draft, column) {
  const role = roleOf(draft, column);
  if (!column.problem || role === "left_out") return false;
  return column.problem.code === "ambiguous_levels" || !["category", "group"].includes(role);
}

export function columnProblems(draft) {
  const columns = draft.table.columns.filter((column) => isInTheWay(draft, column));
  if (columns.length === 0) return null;
  const item = ({ problem }) =>
    div("notice error", withFixes(inOwnWords(problem), draftFixes(draft, problem)));
  const unshown = columns.length - MOST_PROBLEMS_SHOWN;
  return h(
    "section",
    { class: "stack", "aria-label": "Unreadable columns" },
    columns.slice(0, MOST_PROBLEMS_SHOWN).map(item),
    unshown > 0 && note(`And ${count(unshown, "more column")}, marked below.`),
  );
}

function isNamedLikeGroup({ name }) {
  const words = name.split(/[^A-Za-z]|(?<=[a-z])(?=[A-Z])/); // of customer_no or customerId
  return words.some((word) => GROUP_WORDS.test(word.toLowerCase()));
}

function likelyGroup(columns, rows) {
  const repeats = (column) => column.whole || (column.levels > 2 && column.levels < rows);
  const repeating = columns.filter((column) => repeats(column) && !column.two_valued);
  return repeating.find(isNamedLikeGroup) ?? repeating.find(({ levels }) => levels > MANY_LEVELS);
}

/** Random folds flatter a model if rows share a customer, or follow each other in time. */
export function splitSuggestion(draft) {
  const isSettled = namesWith(draft, "group", "time", "time_feature").length > 0;
  if (isSettled || draft.isSplitSettled) return null;
  // Text with few rows to a level is left out as row labels, and may still be a group.
  const columns = draft.table.columns.filter(
    (column) => roleOf(draft, column) !== "target" && !(column.row_labels && column.whole),
  );
  const group = likelyGroup(columns, draft.table.rows);
  const time = columns.find(({ type }) => type === "date");
  const sentences = [];
  const fixes = [];
  if (group) {
    sentences.push(
      `Several rows share each ${quoted(group.name)}. If you will predict for new ones, make it ` +
        "the group, or the score will be too good.",
    );
    const apply = () => setRole(draft, group.name, "group");
    fixes.push({ text: `Use ${group.name} as the group`, apply });
  }
  if (time) {
    sentences.push(
      `The rows have dates in ${quoted(time.name)}. If you will predict later rows, make it the ` +
        "time, so that the model is tested on a future that it has not seen.",
    );
    const apply = () => setRole(draft, time.name, "time_feature");
    fixes.push({ text: `Use ${time.name} as the time`, apply });
  }
  if (fixes.length === 0) return null;
  fixes.push({ text: "The rows are independent", apply: () => (draft.isSplitSettled = true) });
  const attributes = { class: "notice warning", "aria-label": "Suggestion" };
  return h("section", attributes, withFixes(sentences.join(" "), fixes));
}
