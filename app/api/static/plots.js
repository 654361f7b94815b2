// A model's plots. They are fetched, not linked, because an <img> cannot send a key.

import * as api from "./api.js";
import { button, div, download, errorPlace, h } from "./dom.js";

const PLOTS = [
  { kind: "coefficients", caption: "How far each term moves the prediction." },
  { kind: "fit", caption: "How closely the model follows its training rows." },
  { kind: "cv", caption: "The score on unseen folds at each penalty.", needsGrid: true },
  { kind: "path", caption: "How the effects shrink as the penalty grows.", needsGrid: true },
  { kind: "residuals", caption: "A bend or a funnel here is something that the model misses." },
];

export function plotGallery(model) {
  const hasGrid = model.cv?.alphas.length > 1;
  const plots = PLOTS.filter(({ needsGrid }) => hasGrid || !needsGrid);
  const figures = plots.map((plot) => figure(model, plot));
  return h("section", { class: "plots", "aria-label": "Plots" }, figures);
}

function figure(model, { kind, caption }) {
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
  const footer = h("figcaption", {}, h("small", {}, caption), saveButtons);
  return h("figure", { class: "card" }, frame, errors.element, footer);
}
