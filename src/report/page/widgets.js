// Building blocks. Data enters the page only as text nodes.

const PAGE_ROWS = 50;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false && child !== "") node.append(child);
  }
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const span = (style, ...children) => html("span", { class: style }, children);
const list = (items) => items.length > 0 && html("ul", {}, items.map((item) => html("li", {}, item)));
const section = (title, ...children) => html("section", {}, html("h2", {}, title), children);
const count = (number) => number?.toLocaleString("en-US") ?? "–";
const memorySize = (bytes) =>
  bytes < 2 ** 30 ? `${Math.ceil(bytes / 2 ** 20)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
const percent = (fraction) => (typeof fraction === "number" ? `${Math.round(fraction * 100)}%` : "–");
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const kernelName = (name, shown) => html("span", { class: "name", title: name }, shown || name);
/** Messages quote code in backticks. */
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));
const fixLine = (text) => [html("strong", {}, "Fix: "), prose(text)];
/** A command that can be pasted. */
function commandBox(command) {
  const code = html("code", {}, command);
  function copy(event) {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(command).then(() => (event.target.textContent = "Copied"), () => {});
  }
  return html("div", { class: "command" }, code, html("button", { type: "button", onclick: copy }, "Copy"));
}
const fixView = (fix) => [
  html("p", {}, fixLine(fix.message), fix.safe && span("good", " (cannot change results)")),
  fix.command && commandBox(fix.command),
];
const placeName = (place) => [place.file, place.line, place.column].filter(Boolean).join(":");
const fieldColumn = (title, field) => ({ title, value: (row) => row[field] });
const gpuLabel = (entry) => (entry.gpu === entry.arch ? entry.gpu : `${entry.gpu} (${entry.arch})`);

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

/** A bar on a scale that ends at `scale`. What lies beyond `limit` is hatched. */
function bar(value, limit, scale) {
  const part = (style, amount) => {
    const node = span(style);
    node.style.width = `${(100 * amount) / Math.max(scale, 1)}%`;
    return amount > 0 && node;
  };
  return span("bar", part("within", Math.min(value, limit)), part("excess", value - limit));
}

/** Rows that lack the value come last in either direction. */
function sortedRows(rows, value, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
  return rows
    .map((row) => [value(row) ?? null, row])
    .sort(([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : direction * compare(a, b)))
    .map(([, row]) => row);
}

/**
 * A table that sorts, filters and pages. A column has a title, the `value` that it sorts by, and may `show` more.
 * `text` gives what the filter searches; `kinds` names further tests of a row.
 */
function table(columns, allRows, { text, kinds } = {}) {
  let ordered = allRows;
  let rows = allRows;
  let first = 0;
  const body = html("tbody");
  const position = html("span", { role: "status", class: "faint" });
  const search = html("input", { type: "search", oninput: filter });
  const kind = html("select", { onchange: filter }, Object.keys(kinds ?? {}).map((name) => html("option", {}, name)));
  const previous = html("button", { onclick: () => turn(-PAGE_ROWS) }, "Previous");
  const next = html("button", { onclick: () => turn(PAGE_ROWS) }, "Next");
  const headings = columns.map((column, index) =>
    html("th", { scope: "col" }, html("button", { onclick: () => sort(index) }, column.title)),
  );

  function draw() {
    const shown = rows.slice(first, first + PAGE_ROWS);
    const cells = (row) => columns.map((column) => html("td", {}, (column.show ?? column.value)(row)));
    refill(body, shown.map((row) => html("tr", {}, cells(row))));
    position.textContent = rows.length
      ? `Rows ${count(first + 1)} to ${count(first + shown.length)} of ${count(rows.length)}`
      : "No row matches";
    previous.setAttribute("aria-disabled", first === 0);
    next.setAttribute("aria-disabled", first + PAGE_ROWS >= rows.length);
  }
  function turn(step) {
    if (first + step >= 0 && first + step < rows.length) first += step;
    draw();
  }
  function filter() {
    const wanted = search.value.trim().toLowerCase();
    const isOfKind = kinds?.[kind.value] ?? (() => true);
    rows = ordered.filter((row) => isOfKind(row) && (!wanted || text(row).toLowerCase().includes(wanted)));
    first = 0;
    draw();
  }
  function sort(index) {
    const rising = headings[index].getAttribute("aria-sort") !== "ascending";
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[index].setAttribute("aria-sort", rising ? "ascending" : "descending");
    ordered = sortedRows(allRows, columns[index].value, rising ? 1 : -1);
    filter();
  }

  draw();
  const paged = allRows.length > PAGE_ROWS;
  const filters = [text && html("label", {}, "Filter ", search), kinds && html("label", {}, "Show ", kind)];
  return html(
    "div",
    {},
    (text || paged) && html("div", { class: "controls" }, filters, paged && [previous, next], position),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)),
  );
}
