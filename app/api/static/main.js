// Draws the view that the address names: #/ to train, #/models, or #/models/<id or alias>.

import { draw, h } from "./dom.js";
import { jobBar, resumeJob } from "./job.js";
import { askForKey, currentKey } from "./key.js";
import { openModel } from "./model/shown.js";
import { modelView } from "./model/view.js";
import { modelsView, openList } from "./models.js";
import { changed, drawWith, state } from "./state.js";
import { trainView } from "./train/view.js";
import { button } from "./widgets.js";

const VIEWS = { train: trainView, models: modelsView, model: modelView };

function routeOf(hash) {
  const [, section, reference] = hash.split("/");
  if (section !== "models") return { view: "train" };
  return reference ? { view: "model", reference } : { view: "models" };
}

function followAddress() {
  if (state.route.view === "models") state.list.scrolledTo = scrollY;
  state.route = routeOf(location.hash);
  const { view, reference } = state.route;
  if (view === "models") openList();
  if (view === "model") openModel(reference);
  if (reference && reference === state.job?.modelId) state.job = null; // its news has been read
  changed();
}

async function changeKey() {
  if (await askForKey("Enter another key to use in place of this one.")) followAddress();
}

function header() {
  const isTrainView = state.route.view === "train";
  const link = (href, text, isCurrent) =>
    h("a", { href, "aria-current": isCurrent && "page" }, text);
  return h(
    "header",
    { class: "top" },
    h(
      "a",
      { class: "brand", href: "#/" },
      h("img", { src: "static/icon.svg", alt: "" }),
      "Ridgeline",
    ),
    h(
      "nav",
      { "aria-label": "Main" },
      link("#/", "Train", isTrainView),
      link("#/models", "Models", !isTrainView),
      link("docs", "API", false),
      currentKey() && button("Key", changeKey),
    ),
  );
}

function main() {
  const { view } = state.route;
  const appear = () => scrollTo(0, view === "models" ? state.list.scrolledTo : 0);
  return h("main", { class: "stack", key: state.route, appear }, VIEWS[view]());
}

drawWith(() => draw(document.querySelector("#page"), [header(), jobBar(), main()]));
history.scrollRestoration = "manual";
addEventListener("hashchange", followAddress);
// The browser would open a dropped file in place of the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
addEventListener("beforeunload", (event) => {
  if (state.job?.task.busy && !state.job.id) event.preventDefault(); // an upload cannot be resumed
});
followAddress();
resumeJob();
