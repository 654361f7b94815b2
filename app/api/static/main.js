// Shows the view that the address names: #/ to train, #/models, or #/models/<id or alias>.

import { div, fill, h, heading, note } from "./dom.js";
import { modelView } from "./model.js";
import { modelsView } from "./models.js";
import { trainView } from "./train.js";

const main = document.querySelector("main");
const training = trainView(); // made once, so that the file and choices outlast a look at a model

async function viewAt(hash) {
  const [, section, id] = hash.split("/");
  if (section !== "models") return training;
  return id ? modelView(decodeURIComponent(id)) : modelsView();
}

function failureView(error) {
  const message = h("p", { class: "error", role: "alert" }, error.message);
  const back = note(h("a", { href: "#/models" }, "See all models"));
  return div("stack", heading("This cannot be shown"), message, back);
}

function markCurrentLink(hash) {
  const current = hash.startsWith("#/models") ? "#/models" : "#/";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === current ? "page" : null;
  }
}

async function show() {
  const hash = location.hash;
  const view = await viewAt(hash).catch(failureView);
  if (hash !== location.hash) return; // the user has moved on
  markCurrentLink(hash);
  const title = fill(main, view).querySelector("h1");
  document.title = `${title.textContent} · Ridgeline`;
  title.focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
show();
