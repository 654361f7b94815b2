// A model's aliases. Another tab may have moved one, so each change first looks where it points.

import * as api from "../api.js";
import { h } from "../dom.js";
import { fullTitleOf, moment, quoted } from "../format.js";
import { problemOf } from "../problems.js";
import { run } from "../state.js";
import { badge, bound, button, card, div, field, modelLink, note } from "../widgets.js";

const MOST_MOVES_SHOWN = 10;

export function loadAliases({ model, aliases }) {
  async function request() {
    const own = (await api.listAliases()).filter((each) => each.model_id === model.id);
    return Promise.all(own.map(({ alias }) => api.getAlias(alias)));
  }
  return run(aliases.loading, request, (own) => (aliases.own = own));
}

/** The model that an alias points at now, or null if there is no such alias. */
async function holderOf(alias) {
  const found = (await api.listAliases()).find((each) => each.alias === alias);
  return found ? api.getModel(found.model_id) : null;
}

/** The error for an alias that is not where this page last saw it. */
function moved(alias, holder) {
  const what = holder ? `has been moved to ${fullTitleOf(holder)}` : "has been removed";
  const detail = `${quoted(alias)} ${what} in the meantime. Nothing was changed.`;
  return new api.ApiError({ code: "alias_moved", detail });
}

function change(shown, alias, action) {
  run(shown.aliases.changing, async () => {
    try {
      await action(await holderOf(alias));
    } catch (error) {
      throw error.problem?.status === 409 ? moved(alias, await holderOf(alias)) : error;
    } finally {
      await loadAliases(shown);
    }
  });
}

function remove(shown, alias) {
  const { model } = shown;
  change(shown, alias, async (holder) => {
    if (holder?.id !== model.id) throw moved(alias, holder);
    const question = `Remove ${quoted(alias)} from ${fullTitleOf(model)}? Calls to it will fail.`;
    if (confirm(question)) await api.deleteAlias(alias, model.id);
  });
}

function add(shown) {
  const { model, aliases } = shown;
  const alias = aliases.typed.trim();
  change(shown, alias, async (holder) => {
    if (holder && holder.id !== model.id) {
      const question = `Move ${quoted(alias)} from ${fullTitleOf(holder)} to ${fullTitleOf(model)}?`;
      if (!confirm(question)) return;
    }
    await api.setAlias(alias, model.id, holder?.id);
    aliases.typed = "";
  });
}

export function aliasCard(shown) {
  const { aliases } = shown;
  const input = h("input", {
    ...bound(aliases, "typed"),
    required: true,
    placeholder: "production",
  });
  return card(
    "Aliases",
    note("Call an alias in place of the id, and move it to release a new model."),
    div(
      "stack",
      aliases.own.map((each) => aliasWithHistory(shown, each)),
    ),
    h(
      "form",
      { class: "row end", onsubmit: () => add(shown) },
      field("Alias", input),
      h("button", {}, "Set alias"),
    ),
    problemOf(aliases.changing),
    problemOf(aliases.loading),
  );
}

function aliasWithHistory(shown, { alias, history = [] }) {
  function move({ model_id: id, since }) {
    const holder = id === shown.model.id ? "This model" : modelLink(id, id.slice(0, 8));
    return h("li", {}, holder, since && `, from ${moment(since)}`);
  }
  const cross = button("×", () => remove(shown, alias), { "aria-label": `Remove alias ${alias}` });
  const moves = history.slice(0, MOST_MOVES_SHOWN).map(move);
  return div(
    "",
    badge([alias, cross], "strong"),
    h("ul", { class: "muted", "aria-label": `History of ${alias}` }, moves),
  );
}
