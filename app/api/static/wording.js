// The service words its errors and warnings for programmers: it names options, and counts rows from
// zero. Here they get the page's own words, and the row numbers of the user's sheet.

const OWN_WORDS = {
  missing_key: "This service needs a key.",
  invalid_key: "That key was not accepted.",
  no_profile: "This model is from before drift could be checked. Train it again.",
  predict_only: "This key may only open a model by its address, and predict with it.",
};

const NO_EXPOSURE =
  "An exposure needs a target of counts or amounts that is never negative. Choose such a target, " +
  "or give the exposure's column another role.";

/** Whole pieces of advice, where the page offers it in another way. */
const PHRASES = [
  [/ That row is on line \d+\./, ""],
  [
    /Correct it, add it to na_values.*?skip_rows\./,
    "Correct it in the file, or choose what it means.",
  ],
  [/ To train on the column as text, name it in categorical\./, ""],
  [/ If it goes on with the first, name its title and header in skip_rows: .*/, ""],
  [/name the column in categorical or exclude/, "use the column as a category, or leave it out"],
  [/name (it|them) in features( or categorical)?/, "use $1 as a feature"],
  [/name it in categorical/, "use it as a category"],
  [/row out with skip_rows/, "row out, under “Reading options”"],
  [/named in skip_rows/, "as you asked"],
  [/set header to true/, "set “First row” to “Names”"],
  [/Set unknown to average/, "Tick “Count unseen values as average”"],
  [/([Ss])et missing to drop/, "$1et “Rows with gaps” to “Leave out”"],
  [/Set cluster to a column of periods, or set se/, "Choose “Standard errors” yourself"],
  [/use \/cv with time/, "use that column as the time"],
  [/Set model to logistic/, "Set “Kind of model” to “Class”"],
  [/set model, such as model=ridge/, "set “Kind of model” to “Average”"],
  [/Train it with \/cv, or with test_size/, "Train it again on this page"],
  [/Lower alpha, or let \/cv choose it/, "Train it again on this page, which chooses the penalty"],
  [/\/cv found/, "The search found"],
  [/a valid integer(, unable to parse string as an integer)?/, "a whole number"],
  [/a valid number, unable to parse string as a number/, "a number"],
  [/\[$|^\]/g, ""], // around a list of quoted names
  [/exclude (it|columns)/, "leave $1 out"],
];

/** The label of the control for each option. */
export const LABELS = {
  delimiter: "Delimiter",
  decimal: "Decimal mark",
  date_format: "Date format",
  encoding: "Encoding",
  na_values: "Gap codes",
  sheet: "Worksheet",
  header: "First row",
  stray: "Odd cells",
  skip_rows: "Data rows to leave out",
  numeric: "Plain number columns",
  exact_levels: "Columns with exact spellings",
  target: "Target",
  model: "Kind of model",
  quantile: "Quantile level",
  test_size: "Rows held out",
  folds: "Folds",
  missing: "Rows with gaps",
  se: "Standard errors",
  name: "Name",
  formula: "Formula",
};

// Users' names and values come in Python's quotes, and must stay as they are.
const QUOTED = /((?<!\w)'(?:[^'\\]|\\.)*'|(?<!\w)"(?:[^"\\]|\\.)*")/;
// An option is known by its underscore, or by a verb before it: "sheet" is also a plain word.
const OPTION = /\b[a-z]+_[a-z]+\b|(?<=\b(?:[Ss]et|column in) )[a-z]+\b/g;

function reworded(text, { row, line, option }) {
  let result = text;
  for (const [pattern, words] of PHRASES) result = result.replace(pattern, words);
  result = result.replace(/\b([Rr])ow (\d+)\b/g, (_, initial, index) => {
    if (Number(index) === row && line) return `${initial}ow ${line}`;
    return `${initial === "R" ? "Data" : "data"} row ${Number(index) + 1}`;
  });
  if (Object.hasOwn(LABELS, option)) result = result.replace(new RegExp(`^${option}\\b`), labelled);
  return result.replace(OPTION, labelled);
}

const labelled = (option) => (Object.hasOwn(LABELS, option) ? `“${LABELS[option]}”` : option);

/** The text of a problem document, or of a warning given as `{ detail }`. */
export function inOwnWords(problem) {
  if (Object.hasOwn(OWN_WORDS, problem.code)) return OWN_WORDS[problem.code];
  if (problem.code === "inapplicable_option" && problem.option === "exposure") return NO_EXPOSURE;
  const pieces = problem.detail.split(QUOTED); // the quoted ones are at odd positions
  const worded = pieces.map((piece, position) => {
    if (position % 2 === 0) return reworded(piece, problem);
    const name = piece.slice(1, -1);
    const isOption = name === problem.option && /option $/.test(pieces[position - 1]);
    return isOption ? labelled(name) : `“${name}”`;
  });
  return worded.join("");
}
