// The headline figures: the columns of the matrix, and the tiles of a cell.

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {Unit} unit
 * @property {(metrics: Metrics) => Figure} figure
 * @property {boolean} [trouble] anything above 0 deserves a look
 * @property {boolean} [optional] shown only where it is known
 */

/** @type {Column[]} */
const headlineColumns = [
  { id: "requests", title: "Requests", unit: count, figure: (m) => asFigure(m.requests) },
  { id: "rate", title: "Tokens/s", unit: count, figure: (m) => asFigure(m.generated_tokens_per_second) },
  { id: "ttft", title: "TTFT p95", unit: (ms) => seconds(ms / 1000), figure: (m) => observed(m.ttft_ms, "p95"), optional: true },
  { id: "waiting", title: "Peak waiting", unit: count, figure: (m) => observed(m.concurrency, "waiting_max") },
  { id: "kv", title: "Peak KV use", unit: percent, figure: (m) => asFigure(m.kv_cache_peak_usage) },
  { id: "gpu", title: "Peak GPU\u00a0memory", unit: bytes, figure: (m) => observed(m.gpu_memory, "peak_used_bytes") },
  { id: "preemptions", title: "Preemptions", unit: count, figure: (m) => asFigure(m.preemptions), trouble: true },
  { id: "refusals", title: "Refusals", unit: count, figure: (m) => asFigure(m.refused_requests), trouble: true },
  { id: "ooms", title: "OOMs", unit: count, figure: (m) => asFigure(m.oom_status), trouble: true },
];

/**
 * @param {Metrics[]} cells
 * @returns {Column[]}
 */
function columnsFor(cells) {
  return headlineColumns.filter((column) => !column.optional || cells.some((m) => column.figure(m).status !== "not_collected"));
}

/**
 * @param {Column} column
 * @param {Metrics} metrics
 * @returns {HTMLElement}
 */
function columnView(column, metrics) {
  const figure = column.figure(metrics);
  const view = figureView(figure, column.unit);
  view.classList.toggle("trouble", Boolean(column.trouble && figure.value));
  return view;
}
