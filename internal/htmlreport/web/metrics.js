// The table of metrics. It goes by their shape, so a new metric needs nothing here.

/**
 * @param {Metrics} metrics
 * @returns {HTMLElement}
 */
function metricsView(metrics) {
  const all = Object.entries(metrics).flatMap(([name, metric]) => (metric ? [{ name, metric }] : []));
  const rows = all.filter(({ metric }) => metric.status !== "not_collected").map(({ name, metric }) => [
    el("code", {}, name), metricValue(name, metric), badge(metric.status),
    [metric.reason && el("p", {}, metric.reason), metric.source && el("code", { class: "note" }, metric.source),
      typeof metric.observation?.accounting === "string" && note(metric.observation.accounting)],
  ]);
  // The unknown ones follow, one row for each reason.
  const unknown = all.filter(({ metric }) => metric.status === "not_collected");
  for (const reason of new Set(unknown.map(({ metric }) => metric.reason))) {
    const names = unknown.filter(({ metric }) => metric.reason === reason).map(({ name }) => el("code", {}, name));
    rows.push([names, [figureView(exactly(null))], badge("not_collected"), [reason]]);
  }
  return section("Metrics", table("metrics", ["Metric", "Value", "Status", "Reason and source"], rows));
}

/**
 * @param {string} name
 * @param {Metric} metric
 * @returns {Child[]}
 */
function metricValue(name, metric) {
  const unit = unitOf(name) ?? count;
  if (name === "engine_phase_histograms" && metric.value) {
    const histograms = Object.entries(/** @type {Record<string, Histogram>} */ (metric.value));
    return [partsView(Object.fromEntries(histograms.map(([phase, { mean }]) => [`mean ${phase}`, mean])), seconds)];
  }
  if (metric.value && typeof metric.value === "object") return [partsView(metric.value, unit)];
  const isFigure = !metric.observation || "value" in metric;
  return [isFigure && figureView(asFigure(metric), unit), metric.observation && partsView(metric.observation, unit)];
}

/**
 * Lists the parts of an observation.
 * @param {object} parts
 * @param {Unit} unit of the parts whose names imply none
 * @returns {HTMLElement}
 */
function partsView(parts, unit) {
  const known = /** @type {Record<string, unknown>} */ (parts);
  return el("dl", { class: "parts" }, Object.entries(known).filter(([name]) => name !== "accounting").map(([name, value]) => {
    // The summary has null both for no limit and for one that could not be read.
    const text = name === "cgroup_limit_bytes" && value === null ? el("span", { class: "unknown" }, "none known")
      : partView(value, name === "samples" ? count : unitOf(name) ?? unit);
    return el("div", { class: typeof value === "object" && value ? "nested" : undefined }, el("dt", {}, name.replaceAll("_", " ")), el("dd", {}, text));
  }));
}

/**
 * @param {unknown} value
 * @param {Unit} unit
 * @returns {Child}
 */
function partView(value, unit) {
  if (value == null || typeof value === "number") return figureView(exactly(value), unit);
  if (Array.isArray(value)) return el("details", {}, el("summary", {}, `Show ${value.length}`), value.map((item) => partView(item, unit)));
  return typeof value === "object" ? partsView(value, unit) : String(value);
}
