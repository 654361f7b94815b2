// The stored models, newest first.

import * as api from "./api.js";
import { badge, button, div, errorPlace, fill, h, heading, note, table } from "./dom.js";
import { MODEL_NAMES, moment, titleOf } from "./format.js";
import { deleteIfConfirmed } from "./manage.js";

export async function modelsView() {
  const [first, aliases] = await Promise.all([api.listModels(), api.listAliases()]);
  let { models, next_cursor: cursor } = first;
  const errors = errorPlace();
  const list = div("card stack");

  async function showMore() {
    const page = await api.listModels(cursor);
    models = [...new Map([...models, ...page.models].map((each) => [each.id, each])).values()];
    cursor = page.next_cursor;
    show().firstChild.focus();
  }

  async function remove(model) {
    if (!(await deleteIfConfirmed(model))) return;
    models = models.filter((other) => other !== model);
    show().firstChild.focus();
  }

  function deleteButton(model) {
    const attributes = { class: "small danger", "aria-label": `Delete ${titleOf(model)}` };
    return button("Delete", errors.guard(() => remove(model)), attributes);
  }

  function nameAndAliases(model) {
    const own = aliases.filter((each) => each.model_id === model.id);
    const link = h("a", { href: `#/models/${model.id}` }, titleOf(model));
    return div("row", link, own.map((each) => badge(each.alias, "strong")));
  }

  function show() {
    const columns = [
      { title: "Name", cell: nameAndAliases },
      { title: "Model", cell: (model) => MODEL_NAMES[model.model] },
      { title: "Target", cell: (model) => model.target },
      { title: "Created", cell: (model) => moment(model.created_at), minor: true },
      { title: "Actions", cell: deleteButton, numeric: true },
    ];
    const none = note("There are no models yet. ", h("a", { href: "#/" }, "Train one."));
    const more = cursor && div("row", button("Show more", errors.guard(showMore)));
    return fill(list, models.length || cursor ? table("Models", columns, models) : none, more);
  }

  return div("stack", heading("Models"), errors.element, show());
}
