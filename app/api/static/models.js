// The stored models, newest first. The search and the place in the list outlast a look at a model.

import * as api from "./api.js";
import { h } from "./dom.js";
import { METRIC_NAMES, fullTitleOf, kindOf, metricsOf, moment, number, titleOf } from "./format.js";
import { problemOf } from "./problems.js";
import { newTask, run, state } from "./state.js";
import { badge, bound, button, div, field, heading, modelLink, note, table } from "./widgets.js";

const PAGE_SIZE = 50;
const LARGEST_PAGE = 1000; // the service's limit

/** Shows the list as it was left, and brings it up to date. */
export function openList() {
  state.list ??= {
    search: "",
    models: null,
    cursor: null,
    scrolledTo: 0,
    loading: newTask(),
    deleting: newTask(),
  };
  state.list.deleting.problem = null;
  load(state.list, { limit: Math.max(PAGE_SIZE, state.list.models?.length ?? 0) });
}

/** With a `cursor`, adds to the list. */
function load(list, { limit = PAGE_SIZE, cursor = null } = {}) {
  const options = { q: list.search.trim(), limit: Math.min(limit, LARGEST_PAGE), cursor };
  run(
    list.loading,
    () => api.listModels(options),
    (page) => {
      list.models = cursor ? [...list.models, ...page.models] : page.models;
      list.cursor = page.next_cursor;
    },
  );
}

/** Asks first. `afterwards` is called if the model is gone. */
export function deleteModel(model, task, afterwards) {
  if (!confirm(`Delete ${fullTitleOf(model)}? This cannot be undone.`)) return;
  run(
    task,
    () => api.deleteModel(model.id),
    () => {
      if (state.list?.models)
        state.list.models = state.list.models.filter(({ id }) => id !== model.id);
      afterwards?.();
    },
  );
}

export function modelsView() {
  const { list } = state;
  const search = h("input", { type: "search", ...bound(list, "search", () => load(list)) });
  const showMore = () => load(list, { cursor: list.cursor });
  return [
    heading("Models"),
    field("Search by name, target or file", search),
    problemOf(list.loading, { retry: openList }),
    problemOf(list.deleting),
    list.models &&
      div(
        "card stack",
        list.models.length > 0 ? modelTable(list) : nothingFound(list),
        list.cursor && div("row", button("Show more", showMore)),
      ),
  ];
}

function nothingFound(list) {
  if (list.search.trim()) return note("No model matches.");
  return note("There are no models yet. ", h("a", { href: "#/" }, "Train one."));
}

function modelTable(list) {
  function nameAndAliases(model) {
    const aliases = (model.aliases ?? []).map((alias) => badge(alias, "strong"));
    return div("row", modelLink(model.id, titleOf(model)), aliases);
  }
  function deleteButton(model) {
    const attributes = { class: "small danger", "aria-label": `Delete ${titleOf(model)}` };
    return button("Delete", () => deleteModel(model, list.deleting), attributes);
  }
  const columns = [
    { title: "Name", cell: nameAndAliases },
    { title: "Model", cell: kindOf },
    { title: "Target", cell: (model) => model.target },
    { title: "File", cell: (model) => model.data?.name ?? "–" },
    { title: "Held-out score", cell: heldOutScore, numeric: true },
    { title: "Created", cell: (model) => moment(model.created_at), numeric: true },
    { title: "", cell: deleteButton, numeric: true },
  ];
  return table("Models", columns, list.models);
}

function heldOutScore(model) {
  const [name] = metricsOf(model);
  if (model.metrics.test) return `${METRIC_NAMES[name]} ${number(model.metrics.test[name])}`;
  if (!model.held_out) return "–";
  return `${METRIC_NAMES[model.held_out.scoring]} ${number(model.held_out.score)}`;
}
