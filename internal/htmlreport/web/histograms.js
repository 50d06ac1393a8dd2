// What each histogram observed during the cell.

/**
 * @param {[string, Engine][]} engines
 * @returns {HTMLElement}
 */
function histogramsView(engines) {
  const all = engines.flatMap(([name, engine]) =>
    Object.entries(engine.histograms ?? {}).map(([key, histogram]) => ({ key, histogram, engine: engines.length > 1 ? name : "" })));
  const used = all.filter(({ histogram }) => histogram.count > 0 || histogram.inexact).sort((a, b) => byName(a.key, b.key));
  const unused = all.length - used.length;
  const grid = el("div", { class: "histograms" });
  const cards = (/** @type {typeof used} */ some) => some.map(({ key, histogram, engine }) => histogramCard(key, histogram, engine));
  const atFirst = 24;
  fill(grid, cards(used.slice(0, atFirst)));
  const more = button(`Show all ${used.length}`, () => {
    fill(grid, cards(used));
    more.remove();
  });
  return section("Histograms", grid, used.length > atFirst && more,
    all.length === 0 && note("None were recorded."), unused > 0 && note(`${unused} of ${all.length} observed nothing.`));
}

/**
 * @param {string} key
 * @param {Histogram} histogram
 * @param {string} engine
 * @returns {HTMLElement}
 */
function histogramCard(key, histogram, engine) {
  const [name] = key.split("{", 1);
  const unit = /_(seconds|bytes|ms)$/.test(name) && unitOf(name) || count;
  /** @type {(percentile: Percentile|null) => Child[]} */
  const percentileView = (percentile) => {
    if (!percentile) return [figureView(exactly(null))];
    const { estimate, min, max } = percentile;
    if (min !== null && min === max) return [unit(estimate)];
    // The unit is told once where both ends share it.
    const bounds = amount({ status: "estimated", value: estimate, min, max }, unit)?.replace(/(\u00a0\w+)( to \S+\1)$/, "$2");
    return [figureView({ status: "estimated", reason: "from the buckets and each interval's sum", value: estimate }, unit), el("small", {}, bounds)];
  };
  const stats = Object.entries({
    mean: [figureView(exactly(histogram.mean), unit)],
    p50: percentileView(histogram.p50), p95: percentileView(histogram.p95), p99: percentileView(histogram.p99),
  });
  const total = histogram.inexact ? `at least ${count(histogram.count)} (${histogram.inexact.replaceAll("_", " ")})` : count(histogram.count);
  return el("article", { class: "card" },
    el("h3", {}, el("code", {}, name)),
    note([engine, `${total} observed`, key.slice(name.length)].filter(Boolean).join(" · ")),
    bucketBars(histogram, unit),
    el("dl", {}, stats.map(([title, view]) => el("div", {}, el("dt", {}, title), el("dd", {}, view)))));
}

/**
 * One bar for each bucket, from the one before the first observation to the one after the last.
 * @param {Histogram} histogram
 * @param {Unit} unit
 * @returns {Child}
 */
function bucketBars(histogram, unit) {
  const buckets = (histogram.buckets ?? []).map(({ le, count: upTo }, i, all) => ({
    bound: Number.isFinite(Number(le)) ? unit(Number(le)) : "∞", size: upTo - (all[i - 1]?.count ?? 0),
  }));
  const first = buckets.findIndex(({ size }) => size > 0);
  if (first < 0) return null;
  const shown = buckets.slice(Math.max(first - 1, 0), buckets.findLastIndex(({ size }) => size > 0) + 2);
  const tallest = Math.max(...shown.map(({ size }) => size));
  const labelEvery = Math.ceil(shown.length / 5);
  const texts = shown.map(({ bound, size }) => `${count(size)} up to ${bound}`);
  return el("div", { class: "bars", role: "img", "aria-label": texts.join(", ") }, shown.map(({ bound, size }, i) => {
    const bar = el("i");
    bar.style.height = size > 0 ? `max(2px, ${(100 * size) / tallest}%)` : "0";
    return el("div", { title: texts[i] }, bar, i % labelEvery === 0 && el("small", {}, `≤${bound}`));
  }));
}
