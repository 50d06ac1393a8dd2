// The engine's own series: counter deltas and gauges, under one search.

/** @typedef {{name: string, moved: boolean, cells: () => (Child|Child[])[]}} SeriesRow */

/**
 * @param {Index} index
 * @param {[string, Engine][]} engines
 * @returns {HTMLElement}
 */
function seriesView(index, engines) {
  const prefix = (/** @type {string} */ name) => (engines.length > 1 ? `${name}: ` : "");
  const counters = engines.flatMap(([name, engine]) => counterRows(index, engine, prefix(name)));
  const gauges = engines.flatMap(([name, engine]) => gaugeRows(engine, prefix(name)));
  const search = searchBox("Search series", "", () => refresh());
  const zeros = el("input", { type: "checkbox" });
  const results = el("div");
  zeros.addEventListener("change", () => refresh());

  /** @type {(kind: string, headings: string[], all: SeriesRow[]) => HTMLElement} */
  function listing(kind, headings, all) {
    const matches = matcher(search.value);
    const found = all.filter((row) => matches(row.name));
    // A search shows zeros too: a counter that did not move is an answer.
    const rows = found.filter((row) => row.moved || zeros.checked || search.value);
    const view = el("div", { class: kind });
    /** @type {(limit: number) => void} */
    const show = (limit) => fill(view,
      rows.length > 0 && table("numbers series", headings, rows.slice(0, limit).map((row) => [el("code", {}, row.name), ...row.cells()])),
      el("p", { class: "note" }, `${count(Math.min(limit, rows.length))} of ${count(all.length)} ${kind} shown. `,
        rows.length > limit && button(`Show ${count(rows.length - limit)} more`, () => show(Infinity))));
    show(30);
    return view;
  }

  /** @type {() => void} */
  function refresh() {
    fill(results, listing("counters", ["Counter", "Delta"], counters), listing("gauges", ["Gauge", "First", "Last", "Min", "Max", "Mean"], gauges));
  }

  refresh();
  return section("Deltas", el("div", { class: "controls" }, search, el("label", {}, zeros, " Show zeros")), results);
}

/**
 * @param {Index} index
 * @param {Engine} engine
 * @param {string} prefix
 * @returns {SeriesRow[]}
 */
function counterRows(index, engine, prefix) {
  const { keys, values } = engine.native_counter_deltas;
  const inexact = new Map(Object.entries(engine.inexact ?? {}));
  const rows = (index.keys[keys] ?? []).map((key, i) => {
    const doubt = inexact.get(key);
    const digits = values[i].replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
    const cells = () => [doubt
      ? [figureView({ status: "estimated", reason: doubt.why, value: Number(values[i]), min: doubt.min, max: doubt.max }), el("small", {}, doubt.why.replaceAll("_", " "))]
      : digits];
    return { name: prefix + key, moved: values[i] !== "0" || Boolean(doubt), cells };
  });
  // Buckets go last, since they are most of the series and the histograms show them better.
  const isBucket = (/** @type {SeriesRow} */ row) => Number(row.name.includes("_bucket{"));
  return rows.sort((a, b) => isBucket(a) - isBucket(b) || byName(a.name, b.name));
}

/**
 * @param {Engine} engine
 * @param {string} prefix
 * @returns {SeriesRow[]}
 */
function gaugeRows(engine, prefix) {
  return Object.entries(engine.gauges ?? {}).map(([key, { first, last, min, max, mean }]) => ({
    name: prefix + key, moved: min !== 0 || max !== 0,
    cells: () => [first, last, min, max, mean].map((value) => figureView(exactly(value))),
  }));
}
