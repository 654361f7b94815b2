// Numbers and the API's names, as people read them.

export const MODEL_NAMES = {
  ols: "Least squares",
  ridge: "Ridge",
  lasso: "Lasso",
  elastic_net: "Elastic net",
  lad: "Least absolute deviations",
  quantile: "Quantile",
  logistic: "Logistic",
  poisson: "Poisson",
  gamma: "Gamma",
  tweedie: "Tweedie",
};

export const METRIC_NAMES = {
  r2: "R²",
  rmse: "RMSE",
  mae: "MAE",
  mse: "MSE",
  pinball: "Pinball loss",
  deviance: "Deviance",
  accuracy: "Accuracy",
  auc: "AUC",
  log_loss: "Log loss",
};

export const TYPE_NAMES = {
  number: "number",
  boolean: "true/false",
  date: "date",
  category: "category",
};

const USUAL_DIGITS = 4;
const MOST_DIGITS = 15; // that a double is sure of
const SMALLEST_P_VALUE = 0.0001;

/** So many significant digits, but every digit before the point. */
export function number(value, digits = USUAL_DIGITS) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const isExtreme = size >= 1e12 || (size > 0 && size < 1e-4);
  const rounding =
    size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  const text = isExtreme
    ? value.toExponential(digits - 1)
    : (value + 0).toLocaleString("en", rounding);
  return text.replaceAll("-", "−");
}

/** The significant digits that show two of the distance from the middle of a range to its ends. */
export function digitsFor(lower, upper) {
  const order = (value) => Math.floor(Math.log10(value));
  const size = Math.max(Math.abs(lower), Math.abs(upper));
  const needed = order(size) - order((upper - lower) / 2) + 2;
  if (!Number.isFinite(needed)) return USUAL_DIGITS;
  return Math.min(Math.max(needed, USUAL_DIGITS), MOST_DIGITS);
}

export function range(lower, upper) {
  const digits = digitsFor(lower, upper);
  return `${number(lower, digits)} to ${number(upper, digits)}`;
}

export function pValue(value) {
  if (value === null || value === undefined) return "–";
  return value < SMALLEST_P_VALUE ? `< ${SMALLEST_P_VALUE}` : number(value, 2);
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);
export const percent = (share) => `${number(100 * share, 3)}%`;
export const count = (many, noun) => `${number(many)} ${noun}${many === 1 ? "" : "s"}`;
export const quoted = (text) => `“${text}”`;

/** Such as "Ridge" or "0.9 quantile". */
export function kindOf({ model, params }) {
  if (model !== "quantile") return MODEL_NAMES[model];
  const levels = [params.quantile].flat();
  return `${levels.join(", ")} ${levels.length > 1 ? "quantiles" : "quantile"}`;
}

export function titleOf(model) {
  if (!model.name) return `${kindOf(model)} for ${model.target}`;
  return model.model === "quantile" ? `${model.name} (${kindOf(model)})` : model.name;
}

export function moment(text) {
  return new Date(text).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}

/** Tells a model from others of the same title. */
export const fullTitleOf = (model) =>
  `${quoted(titleOf(model))} (${model.id.slice(0, 8)}, ${moment(model.created_at)})`;

/** The metrics that suit a model, the one that it is judged by first. */
export function metricsOf({ model, metrics }) {
  if (model === "quantile") return ["pinball"];
  if (model === "lad") return ["mae", "rmse", "r2"];
  const names = ["deviance", "r2", "rmse", "mae", "accuracy", "auc", "log_loss"];
  return names.filter((name) => name in metrics.train);
}
