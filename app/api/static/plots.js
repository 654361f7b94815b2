// A model's plots. They are fetched, not linked, because an <img> cannot send a key.

import * as api from "./api.js";
import { button, div, download, errorPlace, h } from "./dom.js";

const CAPTIONS = {
  coefficients: "How far each term moves the prediction.",
  cv: "The score on unseen folds at each penalty.",
  path: "How the effects shrink as the penalty grows.",
  fit: "How closely the model follows its training rows.",
  residuals: "A bend or a funnel is something the model misses.",
};

/** Nothing, if the plot is over a grid of penalties and the model searched none. */
export function plotCard(model, kind) {
  if ((kind === "cv" || kind === "path") && !(model.cv?.alphas.length > 1)) return null;
  const errors = errorPlace();
  const frame = div("frame");
  errors.guard(async () => {
    const src = URL.createObjectURL(await api.getPlot(model.id, kind, "svg"));
    frame.append(h("img", { src, alt: `The ${kind} plot`, onload: () => URL.revokeObjectURL(src) }));
  })();
  const saveButtons = ["svg", "png"].map((format) => {
    const name = format.toUpperCase();
    const save = async () => download(await api.getPlot(model.id, kind, format), `${kind}.${format}`);
    const attributes = { class: "small", "aria-label": `Save the ${kind} plot as ${name}` };
    return button(name, errors.guard(save), attributes);
  });
  const footer = h("figcaption", {}, h("small", {}, CAPTIONS[kind]), saveButtons);
  return h("figure", { class: "card" }, frame, errors.element, footer);
}
