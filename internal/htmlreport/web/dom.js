// Building elements. Strings only ever become text nodes and attribute values.

/** @typedef {Node|string|false|null|undefined} Child */

/**
 * Replaces the characters that would hide or reorder the text around them.
 * @param {string} text
 * @returns {string}
 */
function plain(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "\ufffd");
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string|undefined>} attributes
 * @param {...(Child|Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, plain(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces the children of an element.
 * @param {Element} element
 * @param {...(Child|Child[])} children
 * @returns {void}
 */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? plain(child) : child);
  }
}

/**
 * @param {Child|Child[]} label
 * @param {() => void} onClick
 * @param {Record<string, string|undefined>} attributes
 * @returns {HTMLButtonElement}
 */
function button(label, onClick, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", onClick);
  return element;
}

/**
 * @param {string} label
 * @param {string} value
 * @param {() => void} onInput
 * @returns {HTMLInputElement}
 */
function searchBox(label, value, onInput) {
  const input = el("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false", value });
  input.addEventListener("input", onInput);
  return input;
}

/**
 * Returns a test for texts that hold every word of a query.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

/**
 * @param {string} title
 * @param {...(Child|Child[])} children
 * @returns {HTMLElement}
 */
function section(title, ...children) {
  return el("section", { "aria-label": title }, el("h2", { tabindex: "-1" }, title), ...children);
}

/**
 * A table whose rows are named by their first column.
 * @param {string} kind its class
 * @param {string[]} headings
 * @param {(Child|Child[])[][]} rows
 * @returns {HTMLElement}
 */
function table(kind, headings, rows) {
  return el("div", { class: "card scrolls" }, el("table", { class: kind },
    el("thead", {}, el("tr", {}, headings.map((heading) => el("th", { scope: "col" }, heading)))),
    el("tbody", {}, rows.map(([name, ...rest]) => el("tr", {}, el("th", { scope: "row" }, name), rest.map((content) => el("td", {}, content)))))));
}

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
function note(text) {
  return el("p", { class: "note" }, text);
}

/**
 * @param {string} word a cell's state or a metric's status
 * @returns {HTMLElement}
 */
function badge(word) {
  return el("span", { class: `badge is-${word}` }, word.replaceAll("_", " "));
}

/**
 * @param {Row} row
 * @returns {HTMLElement[]}
 */
function labelChips(row) {
  return labelTexts(row).map((text) => el("span", { class: "chip" }, text));
}

/**
 * @param {Row} row
 * @returns {string[]}
 */
function labelTexts(row) {
  const labels = Object.entries(row.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return [...labels, ...(row.phase ? [`phase ${row.phase}`] : []), ...(row.required ? [] : ["not in the plan"])];
}

/**
 * @param {Index} index
 * @param {string} code
 * @returns {HTMLElement}
 */
function findingChip(index, code) {
  return el("span", { class: index.invalidating.includes(code) || code === "oom" ? "chip grave" : "chip finding" }, code);
}
