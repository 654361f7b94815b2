// Numbers and the API's names, as people read them.

export const MODEL_NAMES = {
  ols: "Least squares",
  ridge: "Ridge",
  lasso: "Lasso",
  elastic_net: "Elastic net",
  lad: "Least absolute deviations",
  quantile: "Quantile",
  logistic: "Logistic",
};

export const METRIC_NAMES = {
  r2: "R²",
  rmse: "RMSE",
  mae: "MAE",
  mse: "MSE",
  pinball: "Pinball loss",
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

/** Four significant digits, but every digit before the point. */
export function number(value) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const digits = size >= 1e4 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  const extreme = size >= 1e12 || (size > 0 && size < 1e-4);
  const text = extreme ? value.toExponential(2) : (value + 0).toLocaleString("en", digits);
  return text.replaceAll("-", "−");
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);
export const count = (many, noun) => `${number(many)} ${noun}${many === 1 ? "" : "s"}`;
export const titleOf = (model) => model.name || `${MODEL_NAMES[model.model]} for ${model.target}`;

export function moment(text) {
  return new Date(text).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}
