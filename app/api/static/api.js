// Every call to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, currentKey } from "./key.js";

/** A problem document, as something to throw. The page makes a few of its own. */
export class ApiError extends Error {
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

const NO_ANSWER = {
  code: "no_answer",
  detail: "The service did not answer. Check the network, and that it is running.",
};

/** Resolves to the answer's status and body. Unlike fetch, this can tell how far an upload is. */
function send(path, { method = "GET", headers = {}, body = null, signal, onUpload }, key) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, path);
    request.responseType = "blob";
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (onUpload) request.upload.onprogress = (event) => onUpload(event.loaded / event.total);
    request.onload = () => resolve({ status: request.status, body: request.response });
    request.onerror = () => reject(new ApiError(NO_ANSWER));
    request.onabort = () => reject(new ApiError({ code: "cancelled", detail: "Cancelled." }));
    request.send(body);
    if (signal?.aborted) request.abort();
    signal?.addEventListener("abort", () => request.abort());
  });
}

/** Resolves to the answer's body as a blob. Asks for a key if the service wants one. */
async function call(path, options = {}) {
  const key = currentKey();
  const { status, body } = await send(path, options, key);
  if (status < 400) return body;
  const mayRetry = status === 401 && (key !== currentKey() || (await askForKey()));
  if (mayRetry) return call(path, options);
  const fromProxy = { status, detail: `The service answered with status ${status}.` };
  throw new ApiError(await parsed(body).catch(() => fromProxy));
}

const parsed = async (blob) => JSON.parse(await blob.text());
const json = async (path, options) => parsed(await call(path, options));
const modelPath = (id) => `models/${encodeURIComponent(id)}`;
const aliasPath = (alias) => `aliases/${encodeURIComponent(alias)}`;

/** Options as `[name, value]` pairs. A list is a repeated name, and what is empty is left out. */
function pairs(options) {
  return Object.entries(options)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value !== "" && value !== null && value !== undefined);
}

const query = (options) => new URLSearchParams(pairs(options));

function withJson(method, value) {
  return { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) };
}

async function upload(path, file, options, more = {}) {
  await checkUnchanged(file);
  const body = new FormData();
  for (const [name, value] of pairs(options)) body.append(name, value);
  body.append("file", file);
  return call(path, { method: "POST", body, ...more });
}

/** A browser will not read a file that was saved since it was chosen, and blames the network. */
async function checkUnchanged(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    const detail = "The file has been changed or moved since it was chosen. Choose the file again.";
    throw new ApiError({ code: "file_changed", detail });
  }
}

export const exampleFile = async () => new File([await call("static/houses.csv")], "houses.csv");
export const readColumns = (file, options) => upload("columns", file, options).then(parsed);

/** Resolves to a job. `signal` stops the upload, and `onUpload` is told the share that is sent. */
export function startTraining({ route, file, options }, { signal, onUpload }) {
  const headers = { Prefer: "respond-async" };
  return upload(route, file, options, { headers, signal, onUpload }).then(parsed);
}

export const getJob = (id) => json(`jobs/${id}`);
export const cancelJob = (id) => json(`jobs/${id}`, { method: "DELETE" });

export const listModels = (options) => json(`models?${query(options)}`);
export const getModel = (id) => json(modelPath(id));
export const deleteModel = (id) => call(modelPath(id), { method: "DELETE" });
export const exportModel = (id, format) => call(`${modelPath(id)}/export?format=${format}`);

export function getPlot(id, { kind, column, output }, format) {
  return call(`${modelPath(id)}/plots/${kind}.${format}?${query({ column, output })}`);
}

export const listAliases = async () => (await json("aliases")).aliases;
export const getAlias = (alias) => json(aliasPath(alias));

/** With `expect`, these two refuse if the alias no longer points at that model. */
export function setAlias(alias, id, expect) {
  return call(aliasPath(alias), withJson("PUT", { model_id: id, expect }));
}

export function deleteAlias(alias, expect) {
  return call(`${aliasPath(alias)}?${query({ expect })}`, { method: "DELETE" });
}

export const predict = (request) => json("predict", withJson("POST", request));
export const predictFile = (file, options) => upload("predict", file, options).then(parsed);

export function predictFileAsCsv(file, options) {
  return upload("predict", file, options, { headers: { Accept: "text/csv" } });
}

export const score = (id, file, options) =>
  upload(`${modelPath(id)}/score`, file, options).then(parsed);
export const drift = (id, file, options) =>
  upload(`${modelPath(id)}/drift`, file, options).then(parsed);
