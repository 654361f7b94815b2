// All that the page knows. Events and answers change `state`, and main.js draws the page from it.
//
//     event or answer ──▶ state ──views──▶ descriptions ──draw──▶ the document

export const state = {
  route: { view: "train" }, // or { view: "models" }, or { view: "model", reference }
  draft: null, // the chosen table, and how to train on it: see train/draft.js
  template: null, // a model whose formula waits for a table
  example: newTask(),
  job: null, // the training under way, or its end: see job.js
  list: null, // the stored models: see models.js
  shown: null, // the open model: see model/shown.js
  dropTarget: null, // the name of the drop zone that a file is held over
};

let drawPage = null;
let isDrawDue = false;

export function drawWith(draw) {
  drawPage = draw;
}

/** Asks for the page to be drawn again, once for any number of changes. */
export function changed() {
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    drawPage();
  });
}

/** The state of something that waits for the service, and may fail. */
export function newTask() {
  return { busy: false, problem: null, turn: 0 };
}

/** Awaits `request()` and gives its result to `apply`, unless the task was run again meanwhile. */
export async function run(task, request, apply = () => {}) {
  const turn = ++task.turn;
  task.busy = true;
  task.problem = null;
  changed();
  try {
    const result = await request();
    if (turn === task.turn) apply(result);
  } catch (error) {
    if (!error.problem) throw error; // a fault of the page itself belongs in the console
    if (turn === task.turn) task.problem = error.problem;
  } finally {
    if (turn === task.turn) task.busy = false;
    changed();
  }
}
