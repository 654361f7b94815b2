// The training under way. It is followed on every view, through reloads and lost connections.

import * as api from "./api.js";
import { h } from "./dom.js";
import { problemOf } from "./problems.js";
import { changed, newTask, run, state } from "./state.js";
import { button, div, modelLink } from "./widgets.js";

const STORED_AS = "ridgeline-job";
const POLL_MILLISECONDS = 250;
const RETRY_MILLISECONDS = 1000;
const UNDER_WAY = {
  uploading: "Uploading",
  queued: "Waiting for a turn to train on",
  running: "Training on",
};

export const isTraining = () => Boolean(state.job?.task.busy);

function newJob(fileName, status) {
  return {
    id: null,
    fileName,
    status,
    progress: 0, // of the upload, and then of the training
    modelId: null,
    isCancelWanted: false,
    isOutOfTouch: false,
    upload: new AbortController(),
    task: newTask(),
    origin: null, // the draft or the open model from which it was started
  };
}

/** Sends `request`, which is `{ route, file, options }`, unless a training is under way. */
export function train(request, origin) {
  if (isTraining()) return;
  const job = (state.job = { ...newJob(request.file.name, "uploading"), origin });
  function onUpload(share) {
    job.progress = share;
    changed();
  }
  run(job.task, async () => {
    try {
      const { id } = await api.startTraining(request, { signal: job.upload.signal, onUpload });
      Object.assign(job, { id, status: "queued", progress: 0 });
    } catch (error) {
      if (error.problem?.code !== "cancelled") throw error;
      job.status = "cancelled";
      return;
    }
    sessionStorage.setItem(STORED_AS, JSON.stringify({ id: job.id, fileName: job.fileName }));
    await follow(job);
  });
}

/** Takes up the job that this tab was following before a reload. */
export function resumeJob() {
  const stored = JSON.parse(sessionStorage.getItem(STORED_AS));
  if (!stored) return;
  const job = (state.job = { ...newJob(stored.fileName, "running"), id: stored.id });
  run(job.task, () => follow(job));
}

async function follow(job) {
  let latest = await poll(job);
  while (!latest || latest.status in UNDER_WAY) {
    job.isOutOfTouch = !latest;
    if (latest) Object.assign(job, { status: latest.status, progress: latest.progress });
    changed();
    const pause = latest ? POLL_MILLISECONDS : RETRY_MILLISECONDS;
    await new Promise((resume) => setTimeout(resume, pause));
    latest = await poll(job);
  }
  sessionStorage.removeItem(STORED_AS);
  Object.assign(job, { status: latest.status, modelId: latest.model_id });
  if (latest.status === "failed") throw new api.ApiError(latest.error);
  if (latest.status !== "succeeded") return;
  if (job.origin && job.origin === state.draft) state.draft.trainedId = job.modelId;
  if (isWatched(job)) {
    state.job = null;
    location.hash = `#/models/${job.modelId}`;
  }
}

/** The job's document, or null if the service is out of reach. */
async function poll(job) {
  try {
    if (job.isCancelWanted) await api.cancelJob(job.id).catch(ignoreIfEnded);
    return await api.getJob(job.id);
  } catch (error) {
    if (error.problem?.code === "no_answer" || error.problem?.status >= 500) return null;
    if (error.problem?.status === 404) sessionStorage.removeItem(STORED_AS);
    throw error;
  }
}

function ignoreIfEnded(error) {
  if (error.problem?.status !== 409) throw error;
}

/** Whether the user is still where the job began, and so is waiting for it. */
function isWatched(job) {
  if (state.route.view === "train") return job.origin === state.draft;
  return state.route.view === "model" && job.origin === state.shown;
}

function cancel(job) {
  job.isCancelWanted = true;
  // Once all is sent, a job may exist. Hanging up would leave it running, so `poll` cancels it.
  if (job.status === "uploading" && job.progress < 1) job.upload.abort();
}

/** Forgets a job's failure, once the choices that led to it have changed. */
export function dismissJobOf(origin) {
  if (state.job?.origin === origin && state.job.task.problem) state.job = null;
}

/** The failure of the job that began at `origin`, to be shown there. */
export function jobProblem(origin, options) {
  return state.job?.origin === origin && problemOf(state.job.task, options);
}

/** The bar that stays in sight while a job runs, and tells of its end. */
export function jobBar() {
  const { job } = state;
  if (!job || (job.task.problem && job.origin && isWatched(job))) return null;
  const content = job.task.busy ? underWay(job) : ended(job);
  return h("aside", { class: "job", "aria-label": "Training job" }, content);
}

function underWay(job) {
  let text = `${UNDER_WAY[job.status]} ${job.fileName}…`;
  if (job.isCancelWanted) text = "Cancelling…";
  if (job.isOutOfTouch) text = "The service is out of reach. Still trying…";
  return [
    h("span", { role: "status" }, text),
    h("progress", { max: 1, value: job.progress, "aria-label": "Training progress" }),
    button("Cancel", () => cancel(job)),
  ];
}

function ended(job) {
  let text = "Cancelled.";
  if (job.modelId) text = modelLink(job.modelId, `The model of ${job.fileName} is ready.`);
  if (job.task.problem) text = `Training on ${job.fileName} failed.`;
  return [
    h("span", { role: "status" }, text),
    div("grow", problemOf(job.task)),
    button("Close", () => (state.job = null)),
  ];
}
