// The first view: every cell and its status. Its filter and order live in the address.

/** @typedef {{id: string, title: string, key: (row: Row) => number|string|null, view: (row: Row) => HTMLElement}} MatrixColumn */

/**
 * @param {Index} index
 * @param {URLSearchParams} route
 * @returns {HTMLElement}
 */
function matrixView(index, route) {
  const columns = matrixColumns(index);
  const lines = new Map(index.rows.map((row) => [row, matrixLine(index, row, columns)]));
  const shown = el("p", { class: "note", role: "status" });
  const search = searchBox("Filter by name, label or finding", route.get("q") ?? "", () => change({ q: search.value }));

  const states = ["", ...index.states.filter((state) => index.rows.some((row) => row.state === state))];
  const filters = states.map((state) => {
    const total = index.rows.filter((row) => !state || row.state === state).length;
    return button([el("b", {}, count(total)), " ", state ? badge(state) : "in all"], () => change({ state }));
  });
  const headings = columns.map(({ id, title }) =>
    el("th", { scope: "col" }, button(title, () => change({ sort: route.get("sort") === id ? `-${id}` : id }))));
  const matrix = el("table", { class: "matrix numbers" }, el("thead", {}, el("tr", {}, headings)));

  /** @type {(changes: Record<string, string>) => void} */
  function change(changes) {
    history.replaceState(null, "", address(route, changes));
    route = currentRoute();
    refresh();
  }

  /** @type {() => void} */
  function refresh() {
    const state = route.get("state") ?? "";
    const rows = arrange(index.rows, columns, route);
    const sort = route.get("sort");
    filters.forEach((filter, i) => filter.setAttribute("aria-pressed", String(states[i] === state)));
    headings.forEach((heading, i) => {
      heading.ariaSort = sort === columns[i].id ? "ascending" : sort === `-${columns[i].id}` ? "descending" : null;
    });
    for (const body of [...matrix.tBodies]) body.remove();
    matrix.append(...rows.flatMap((row) => lines.get(row) ?? []));
    for (const row of rows) lines.get(row)?.querySelector("a")?.setAttribute("href", address(route, { cell: row.name }));
    fill(shown, rows.length < index.rows.length && `${rows.length} of ${index.rows.length} cells match.`);
  }

  refresh();
  const required = index.rows.filter((row) => row.required);
  const accepted = required.filter((row) => row.state === "accepted").length;
  return el("div", {},
    el("header", {}, el("p", { class: "brand" }, "cellmeter report"), el("h1", { tabindex: "-1" }, index.title),
      note(`${accepted} of ${required.length} required ${required.length === 1 ? "cell" : "cells"} accepted`)),
    el("div", { class: "controls" }, el("div", { class: "choices", role: "group", "aria-label": "Status" }, filters), search),
    el("div", { class: "card scrolls" }, matrix),
    shown,
    el("p", { class: "note" }, "Plain figures are measured. ", el("span", { class: "inexact" }, "≈ ≥ ≤"),
      " mark an estimate or a bound. ", el("span", { class: "unknown" }, "unknown"), " is not zero. Open a cell for the reasons."));
}

/**
 * @param {Index} index
 * @returns {MatrixColumn[]}
 */
function matrixColumns(index) {
  /** @type {(column: Column) => MatrixColumn} */
  const fromHeadline = (column) => ({
    id: column.id, title: column.title,
    key: (row) => column.figure(row.metrics ?? {}).value ?? null,
    view: (row) => columnView(column, row.metrics ?? {}),
  });
  return [
    { id: "name", title: "Cell", key: (row) => row.name, view: (row) => el("a", {}, row.name) },
    { id: "state", title: "Status", key: (row) => index.states.indexOf(row.state), view: (row) => badge(row.state) },
    { id: "duration", title: "Duration", key: (row) => row.duration_seconds ?? null, view: (row) => figureView(exactly(row.duration_seconds), seconds) },
    ...columnsFor(index.rows.map((row) => row.metrics ?? {})).map(fromHeadline),
  ];
}

/**
 * Filters and sorts rows as the address asks. Unknown figures go last in both directions.
 * @param {Row[]} rows
 * @param {MatrixColumn[]} columns
 * @param {URLSearchParams} route
 * @returns {Row[]}
 */
function arrange(rows, columns, route) {
  const matches = matcher(route.get("q") ?? "");
  const state = route.get("state");
  const kept = rows.filter((row) =>
    (!state || row.state === state) && matches([row.name, row.state, ...labelTexts(row), ...(row.findings ?? [])].join(" ")));
  const sort = route.get("sort") ?? "";
  const column = columns.find(({ id }) => id === sort.replace(/^-/, ""));
  if (!column) return kept;
  return kept.sort((first, second) => {
    const [a, b] = [column.key(first), column.key(second)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return (sort.startsWith("-") ? -1 : 1) * (typeof a === "string" ? byName(a, String(b)) : a - Number(b));
  });
}

/**
 * @param {Index} index
 * @param {Row} row
 * @param {MatrixColumn[]} columns
 * @returns {HTMLElement}
 */
function matrixLine(index, row, [name, state, ...figures]) {
  const chips = [...(row.findings ?? []).map((code) => findingChip(index, code)), ...labelChips(row)];
  const remarks = [chips.length > 0 && el("div", { class: "chips" }, chips), row.why && el("p", { class: "why" }, row.why)].filter(Boolean);
  return el("tbody", {},
    el("tr", {}, el("th", { scope: "rowgroup" }, name.view(row)), el("td", {}, state.view(row)),
      row.metrics ? figures.map((column) => el("td", {}, column.view(row))) : el("td", { colspan: String(figures.length) })),
    remarks.length > 0 && el("tr", { class: "remarks" }, el("td", { colspan: String(figures.length + 2) }, el("div", {}, remarks))));
}
