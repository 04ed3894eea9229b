// Long tables sort by any column, and get a search box.

import { all, element } from "./dom.js";

export const COLLATOR = new Intl.Collator("en", { numeric: true });

// Numbers start with the largest, and text with A.
export function makeSortable(headers, sort) {
  headers.forEach((header, column) => {
    const button = element("button", "", ...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const descending = header.ariaSort ? header.ariaSort === "ascending" : header.classList.contains("number");
      for (const other of headers) other.removeAttribute("aria-sort");
      header.ariaSort = descending ? "descending" : "ascending";
      sort(column, descending);
    });
  });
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

// A cell sorts by its rank where it has one, and else by its text.
function compareCells(a, b) {
  if ("rank" in a.dataset || "rank" in b.dataset) return (a.dataset.rank ?? -1) - (b.dataset.rank ?? -1);
  return COLLATOR.compare(a.textContent.replaceAll(",", ""), b.textContent.replaceAll(",", ""));
}

// Every word must stand in the row.
function hideOtherRows(rows, search) {
  const words = search.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = `${row.textContent} ${row.dataset.words ?? ""}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

for (const table of all(":not(.long-table, #runs-on) > .table table")) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length <= 8 && !table.matches(".sortable")) continue;
  const headers = all("th", table.tHead);
  makeSortable(headers, (column, descending) => {
    const sorted = rows.toSorted((a, b) => compareCells(a.cells[column], b.cells[column]) * (descending ? -1 : 1));
    table.tBodies[0].replaceChildren(...sorted);
  });
  if (rows.length > 200) shortenUntilUsed(table.parentElement);
  table.parentElement.before(searchBox(`Search by ${headers[0].textContent}`, ({ target }) => hideOtherRows(rows, target.value), "Search"));
}
