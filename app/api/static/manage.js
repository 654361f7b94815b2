// What can be done with a stored model: give it an alias, export it, delete it.

import * as api from "./api.js";
import { badge, button, card, div, download, errorPlace, field, fill, h, note } from "./dom.js";
import { titleOf } from "./format.js";

const EXPORTS = [
  { format: "sklearn", text: "scikit-learn", extension: "joblib" },
  { format: "sql", text: "SQL", extension: "sql" },
  { format: "onnx", text: "ONNX", extension: "onnx" },
];

export async function deleteIfConfirmed(model) {
  const confirmed = confirm(`Delete “${titleOf(model)}”? This cannot be undone.`);
  if (confirmed) await api.deleteModel(model.id);
  return confirmed;
}

export function exportCard(model) {
  const errors = errorPlace();
  const buttons = EXPORTS.map(({ format, text, extension }) => {
    const save = async () => {
      download(await api.exportModel(model.id, format), `${model.id}.${extension}`);
    };
    return button(text, errors.guard(save));
  });
  const purpose = note("Each file makes the same predictions without Ridgeline.");
  return card("Export", purpose, div("row", buttons), errors.element);
}

export function aliasCard(model) {
  const errors = errorPlace();
  const list = div("row");
  const input = h("input", { required: true, placeholder: "production" });

  async function refresh() {
    const own = (await api.listAliases()).filter((each) => each.model_id === model.id);
    fill(list, own.map(({ alias }) => badge([alias, removeButton(alias)], "strong")));
  }

  function removeButton(alias) {
    const remove = () => api.deleteAlias(alias).then(refresh).then(() => input.focus());
    return button("×", errors.guard(remove), { "aria-label": `Remove alias ${alias}` });
  }

  async function add() {
    const alias = input.value.trim();
    const taken = (await api.listAliases()).find((each) => each.alias === alias);
    const elsewhere = taken && taken.model_id !== model.id;
    if (elsewhere && !confirm(`“${alias}” points at another model. Move it here?`)) return;
    await api.setAlias(alias, model.id);
    input.value = "";
    await refresh();
  }

  errors.guard(refresh)();
  const controls = [field("Alias", input), h("button", {}, "Set alias")];
  const form = h("form", { class: "row end", onsubmit: errors.guard(add) }, controls);
  const purpose = note("Call an alias in place of the id, and move it to release a new model.");
  return card("Aliases", purpose, list, form, errors.element);
}
