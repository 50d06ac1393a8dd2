// One chart of a timeline.

/** @typedef {{series: Series, label: string, colour: string, dashed: boolean, filled: boolean}} Line colour is a CSS variable */

/**
 * @param {string} name
 * @returns {string}
 */
function cssVariable(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * @param {Panel} panel
 * @param {Line[]} lines
 * @param {Marks} marks
 * @param {ChartLink} link
 * @returns {{legend: HTMLElement, plot: HTMLElement}}
 */
function chart(panel, lines, marks, link) {
  const peaks = lines.map(({ series }) => Math.max(...series.values.map((value) => value ?? 0)));
  const resting = lines.map(({ series }, i) => `${series.measure === panel.ceiling ? "" : "max seen "}${panel.unit(peaks[i])}`);
  const readouts = resting.map((text) => el("b", {}, text));
  const time = el("span", { class: "note" });
  const legend = el("div", { class: "legend" }, time, lines.map(({ label, colour, dashed }, i) => {
    const swatch = el("i", { class: dashed ? "dashed" : undefined });
    swatch.style.color = `var(${colour})`;
    return el("span", {}, swatch, label && `${label} `, readouts[i]);
  }));
  const plot = el("div", {
    class: marks.labelled ? "plot labelled" : "plot", tabindex: "0", role: "img",
    "aria-label": `${panel.title}: ${lines.map(({ label }, i) => `${label} ${resting[i]}`).join(", ")}`,
  });

  /** @type {(u: uPlot) => void} */
  function readOut(u) {
    const at = (u.cursor.left ?? -1) < 0 ? null : u.posToVal(u.cursor.left ?? 0, "x");
    fill(time, at !== null && moment(at));
    const threePixels = 1000 * (u.posToVal(3, "x") - u.posToVal(0, "x"));
    lines.forEach(({ series }, i) => {
      fill(readouts[i], at === null ? resting[i] : figureView(exactly(valueAt(series, at * 1000, threePixels)), panel.unit));
    });
  }

  const data = uPlot.join(lines.map(({ series }) => [series.ms.map((ms) => ms / 1000), series.values]));
  const top = Math.max(panel.top ?? 1, ...peaks);
  /** @type {uPlot.Axis} */
  const axis = { stroke: cssVariable("--muted"), font: `11px ${cssVariable("--sans")}`, ticks: { show: false }, grid: { stroke: cssVariable("--grid"), width: 1 } };
  link.add(plot, data, {
    padding: [marks.labelled ? 28 : 10, 14, 0, 0],
    legend: { show: false },
    scales: { x: { time: false }, y: { range: [0, top * 1.06] } },
    axes: [
      { ...axis, size: 22, gap: 5, space: 80, grid: { show: false }, values: (_, ticks) => ticks.map(moment) },
      { ...axis, size: 60, space: 24, incrs: tickSteps(panel.unit, top), values: (_, ticks) => ticks.map(panel.unit) },
    ],
    series: [{}, ...lines.map(lineStyle)],
    hooks: { drawAxes: [(u) => drawBands(u, marks)], draw: [(u) => drawEvents(u, marks)], setCursor: [readOut] },
  });
  return { legend, plot };
}

/**
 * Returns the sample nearest to a time. Inside a gap there is none, unless one lies within reach.
 * @param {Series} series
 * @param {number} at in ms, as is reach
 * @param {number} reach
 * @returns {number|null}
 */
function valueAt({ measure, ms, values }, at, reach) {
  const before = ms.findLastIndex((time) => time <= at);
  if (values[before] != null && values[before + 1] != null) {
    return values[measure === "token_rate" || ms[before + 1] - at < at - ms[before] ? before + 1 : before];
  }
  return values.find((value, i) => value !== null && Math.abs(ms[i] - at) <= reach) ?? null;
}

/**
 * Steps that give round labels: powers of two for bytes, and no fractions of a request.
 * @param {Unit} unit
 * @param {number} top
 * @returns {number[]}
 */
function tickSteps(unit, top) {
  if (unit === bytes) return Array.from({ length: 64 }, (_, power) => 2 ** power);
  if (unit === percent && top <= 1) return [0.25, 0.5, 1];
  return Array.from({ length: 20 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
}

/**
 * @param {Line} line
 * @returns {uPlot.Series}
 */
function lineStyle({ series: { measure, ms, values }, colour, dashed, filled }) {
  const stroke = cssVariable(colour);
  // A sample with a gap on each side is part of no line, so it gets a dot.
  const alone = ms.filter((_, i) => values[i] !== null && values[i - 1] == null && values[i + 1] == null);
  return {
    stroke, width: 1.5, fill: filled ? `${stroke}1c` : undefined, dash: dashed ? [5, 4].map((length) => length * devicePixelRatio) : undefined,
    ...(measure === "token_rate" && { paths: uPlot.paths.stepped?.({ align: -1 }) }),
    points: { show: false, size: 5, fill: stroke, filter: (u) => (alone.length > 0 ? alone.map((time) => u.valToIdx(time / 1000)) : null) },
  };
}
