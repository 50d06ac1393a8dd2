// Wording numbers, so that a bound never reads as an exact value and unknown never as zero.

/** @typedef {(value: number) => string} Unit */

const wholeFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const shortFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @type {Unit} */
function count(value) {
  if (value !== 0 && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-6)) return value.toExponential(2);
  return (Math.abs(value) >= 100 ? wholeFormat : shortFormat).format(value);
}

/** @type {Unit} */
function percent(value) {
  return `${count(100 * value)}%`;
}

/** @type {Unit} */
function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 5);
  return `${count(value / 1024 ** power)}\u00a0${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @type {Unit} */
function seconds(value) {
  if (value >= 120) return `${Math.floor(Math.round(value) / 60)}\u00a0min ${Math.round(value) % 60}\u00a0s`;
  return value === 0 || Math.abs(value) >= 0.9995 ? `${count(value)}\u00a0s` : `${count(1000 * value)}\u00a0ms`;
}

/** @type {[RegExp, Unit][]} */
const unitsByName = [
  [/(_per_second|_tok_s)$/, (value) => `${count(value)}/s`],
  [/(^|_)bytes(_|$)|_load_memory$/, bytes],
  [/_(rate|usage)$/, percent],
  [/_seconds$/, seconds],
  [/_ms$/, (value) => seconds(value / 1000)],
  [/_joules$/, (value) => `${count(value)}\u00a0J`],
];

/**
 * Returns the unit that the name of a metric or an observation implies.
 * @param {string} name
 * @returns {Unit|undefined}
 */
function unitOf(name) {
  return unitsByName.find(([pattern]) => pattern.test(name))?.[1];
}

/**
 * @param {Figure} figure
 * @param {Unit} unit
 * @returns {string|null} null when nothing is known
 */
function amount({ status, value, min, max }, unit) {
  if (status === "measured" && value != null) return unit(value);
  if (min != null && max != null) return `${unit(min)} to ${unit(max)}`;
  if (max != null) return `≤\u00a0${unit(max)}`;
  if (value == null || min === 0) return null;
  return min != null ? `≥\u00a0${unit(min)}` : `≈\u00a0${unit(value)}`;
}

/**
 * @param {Figure} figure
 * @param {Unit} unit
 * @returns {HTMLElement}
 */
function figureView(figure, unit = count) {
  const text = amount(figure, unit);
  if (text === null) return el("span", { class: "unknown", title: figure.reason }, "unknown");
  if (figure.status === "measured") return el("span", {}, text);
  return el("span", { class: "inexact", title: `${figure.status}: ${figure.reason}` }, text);
}
