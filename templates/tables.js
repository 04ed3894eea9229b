"use strict";
document.documentElement.classList.add("js");

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Long tables sort by any column, and get a filter.
for (const table of all(".table table")) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length <= 8) continue;
  const collator = new Intl.Collator("en", { numeric: true });
  const headers = all("th", table);
  headers.forEach((header, column) => {
    const button = element("button", "", ...header.childNodes);
    const isNumber = header.classList.contains("number");
    header.append(button);
    button.addEventListener("click", () => {
      const descending = header.ariaSort ? header.ariaSort === "ascending" : isNumber;
      const keyed = rows.map((row) => [row.cells[column].textContent.replaceAll(",", ""), row]);
      keyed.sort(([a], [b]) => collator.compare(a, b) * (descending ? -1 : 1));
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = descending ? "descending" : "ascending";
      table.tBodies[0].replaceChildren(...keyed.map(([, row]) => row));
    });
  });
  const filter = Object.assign(element("input", "filter"), { type: "search", placeholder: "Filter" });
  filter.ariaLabel = `Filter by ${headers[0].textContent}`;
  filter.addEventListener("input", () => {
    const wanted = filter.value.toLowerCase();
    for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  });
  table.parentElement.before(filter);
}
