// One cell, for the engine and phase that the address names.

/**
 * @param {Index} index
 * @param {URLSearchParams} route
 * @param {AbortSignal} signal ends when the view is left
 * @returns {Promise<HTMLElement>}
 */
async function cellView(index, route, signal) {
  const position = index.rows.findIndex((row) => row.name === route.get("cell"));
  const row = index.rows[position];
  if (!row) return el("header", {}, cellLinks(index, route), el("h1", { tabindex: "-1" }, "This report has no such cell"));
  const header = el("header", {}, cellLinks(index, route),
    el("div", { class: "title" }, el("h1", { tabindex: "-1" }, row.name), badge(row.state)),
    row.why && el("p", { class: "why card" }, row.why));
  if (!row.metrics) return header;

  /** @type {Detail} */
  const detail = await unpack(position);
  const phase = detail.phases.find(({ label }) => label === route.get("phase"));
  const part = phase ?? detail;
  const all = Object.entries(part.engines).sort(([a], [b]) => byName(a, b));
  const engine = all.find(([name]) => name === route.get("engine"));
  const engines = engine ? [engine] : all;
  const { metrics } = engine?.[1] ?? part;
  const own = (/** @type {string[]|undefined} */ names) => !engine || !names || names.includes(engine[0]);

  const facts = [
    [...new Set(all.map(([, { kind }]) => kind))].join(" and "),
    row.duration_seconds !== undefined && seconds(row.duration_seconds),
    detail.started_at && `started ${detail.started_at.slice(0, 19).replace("T", " ")} UTC`,
  ];
  header.append(el("div", { class: "chips" }, note(facts.filter(Boolean).join(" · ")), labelChips(row)));
  const findings = (detail.findings ?? []).filter((finding) => own(finding.engine ? [finding.engine] : undefined));
  const sections = [
    timelinesView(detail, (engine?.[1] ?? detail).metrics, own, phase?.label ?? row.phase, signal),
    findingsView(index, findings, detail.expectations ?? []),
    metricsView(metrics),
    histogramsView(engines),
    seriesView(index, engines),
    samplingView(detail),
  ];
  return el("div", {}, header,
    el("div", { class: "scopes" },
      all.length > 1 && scopeLinks(route, "engine", "All engines", all.map(([name]) => name), engine?.[0]),
      !row.phase && detail.phases.length > 0 && scopeLinks(route, "phase", "Whole cell", detail.phases.map(({ label }) => label), phase?.label)),
    part.sparse && note("The cell has many phases, so this one keeps only its counts and the deltas that are not 0."),
    el("dl", { class: "tiles card" }, columnsFor([metrics]).map((column) => el("div", {}, el("dt", {}, column.title), el("dd", {}, columnView(column, metrics))))),
    el("nav", { class: "contents", "aria-label": "Sections" }, sections.slice(1).map(jumpTo)),
    sections);
}

/**
 * A button, since the address is taken.
 * @param {HTMLElement} target a section
 * @returns {HTMLElement}
 */
function jumpTo(target) {
  return button(`${target.ariaLabel} ↓`, () => {
    target.scrollIntoView();
    target.querySelector("h2")?.focus();
  });
}

/**
 * Links to the matrix, and to the cells before and after this one as the matrix is arranged.
 * @param {Index} index
 * @param {URLSearchParams} route
 * @returns {HTMLElement}
 */
function cellLinks(index, route) {
  const rows = arrange(index.rows, matrixColumns(index), route);
  const at = rows.findIndex((row) => row.name === route.get("cell"));
  /** @type {(row: Row|undefined, text: string) => Child} */
  const neighbour = (row, text) => at >= 0 && row && el("a", { href: address(route, { cell: row.name }), title: row.name }, text);
  return el("nav", { "aria-label": "Cells" },
    el("a", { href: address(route, { cell: "", engine: "", phase: "" }) }, "← All cells"),
    neighbour(rows[at - 1], "Previous"), neighbour(rows[at + 1], "Next"));
}

/**
 * @param {URLSearchParams} route
 * @param {"engine"|"phase"} key
 * @param {string} everything the name of the choice that narrows nothing
 * @param {string[]} names
 * @param {string} chosen
 * @returns {HTMLElement}
 */
function scopeLinks(route, key, everything, names, chosen = "") {
  if (names.length > 8) {
    const menu = el("select", { id: key, "aria-label": key }, ["", ...names].map((name) => el("option", {}, name || everything)));
    menu.selectedIndex = names.indexOf(chosen) + 1;
    menu.addEventListener("change", () => location.assign(address(route, { [key]: names[menu.selectedIndex - 1] ?? "" })));
    return menu;
  }
  return el("div", { class: "choices", role: "group", "aria-label": key }, ["", ...names].map((name, i) =>
    el("a", { id: `${key}-${i}`, href: address(route, { [key]: name }), "aria-current": String(name === chosen) }, name || everything)));
}

/**
 * @param {Index} index
 * @param {Finding[]} findings
 * @param {Expectation[]} expectations
 * @returns {HTMLElement}
 */
function findingsView(index, findings, expectations) {
  const items = findings.map(({ code, message }) => el("li", {}, findingChip(index, code), el("span", {}, message)));
  return section("Findings",
    items.length > 0 ? el("ul", { class: "findings card" }, items) : note("None."),
    expectations.length > 0 && table("numbers", ["Total", "Client", "Engine", "Outcome"], expectations.map((e) =>
      [[e.engine, e.metric].filter(Boolean).join(": "), count(e.expected), figureView(exactly(e.counted)), e.outcome.replaceAll("_", " ")])));
}

/**
 * @param {Detail} detail
 * @returns {HTMLElement}
 */
function samplingView(detail) {
  const rows = Object.entries(detail.sampling ?? {}).map(([source, s]) =>
    [source, count(s.samples), count(s.failures), figureView(exactly(s.largest_gap_seconds), seconds), figureView(exactly(s.seconds_spent), seconds)]);
  return section("Sampling", table("numbers", ["Source", "Samples", "Failures", "Largest gap", "Time spent"], rows), (detail.notes ?? []).map(note));
}
