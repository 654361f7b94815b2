// Shows what went wrong, in view, with the ways to put it right.

import { h } from "./dom.js";
import { askForKey } from "./key.js";
import { button, div } from "./widgets.js";
import { inOwnWords } from "./wording.js";

const KEY_CODES = ["missing_key", "invalid_key", "predict_only"];

/** `fixes` are `{ text, apply }`. */
export function withFixes(text, fixes) {
  const buttons = fixes.map((fix) => button(fix.text, fix.apply, { class: "small" }));
  return [h("p", {}, text), buttons.length > 0 && div("row", buttons)];
}

/**
 * A task's failure, if it has one. It scrolls into view, and the keyboard goes to the control whose
 * id is `controlId`, which by default is the option at fault.
 */
export function problemOf(task, { fixesFor = () => [], retry, controlId } = {}) {
  const { problem } = task;
  if (!problem) return null;
  const fixes = fixesFor(problem);
  if (retry && KEY_CODES.includes(problem.code)) {
    const apply = async () => (await askForKey("Whoever runs it can give you one.")) && retry();
    fixes.push({ text: "Enter a key", apply });
  } else if (retry && problem.code === "no_answer") {
    fixes.push({ text: "Try again", apply: retry });
  }
  function appear(element) {
    const control = fixes.length === 0 && document.getElementById(controlId ?? problem.option);
    const focused = control && control.checkVisibility() ? control : element;
    focused.focus({ preventScroll: true });
    element.scrollIntoView({ block: "nearest" });
  }
  const attributes = { class: "notice error", role: "alert", tabindex: -1, key: problem, appear };
  return h("div", attributes, withFixes(inOwnWords(problem), fixes));
}

/** A list of the service's warnings, if there are any. */
export function warningList(warnings = []) {
  const items = warnings.map(({ message }) => h("li", {}, inOwnWords({ detail: message })));
  return items.length > 0 && h("ul", { class: "notice warning", "aria-label": "Warnings" }, items);
}
