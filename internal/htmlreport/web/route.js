// The address says what is shown, so that links, reloading and the back button work.

/** @returns {URLSearchParams} */
function currentRoute() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * Returns the address of a route with some parts changed. An empty part is left out.
 * @param {URLSearchParams} route
 * @param {Record<string, string>} changes
 * @returns {string}
 */
function address(route, changes) {
  const parts = Object.entries({ ...Object.fromEntries(route), ...changes });
  return `#${new URLSearchParams(parts.filter(([, value]) => value))}`;
}

/** @returns {void} */
function startReport() {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  /** @type {Promise<Index>} */
  const loading = unpack("index");
  let leave = new AbortController();
  /** @type {string|null|undefined} the cell on show; null for the matrix */
  let shown;
  let matrixScroll = 0;

  /** @type {() => Promise<void>} */
  async function show() {
    leave.abort();
    const { signal } = (leave = new AbortController());
    const route = currentRoute();
    const name = route.get("cell");
    const index = await loading;
    const view = name === null ? matrixView(index, route) : await cellView(index, route, signal);
    if (signal.aborted) return;

    const [before, focused] = [shown, document.activeElement?.id];
    if (before === null) matrixScroll = scrollY;
    shown = name;
    fill(main, view);
    document.title = plain(`${name ?? index.title} · cellmeter`);
    if (before === undefined) return;
    if (before !== name) scrollTo(0, name === null ? matrixScroll : 0);
    const cameFrom = [...main.querySelectorAll("a")].find((link) => before && link.hash === address(route, { cell: before }));
    const target = before === name ? focused && document.getElementById(focused) : name === null && cameFrom;
    (target || main.querySelector("h1"))?.focus({ preventScroll: name !== null });
  }

  /** @type {() => Promise<void>} */
  const showOrExplain = () => show().catch((error) => fill(main, el("p", { role: "alert" }, `This report cannot be shown: ${error.message}.`)));
  history.scrollRestoration = "manual";
  addEventListener("hashchange", showOrExplain);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showOrExplain); // canvases do not follow CSS
  showOrExplain();
}

addEventListener("DOMContentLoaded", startReport);
