// A prediction as the curl and fetch calls that make it. The key itself is never shown.

import { h } from "../dom.js";
import { currentKey } from "../key.js";
import { changed } from "../state.js";
import { button, div, note } from "../widgets.js";

/** A model that was opened by its alias is called by it, so that the calls follow a release. */
export function snippets({ reference, row }) {
  const url = new URL("predict", location.href).href;
  const request = { ...row.request, model_id: reference };
  return [
    div(
      "halves",
      snippet(row, "curl", curlCall(url, request)),
      snippet(row, "fetch", fetchCall(url, request)),
    ),
    currentKey() &&
      note("Put your key in the environment variable RIDGELINE_KEY. A browser asks for it."),
  ];
}

/** A line for each option, and one for each column. */
function laidOut({ data: [row], ...options }) {
  const entries = (object, indent) => JSON.stringify(object, null, indent).slice(2, -2);
  return `{\n${entries(options, 4)},\n    "data": [{\n${entries(row, 6)}\n    }]\n  }`;
}

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curlCall(url, request) {
  const lines = [
    `curl ${shellWord(url)}`,
    currentKey() && '-H "Authorization: Bearer $RIDGELINE_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${shellWord(laidOut(request))}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

function fetchCall(url, request) {
  const authorization = currentKey() ? ", Authorization: `Bearer ${key}`" : "";
  const lines = [
    currentKey() && 'const key = globalThis.process?.env.RIDGELINE_KEY ?? prompt("API key");',
    `const response = await fetch(${JSON.stringify(url)}, {`,
    '  method: "POST",',
    `  headers: { "Content-Type": "application/json"${authorization} },`,
    `  body: JSON.stringify(${laidOut(request)}),`,
    "});",
    "console.log(await response.json());",
  ];
  return lines.filter(Boolean).join("\n");
}

function snippet(row, name, text) {
  async function copy({ target }) {
    try {
      await navigator.clipboard.writeText(text);
      row.copied = { name, status: "Copied" };
    } catch {
      // Browsers give the clipboard only to https and localhost.
      getSelection().selectAllChildren(target.closest(".snippet").querySelector("pre"));
      row.copied = { name, status: "Selected: now copy it" };
    }
    changed();
  }
  const status = h("small", { role: "status" }, row.copied?.name === name && row.copied.status);
  const copyButton = button("Copy", copy, {
    class: "small",
    "aria-label": `Copy the ${name} call`,
  });
  const code = h("pre", { tabindex: 0, role: "group", "aria-label": `${name} call` }, text);
  return div("snippet", div("row", h("h3", {}, name), status, copyButton), code);
}
