// The kinds of model on offer, which targets suit them, and the options that ask for them.

const isAmount = (column) => column.type === "number" || column.type === null;
const isNeverNegative = (column) => isAmount(column) && column.lowest >= 0;

const ALL_PENALTIES = [
  ["best", "Find the best"],
  ["none", "No penalty"],
  ["ridge", "Ridge"],
  ["lasso", "Lasso"],
  ["elastic_net", "Elastic net"],
];
const LASSO_OR_NONE = ALL_PENALTIES.slice(0, 2);
const L1_RATIOS = { ridge: 0, lasso: 1, elastic_net: 0.5 };

/** In order of preference. Each key but `average` is the service's name of the model. */
export const KINDS = {
  logistic: {
    text: "Class (logistic)",
    suits: (column) => column.two_valued || column.type === "category" || column.type === "boolean",
    penalties: ALL_PENALTIES,
  },
  average: { text: "Average (least squares)", suits: isAmount, penalties: ALL_PENALTIES },
  lad: { text: "Median, robust to outliers", suits: isAmount, penalties: LASSO_OR_NONE },
  quantile: { text: "Quantile", suits: isAmount, penalties: LASSO_OR_NONE },
  poisson: {
    text: "Count or rate (Poisson)",
    suits: (column) => isNeverNegative(column) && column.whole,
    penalties: ALL_PENALTIES,
    takesExposure: true,
  },
  gamma: {
    text: "Positive amount (gamma)",
    suits: (column) => isAmount(column) && column.lowest > 0,
    penalties: ALL_PENALTIES,
    takesExposure: true,
  },
  tweedie: {
    text: "Amount that is often zero (Tweedie)",
    suits: (column) => isAmount(column) && column.lowest === 0,
    penalties: ALL_PENALTIES,
    takesExposure: true,
  },
};

/** The kinds that suit a target. With an exposure, only those that take one, if there are any. */
export function kindsFor(target, hasExposure) {
  const suited = Object.keys(KINDS).filter((kind) => KINDS[kind].suits(target));
  const rates = suited.filter((kind) => KINDS[kind].takesExposure);
  if (hasExposure && rates.length > 0) return rates;
  if (target.whole && !target.two_valued) suited.push("logistic"); // 1, 2, 3 may be classes
  return suited.length > 0 ? suited : ["average"];
}

/** An unreadable column counts, so that one bad cell does not move the target elsewhere. */
export function isLikelyTarget(column) {
  if (column.row_labels || column.type === "date") return false;
  return isAmount(column) || column.two_valued;
}

/** The options of `/cv` for a kind and a penalty. */
export function modelOptions(kind, penalty) {
  if (kind === "average") {
    const models = { best: ["ols", "ridge", "lasso", "elastic_net"], none: "ols" };
    return { model: models[penalty] ?? penalty };
  }
  if (penalty === "none") return { model: kind, alphas: 0 };
  return { model: kind, l1_ratio: L1_RATIOS[penalty] };
}
