// The timelines of a cell: which charts there are, and what is said around them.

/**
 * @typedef {object} Panel
 * @property {string} title
 * @property {string} metric the one whose status and reason apply
 * @property {Unit} unit
 * @property {string[]} measures
 * @property {string} [ceiling] the measure that the others are drawn against
 * @property {number} [top] the least that the axis reaches
 */

/** @type {Panel[]} */
const panels = [
  { title: "Requests", metric: "concurrency", unit: count, measures: ["running", "waiting"] },
  { title: "KV cache use", metric: "kv_cache_peak_usage", unit: percent, measures: ["kv_usage"], top: 1 },
  { title: "Generated tokens per second", metric: "generated_tokens", unit: count, measures: ["token_rate"] },
  { title: "GPU memory", metric: "gpu_memory", unit: bytes, measures: ["gpu_used"], ceiling: "gpu_usable" },
  { title: "Cgroup memory", metric: "host_memory", unit: bytes, measures: ["cgroup_used"], ceiling: "cgroup_limit" },
];

const eventNames = { preemption: "preemption", gpu_oom: "GPU OOM", host_oom: "OOM kill", cgroup_gone: "cgroup removal" };

/**
 * @param {Detail} detail
 * @param {Metrics} metrics
 * @param {(engines: string[]|undefined) => boolean} own whether something belongs to the chosen engine
 * @param {string|undefined} phase the one to stand out
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
function timelinesView({ timeline, no_timeline }, metrics, own, phase, signal) {
  if (!timeline) return section("Timelines", note(`The readings cannot be replayed: ${no_timeline}`));
  const series = (timeline.series ?? []).filter(({ engines }) => own(engines));
  const events = (timeline.events ?? []).filter(({ engines }) => own(engines));
  const from = Math.min(0, ...series.map(({ ms }) => ms[0]));
  const to = Math.max(timeline.end_ms, from + 1, ...series.map(({ ms }) => ms[ms.length - 1]));
  const link = new ChartLink(from / 1000, to / 1000, signal);
  const marks = { bands: bandsOf(timeline, phase), events };

  const first = panels.find((panel) => linesOf(panel, series).length > 0);
  const figures = panels.map((panel) => {
    const lines = linesOf(panel, series);
    const { status, reason } = metrics[panel.metric] ?? asFigure(undefined);
    const title = el("h3", {}, panel.title);
    if (lines.length === 0) {
      return el("figure", { class: "empty" }, el("figcaption", {}, title, figureView(exactly(null)), note(reason ?? "It was not sampled over time.")));
    }
    const { legend, plot } = chart(panel, lines, { ...marks, labelled: panel === first }, link);
    return el("figure", {}, el("figcaption", {}, title, status !== "measured" && status !== "not_collected" && badge(status), legend), plot, reason && note(reason));
  });
  return section("Timelines",
    el("div", { class: "card timelines" }, figures),
    el("div", { class: "controls" }, marksKey(events, metrics), first && link.reset),
    first && note("Drag to zoom. On a focused chart, ← and → move the cursor, + and − zoom, and Esc shows everything. A break in a line is a time without readings."
      + (series.some(({ thinned }) => thinned) ? " Long series are thinned, and keep their peaks and troughs." : "")),
    events.length > 0 && el("details", {}, el("summary", {}, "The marks as a table"), eventsTable(events)));
}

/**
 * @param {Panel} panel
 * @param {Series[]} all
 * @returns {Line[]}
 */
function linesOf(panel, all) {
  const series = all.filter(({ measure }) => panel.measures.includes(measure));
  const names = [...new Set(series.map(({ name }) => name))];
  const several = names.length > 1;
  /** @type {Line[]} */
  const lines = series.map((s) => {
    const nth = panel.measures.indexOf(s.measure);
    const label = [(several || panel.ceiling) && s.name, panel.measures.length > 1 && s.measure].filter(Boolean).join(" ");
    return { series: s, label, colour: `--series-${(several ? names.indexOf(s.name) : nth) % 8}`, dashed: several && nth > 0, filled: !several };
  });
  const ceilings = all.filter(({ measure }) => measure === panel.ceiling);
  const alike = ceilings.length === names.length && new Set(ceilings.flatMap(({ values }) => values).filter((value) => value !== null)).size === 1;
  const word = panel.ceiling === "gpu_usable" ? "usable" : "limit";
  return lines.concat((alike ? ceilings.slice(0, 1) : ceilings).map((s) => {
    const shared = alike || !several;
    return { series: s, label: shared ? word : `${s.name} ${word}`, colour: shared ? "--muted" : `--series-${names.indexOf(s.name) % 8}`, dashed: true, filled: false };
  }));
}

/**
 * @param {Timeline} timeline
 * @param {string|undefined} chosen
 * @returns {Band[]}
 */
function bandsOf({ phases = [], end_ms }, chosen) {
  return phases.map(({ label = "", settling = false, from_ms }, i) => ({
    label: settling ? "settling" : label, from: from_ms / 1000, to: (phases[i + 1]?.from_ms ?? end_ms) / 1000,
    shaded: settling || (chosen !== undefined && label !== chosen),
  }));
}

/**
 * Explains the marks, and owns up to OOMs that were counted and have no time.
 * @param {CellEvent[]} events
 * @param {Metrics} metrics
 * @returns {HTMLElement}
 */
function marksKey(events, metrics) {
  const total = (/** @type {string} */ kind) => events.reduce((sum, event) => sum + (event.kind === kind ? event.count : 0), 0);
  const unmarked = (observed(metrics.oom_status, "host_kills").value ?? 0) - total("host_oom");
  return el("p", { class: "key" },
    Object.entries(eventNames).map(([kind, name]) => total(kind) > 0 && el("span", { class: kind }, `${count(total(kind))} ${name}${total(kind) > 1 ? "s" : ""}`)),
    unmarked > 0 && el("span", {}, `${count(unmarked)} OOM ${unmarked > 1 ? "kills" : "kill"} at an unknown time`));
}

/**
 * @param {CellEvent[]} events
 * @returns {HTMLElement}
 */
function eventsTable(events) {
  return table("numbers", ["Mark", "Engine", "Seen at", "Count"], events.map(({ kind, engines, from_ms, to_ms, count: size }) =>
    [eventNames[kind], engines?.join(", "), [...new Set([from_ms, to_ms])].map((ms) => moment(ms / 1000)).join(" to "), count(size)]));
}

/** @type {Unit} */
function moment(time) {
  return `${Number(time.toFixed(3))}\u00a0s`;
}
