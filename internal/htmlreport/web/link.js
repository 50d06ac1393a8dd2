/** Gives the charts of a cell one cursor and one zoom, by mouse or keyboard. */
class ChartLink {
  /**
   * @param {number} min the first second of the cell
   * @param {number} max the last
   * @param {AbortSignal} signal ends the charts
   */
  constructor(min, max, signal) {
    this.whole = { min, max };
    this.range = this.whole;
    /** @type {uPlot[]} */
    this.charts = [];
    this.signal = signal;
    this.reset = button("Reset zoom", () => this.zoom(min, max), { hidden: "" });
  }

  /**
   * Draws a chart once its element is on the page, and keeps it the element's size.
   * @param {HTMLElement} element
   * @param {uPlot.AlignedData} data
   * @param {Omit<uPlot.Options, "width"|"height">} options
   * @returns {void}
   */
  add(element, data, options) {
    /** @type {uPlot|undefined} */
    let u;
    const sizes = new ResizeObserver(([{ contentRect: { width, height } }]) => {
      if (u) return u.setSize({ width, height });
      u = new uPlot({
        ...options, width, height,
        scales: { ...options.scales, x: { ...options.scales?.x, range: () => [this.range.min, this.range.max] } },
        cursor: { y: false, points: { show: false }, sync: { key: "cell" }, drag: { setScale: false }, bind: { dblclick: () => null } },
        hooks: { ...options.hooks, setSelect: [(selected) => this.zoomToSelection(selected)] },
      }, data, element);
      this.charts.push(u);
    });
    if (!this.signal.aborted) sizes.observe(element);
    this.signal.addEventListener("abort", () => {
      sizes.disconnect();
      u?.destroy();
    });
    element.addEventListener("dblclick", () => this.reset.click());
    element.addEventListener("blur", () => this.point(null));
    element.addEventListener("keydown", (event) => u && this.press(u, event));
  }

  /**
   * @param {uPlot} u
   * @returns {void}
   */
  zoomToSelection(u) {
    const { left, width } = u.select;
    // Each chart hears of a selection in turn, so none may zoom before all have.
    if (u === this.charts[0] && width > 2) {
      const [min, max] = [u.posToVal(left, "x"), u.posToVal(left + width, "x")];
      queueMicrotask(() => this.zoom(min, max));
    }
    queueMicrotask(() => u.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false));
  }

  /**
   * @param {number} from
   * @param {number} to
   * @returns {void}
   */
  zoom(from, to) {
    const { min, max } = this.whole;
    const span = Math.min(Math.max(to - from, 0.01), max - min);
    const start = Math.min(Math.max(from, min), max - span);
    this.range = { min: start, max: start + span };
    this.reset.hidden = span === max - min;
    for (const u of this.charts) u.setScale("x", this.range);
  }

  /**
   * @param {number|null} fraction of the width, or null for no cursor
   * @returns {void}
   */
  point(fraction) {
    for (const u of this.charts) u.setCursor(fraction === null ? { left: -10, top: -10 } : { left: fraction * u.over.clientWidth, top: 0 });
  }

  /**
   * @param {uPlot} u
   * @param {KeyboardEvent} event
   * @returns {void}
   */
  press(u, event) {
    const { min, max } = this.range;
    const left = u.cursor.left ?? -1;
    const fraction = left < 0 ? 0.5 : left / u.over.clientWidth;
    const at = min + fraction * (max - min);
    const scale = (/** @type {number} */ factor) => this.zoom(at - (at - min) * factor, at + (max - at) * factor);
    const move = (/** @type {number} */ step) => {
      if (fraction + step >= 0 && fraction + step <= 1) this.point(fraction + step);
      else this.zoom(min + step * (max - min), max + step * (max - min));
    };
    const step = event.shiftKey ? 0.1 : 0.01;
    /** @type {Record<string, (() => void)|undefined>} */
    const actions = {
      ArrowLeft: () => move(-step), ArrowRight: () => move(step),
      "+": () => scale(0.5), "=": () => scale(0.5), "-": () => scale(2), Escape: () => this.reset.click(),
    };
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
