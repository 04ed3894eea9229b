// A ledger holds its rows as data, and draws only the first of those that the search leaves.

import { all, element } from "./dom.js";
import { COLLATOR, makeSortable, searchBox } from "./tables.js";

const LEDGER_STEP = 100;

class Ledger {
  constructor(root) {
    this.root = root;
    this.noun = root.dataset.noun;
    this.headers = all("th", root);
    this.body = root.querySelector("tbody");
    // A cell is a number, or -1 - the index of a text. Cells beyond the headers are the row's details.
    Object.assign(this, JSON.parse(root.querySelector("script").textContent));
    this.found = this.rows;
    this.status = element("span", "muted");
    this.status.role = "status";
    this.search = searchBox(`Search the ${this.noun}s`, () => this.refresh());
    this.more = element("button", "more", "Show more");
    this.more.addEventListener("click", () => this.draw());
    root.prepend(element("div", "tools scripted", this.search, this.status));
    root.querySelector(".table").append(this.more);
    new IntersectionObserver(([entry]) => entry.isIntersecting && this.draw()).observe(this.more);
    makeSortable(this.headers, (column, descending) => this.sort(column, descending));
    this.report();
  }

  valueOf(cell) {
    return cell < 0 ? this.texts[-1 - cell] : cell;
  }

  // Texts are ranked once, since comparing long names for every pair of rows is slow. They sort after numbers.
  sort(column, descending) {
    const distinct = [...new Set(this.rows.map((row) => row[column]))].filter((cell) => cell < 0);
    distinct.sort((a, b) => COLLATOR.compare(this.valueOf(a), this.valueOf(b)));
    const ranks = new Map(distinct.map((cell, rank) => [cell, rank]));
    const keyOf = (row) => ranks.get(row[column]) ?? row[column];
    const sign = descending ? -1 : 1;
    this.rows.sort((a, b) => (a[column] < 0) - (b[column] < 0) || sign * (keyOf(a) - keyOf(b)));
    this.refresh();
  }

  // Every word must stand in one of the row's texts.
  refresh() {
    this.lowered ??= this.texts.map((text) => text.toLowerCase());
    this.found = this.rows;
    for (const word of new Set(this.search.value.toLowerCase().split(/\s+/).filter(Boolean))) {
      const has = this.lowered.map((text) => text.includes(word));
      this.found = this.found.filter((row) => row.some((cell) => cell < 0 && has[-1 - cell]));
    }
    this.body.replaceChildren();
    this.body.closest(".table").scrollTop = 0;
    this.draw();
  }

  draw() {
    const drawn = this.body.rows.length;
    this.body.append(...this.found.slice(drawn, drawn + LEDGER_STEP).map((row) => this.drawRow(row)));
    this.report();
  }

  drawRow(row) {
    const texts = row.map((cell) => this.valueOf(cell).toLocaleString("en"));
    const details = texts.slice(this.headers.length).map((text) => element("p", "", text));
    if (details.length) texts[0] = element("details", "", element("summary", "", texts[0]), ...details);
    return element("tr", "", ...this.headers.map((header, column) => element("td", header.className, texts[column])));
  }

  report() {
    const [found, total] = [this.found.length, this.rows.length].map((number) => number.toLocaleString("en"));
    this.status.textContent = `${found === total ? "" : `${found} of `}${total} ${total === "1" ? "row" : "rows"}`;
    this.more.hidden = this.body.rows.length >= this.found.length;
  }

  find(text) {
    this.search.value = text.replace(/…$/, "");
    this.refresh();
    this.root.closest("section").scrollIntoView();
  }
}

const kernelLedger = all(".ledger").map((root) => new Ledger(root)).find(({ root }) => root.closest("#kernels"));
for (const mark of all("[data-search]")) mark.addEventListener("click", () => kernelLedger.find(mark.dataset.search));
