// Every call to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, currentKey } from "./key.js";

const POLL_MILLISECONDS = 200;

/** A problem document, as something to throw. */
export class ApiError extends Error {
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

async function call(path, options = {}) {
  const key = currentKey();
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ApiError({ detail: "The service did not answer. Check that it is running." });
  });
  if (response.ok) return response;
  const problem = await response
    .json()
    .catch(() => ({ detail: `The service answered with status ${response.status}.` }));
  const mayRetry = response.status === 401 && (key !== currentKey() || (await askForKey()));
  if (mayRetry) return call(path, options);
  throw new ApiError(problem);
}

const json = async (path, options) => (await call(path, options)).json();
const blob = async (path, options) => (await call(path, options)).blob();
const modelPath = (id) => `models/${encodeURIComponent(id)}`;
const aliasPath = (alias) => `aliases/${encodeURIComponent(alias)}`;

function withJson(method, value) {
  return { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) };
}

/** `options` are `[name, value]` pairs, since a list is a repeated name. */
function withFile(file, options, headers = {}) {
  const body = new FormData();
  for (const [name, value] of options) body.append(name, value);
  body.append("file", file);
  return { method: "POST", headers, body };
}

export const exampleFile = async () => new File([await blob("static/houses.csv")], "houses.csv");
export const readColumns = (file, options) => json("columns", withFile(file, options));

export function startTraining(file, options) {
  return json("cv", withFile(file, options, { Prefer: "respond-async" }));
}

/** Reports each state of a job, and returns the last. */
export async function followJob(job, report) {
  while (job.status === "queued" || job.status === "running") {
    report(job);
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    job = await json(`jobs/${job.id}`);
  }
  if (job.status === "failed") throw new ApiError(job.error);
  return job;
}

export const cancelJob = (id) => json(`jobs/${id}`, { method: "DELETE" });

export function listModels(cursor) {
  return json(`models?${new URLSearchParams({ limit: 25, ...(cursor && { cursor }) })}`);
}

export const getModel = (id) => json(modelPath(id));
export const deleteModel = (id) => call(modelPath(id), { method: "DELETE" });
export const getPlot = (id, kind, format) => blob(`${modelPath(id)}/plots/${kind}.${format}`);
export const exportModel = (id, format) => blob(`${modelPath(id)}/export?format=${format}`);

export const listAliases = async () => (await json("aliases")).aliases;
export const setAlias = (alias, id) => call(aliasPath(alias), withJson("PUT", { model_id: id }));
export const deleteAlias = (alias) => call(aliasPath(alias), { method: "DELETE" });

export const predict = (request) => json("predict", withJson("POST", request));

export function predictFile(file, options) {
  return blob("predict", withFile(file, options, { Accept: "text/csv" }));
}
