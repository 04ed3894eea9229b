// Adds sorting and a search box to long tables.

import { all, element } from "./dom.js";

export const COLLATOR = new Intl.Collator("en", { numeric: true });
const MAX_PLAIN_ROWS = 8;
const MAX_ROWS_WITHOUT_SEARCH = 20;
const MAX_EAGER_ROWS = 200;

// The first click sorts numbers in descending order, and text in ascending order.
// Returns a function that sorts as a click would, without one.
export function makeSortable(headers, sort) {
  const sortBy = (column, descending) => {
    for (const header of headers) header.removeAttribute("aria-sort");
    if (headers[column]) headers[column].ariaSort = descending ? "descending" : "ascending";
    sort(column, descending);
  };
  headers.forEach((header, column) => {
    const button = element("button", "", ...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      sortBy(column, header.ariaSort ? header.ariaSort === "ascending" : header.classList.contains("number"));
    });
  });
  return sortBy;
}

export function searchBox(label, onInput, placeholder = label) {
  const box = Object.assign(element("input", "filter"), { type: "search", placeholder, ariaLabel: label });
  box.addEventListener("input", onInput);
  return box;
}

// Laying out the rows of hundreds of kernels would take a third of the page's loading time.
function shortenUntilUsed(scroller) {
  scroller.classList.add("shortened");
  for (const use of ["scroll", "focusin"]) scroller.addEventListener(use, () => scroller.classList.remove("shortened"));
}

// A cell sorts by its rank where it has one, and otherwise by its text.
function compareCells(a, b) {
  if ("rank" in a.dataset || "rank" in b.dataset) return (a.dataset.rank ?? -1) - (b.dataset.rank ?? -1);
  return COLLATOR.compare(a.textContent.replaceAll(",", ""), b.textContent.replaceAll(",", ""));
}

// A row stays if it contains every word of the search.
function filterRows(rows, search) {
  const words = search.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = `${row.textContent} ${row.dataset.words ?? ""}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

// For each table element: `search(text)`, and `sortBy(column, descending)`, in which column -1 is the original order.
export const tableControls = new Map();

function addControls(table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headers = all("th", table.tHead);
  const sortBy = makeSortable(headers, (column, descending) => {
    const compare = (a, b) => compareCells(a.cells[column], b.cells[column]) * (descending ? -1 : 1);
    body.replaceChildren(...(column < 0 ? rows : rows.toSorted(compare)));
  });
  const box = searchBox(`Search by ${headers[0].textContent}`, () => filterRows(rows, box.value), "Search");
  const search = (text) => {
    if (box.value === text) return;
    box.value = text;
    filterRows(rows, text);
  };
  if (rows.length > MAX_EAGER_ROWS) shortenUntilUsed(table.parentElement);
  if (rows.length > MAX_ROWS_WITHOUT_SEARCH || table.matches(".sortable")) table.parentElement.before(box);
  tableControls.set(table, { search, sortBy });
}

for (const table of all(":not(.long-table, #runs-on) > .table table")) {
  if (table.tBodies[0].rows.length > MAX_PLAIN_ROWS || table.matches(".sortable")) addControls(table);
}
