// The API key: asked for when the service wants one, and kept for this tab alone.

import { changed } from "./state.js";

const STORED_AS = "ridgeline-key";
const dialog = document.querySelector("#key-dialog");
const input = document.querySelector("#key");

let answer = null; // shared by all the calls that wait for a key

export const currentKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves to whether a key was given. */
export function askForKey(
  reason = currentKey() ? "That key was not accepted." : "Whoever runs it can give you one.",
) {
  answer ??= new Promise((resolve) => {
    document.querySelector("#key-reason").textContent = reason;
    dialog.returnValue = "";
    dialog.addEventListener("close", () => resolve(takeKey()), { once: true });
    dialog.showModal();
  });
  return answer;
}

function takeKey() {
  const given = dialog.returnValue === "use";
  if (given) sessionStorage.setItem(STORED_AS, input.value.trim());
  input.value = "";
  answer = null;
  changed();
  return given;
}
