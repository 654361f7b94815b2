// A prediction as the curl and fetch calls that make it. The key itself is never shown.

import { button, div, fill, h } from "./dom.js";
import { currentKey } from "./key.js";

export function snippets(request) {
  const url = new URL("predict", location.href).href;
  return [snippet("curl", curlCall(url, request)), snippet("fetch", fetchCall(url, request))];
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
  return [
    `const response = await fetch(${JSON.stringify(url)}, {`,
    '  method: "POST",',
    `  headers: { "Content-Type": "application/json"${authorization} },`,
    `  body: JSON.stringify(${laidOut(request)}),`,
    "});",
    "console.log(await response.json());",
  ].join("\n");
}

function snippet(name, text) {
  const code = h("pre", { tabindex: 0, role: "group", "aria-label": `${name} call` }, text);
  const status = h("small", { role: "status" });
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      fill(status, "Copied");
    } catch {
      // Browsers give the clipboard only to https and localhost.
      getSelection().selectAllChildren(code);
      fill(status, "Selected: now copy it");
    }
  }
  const copyButton = button("Copy", copy, { class: "small", "aria-label": `Copy the ${name} call` });
  return div("snippet", div("row", h("h3", {}, name), status, copyButton), code);
}
