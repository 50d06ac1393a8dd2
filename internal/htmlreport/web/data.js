// The data that the Go side packs into the page.

/**
 * @typedef {"measured"|"estimated"|"partial"|"not_collected"} Status
 * @typedef {{status: Status, reason?: string, source?: string}} Basis
 * @typedef {Basis & {value?: number|null, min?: number|null, max?: number|null}} Figure
 * @typedef {Basis & {value?: unknown, observation?: Record<string, unknown>}} Metric
 * @typedef {Record<string, Metric|undefined>} Metrics
 *
 * @typedef {{name: string, state: string, why?: string, required: boolean, phase?: string, labels?: Record<string, string>,
 *   duration_seconds?: number, findings?: string[], metrics?: Metrics}} Row
 * @typedef {{title: string, states: string[], invalidating: string[], rows: Row[], keys: Record<string, string[]|null>}} Index
 *
 * @typedef {{estimate: number, min: number|null, max: number|null}} Percentile
 * @typedef {{count: number, mean: number|null, buckets: {le: string, count: number}[]|null, inexact?: string,
 *   p50: Percentile|null, p95: Percentile|null, p99: Percentile|null}} Histogram
 * @typedef {{first: number, last: number, min: number, max: number, mean: number|null}} Gauge
 * @typedef {{why: string, min: number|null, max: number|null}} Inexact
 * @typedef {{kind: string, metrics: Metrics, native_counter_deltas: {keys: string, values: string[]},
 *   inexact: Record<string, Inexact|undefined>|null, histograms: Record<string, Histogram>|null, gauges: Record<string, Gauge>|null}} Engine
 * @typedef {{metrics: Metrics, engines: Record<string, Engine>, sparse?: boolean}} Part the whole cell, or one phase
 *
 * @typedef {{measure: string, name: string, engines?: string[], ms: number[], values: (number|null)[], thinned?: boolean}} Series
 * @typedef {{kind: "preemption"|"gpu_oom"|"host_oom"|"cgroup_gone", engines?: string[], from_ms: number, to_ms: number, count: number}} CellEvent
 * @typedef {{end_ms: number, phases?: {label?: string, settling?: boolean, from_ms: number}[], series?: Series[], events?: CellEvent[]}} Timeline
 *
 * @typedef {{code: string, engine?: string, message: string}} Finding
 * @typedef {{metric: string, engine?: string, expected: number, counted: number|null, outcome: string}} Expectation
 * @typedef {{samples: number, failures: number, largest_gap_seconds: number|null, seconds_spent: number|null}} Sampling
 * @typedef {Part & {started_at: string|null, findings: Finding[]|null, notes?: string[], expectations?: Expectation[],
 *   phases: (Part & {label: string})[], sampling: Record<string, Sampling>|null, timeline: Timeline|null, no_timeline?: string}} Detail
 */

/**
 * Reads one block of data: "index", or a cell's position in it.
 * @template T
 * @param {string|number} id
 * @returns {Promise<T>}
 */
async function unpack(id) {
  const packed = document.getElementById(`data-${id}`)?.textContent;
  if (!packed) throw new Error("the file was cut short");
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * Returns one number of a metric's observation as a figure of its own.
 * @param {Metric|undefined} metric
 * @param {string} key
 * @returns {Figure}
 */
function observed(metric, key) {
  const value = metric?.observation?.[key];
  if (metric && typeof value === "number") return { status: metric.status, reason: metric.reason, value };
  return { status: "not_collected", reason: metric?.reason };
}

/**
 * @param {Metric|undefined} metric one whose value is a number
 * @returns {Figure}
 */
function asFigure(metric) {
  return /** @type {Figure|undefined} */ (metric) ?? { status: "not_collected" };
}

/**
 * @param {number|null|undefined} value
 * @returns {Figure}
 */
function exactly(value) {
  return value == null ? { status: "not_collected" } : { status: "measured", value };
}
