// What is drawn on every chart of a cell: its phases and events.

/**
 * @typedef {{label: string, from: number, to: number, shaded: boolean}} Band a phase or the settling, in seconds
 * @typedef {{bands: Band[], events: CellEvent[], labelled: boolean}} Marks only the first chart is labelled
 */

/**
 * Paints within a rectangle, and leaves the canvas's state as uPlot had it.
 * @param {CanvasRenderingContext2D} ctx
 * @param {number} left
 * @param {number} right
 * @param {() => void} paint
 * @returns {void}
 */
function paintBetween(ctx, left, right, paint) {
  ctx.save();
  ctx.beginPath();
  ctx.rect(left, 0, right - left, ctx.canvas.height);
  ctx.clip();
  paint();
  ctx.restore();
}

/**
 * @param {uPlot} u
 * @param {Marks} marks
 * @returns {void}
 */
function drawBands(u, { bands, labelled }) {
  const { ctx, bbox } = u;
  const px = devicePixelRatio;
  const top = labelled ? 0 : bbox.top;
  const height = bbox.top + bbox.height - top;
  for (const { label, from, to, shaded } of bands) {
    const start = u.valToPos(from, "x", true);
    const [left, right] = [Math.max(start, bbox.left), Math.min(u.valToPos(to, "x", true), bbox.left + bbox.width)];
    if (right <= left) continue;
    paintBetween(ctx, left, right, () => {
      ctx.fillStyle = cssVariable("--shade");
      if (shaded) ctx.fillRect(left, top, right - left, height);
      ctx.fillStyle = cssVariable("--rule");
      ctx.fillRect(start, top, px, height);
      if (!labelled || right - left < 48 * px) return;
      Object.assign(ctx, { fillStyle: cssVariable("--muted"), font: `${11 * px}px ${cssVariable("--sans")}`, textAlign: "left", textBaseline: "top" });
      ctx.fillText(plain(label), left + 5 * px, 3 * px);
    });
  }
}

/**
 * Preemptions are triangles above the chart. The rarer and graver events cross it.
 * @param {uPlot} u
 * @param {Marks} marks
 * @returns {void}
 */
function drawEvents(u, { events }) {
  const { ctx, bbox } = u;
  const px = devicePixelRatio;
  const colours = { preemption: cssVariable("--mark"), gpu_oom: cssVariable("--bad"), host_oom: cssVariable("--bad"), cgroup_gone: cssVariable("--muted") };
  paintBetween(ctx, bbox.left - 4 * px, bbox.left + bbox.width + 4 * px, () => {
    for (const { kind, from_ms, to_ms } of events) {
      const [from, to] = [from_ms, to_ms].map((ms) => u.valToPos(ms / 1000, "x", true));
      ctx.fillStyle = colours[kind];
      if (kind !== "preemption") {
        for (const x of [from, to]) ctx.fillRect(x - px, bbox.top - 8 * px, 2 * px, bbox.height + 8 * px);
        continue;
      }
      ctx.beginPath();
      ctx.moveTo(from - 3.5 * px, bbox.top - 7 * px);
      ctx.lineTo(to + 3.5 * px, bbox.top - 7 * px);
      ctx.lineTo(to, bbox.top);
      ctx.lineTo(from, bbox.top);
      ctx.fill();
    }
  });
}
