// A long table keeps its rows as data, and renders only the first of those that match the search.

import { all, element } from "./dom.js";
import { COLLATOR, makeSortable, searchBox } from "./tables.js";

const ROWS_AT_ONCE = 100;

class LongTable {
  constructor(root) {
    this.root = root;
    this.noun = root.dataset.noun;
    this.headers = all("th", root);
    this.body = root.querySelector("tbody");
    // A cell is a number, or -1 - the index of a text. After the columns come the details: full name, symbol, parameters.
    Object.assign(this, JSON.parse(root.querySelector("script").textContent));
    this.keyOf = new Map(this.keys.map((key, index) => [this.rows[index], key]));
    this.found = this.rows;
    this.chosen = null; // the keys of a tile: [first, end)
    this.chip = Object.assign(element("button", "chosen"), { hidden: true });
    this.status = element("span", "muted");
    this.status.role = "status";
    this.search = searchBox(`Search the ${this.noun}s`, () => this.refresh());
    this.more = Object.assign(element("button", "more", "Show more"), { tabIndex: -1 });
    this.more.addEventListener("click", () => this.draw());
    root.prepend(element("div", "tools scripted", this.search, this.chip, this.status));
    root.querySelector(".table").append(this.more);
    new IntersectionObserver(([entry]) => entry.isIntersecting && this.draw()).observe(this.more);
    makeSortable(this.headers, (column, descending) => this.sort(column, descending));
    this.makeOneTabStop(root.querySelector(".table"));
    this.refresh();
  }

  // Tab stops at the table only. From there, → and ← go through the headers, and ↓ and ↑ through the rows.
  makeOneTabStop(scroller) {
    const buttons = all("th button", scroller);
    for (const button of buttons) button.tabIndex = -1;
    scroller.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: 1, ArrowUp: -1 }[event.key];
      const stops = /Left|Right/.test(event.key) ? buttons : all("summary", this.body);
      const next = step && stops[stops.indexOf(event.target) + step];
      if (!next) return;
      event.preventDefault();
      next.focus();
    });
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

  // Every word must occur in a visible cell or in the full name. A word that begins like a mangled name is one.
  refresh() {
    this.lowered ??= this.texts.map((text) => text.toLowerCase());
    const [first, end] = this.chosen ?? [];
    this.found = this.chosen ? this.rows.filter((row) => this.keyOf.get(row) >= first && this.keyOf.get(row) < end) : this.rows;
    for (const word of new Set(this.search.value.toLowerCase().split(/\s+/).filter(Boolean))) {
      const has = this.lowered.map((text) => text.includes(word));
      const searched = this.headers.length + (word.startsWith("_z") ? 2 : 1);
      this.found = this.found.filter((row) => row.some((cell, column) => column < searched && cell < 0 && has[-1 - cell]));
    }
    this.body.replaceChildren();
    this.body.closest(".table").scrollTop = 0;
    this.draw();
  }

  draw() {
    const drawn = this.body.rows.length;
    this.body.append(...this.found.slice(drawn, drawn + ROWS_AT_ONCE).map((row) => this.drawRow(row)));
    this.report();
  }

  drawRow(row) {
    const texts = row.map((cell) => this.valueOf(cell).toLocaleString("en"));
    const details = texts.slice(this.headers.length).filter(Boolean).map((text) => element("p", "", text));
    const summary = Object.assign(element("summary", "", texts[0]), { tabIndex: -1 });
    if (details.length) texts[0] = element("details", "", summary, ...details);
    const cells = this.headers.map((header, column) => element("td", header.className, texts[column]));
    return withHeaders(element("tr", "", ...cells), this.headers);
  }

  report() {
    const [found, total] = [this.found.length, this.rows.length].map((number) => number.toLocaleString("en"));
    this.status.textContent = `${found === total ? "" : `${found} of `}${total} ${total === "1" ? "row" : "rows"}`;
    this.more.hidden = this.body.rows.length >= this.found.length;
  }

  // `mark` is a tile or a bar, or null for all rows.
  choose(mark) {
    this.chosen = mark?.dataset.kernels.split("-").map(Number);
    this.search.value = "";
    this.chip.hidden = !mark;
    this.chip.textContent = mark ? `✕ ${mark.dataset.label}` : "";
    this.chip.ariaLabel = mark && `Only ${mark.dataset.label}. Show all ${this.noun}s`;
    this.refresh();
  }
}

// On a phone a row is a card, in which each cell names its column.
function withHeaders(row, headers) {
  for (const [column, header] of headers.entries()) row.cells[column].dataset.header = header.textContent;
  return row;
}

// The choice is in the URL, so that it can be sent to someone, and Back undoes it. A link to a section keeps the
// choice, which is then stored in that history entry.
function connectTiles(longTable) {
  const marks = all("[data-kernels]");
  let origin = null;
  const follow = () => {
    const named = location.hash.match(/^#kernels=(.*)/)?.[1];
    const current = longTable.chosen?.join("-") ?? "all";
    const wanted = named ?? history.state ?? current;
    history.replaceState(wanted, "");
    if (!named && wanted === current) return;
    const mark = marks.find((mark) => mark.dataset.kernels === wanted) ?? null;
    for (const other of marks) {
      if (other.matches("i")) other.classList.toggle("chosen", other === mark);
      else if (other.closest(".treemap")) other.ariaPressed = other === mark;
    }
    longTable.choose(mark);
    if (!named) return;
    if (mark) {
      longTable.root.closest("section").scrollIntoView();
      longTable.chip.focus({ preventScroll: true });
    } else origin?.focus();
  };
  const choose = (wanted) => {
    if (location.hash === `#kernels=${wanted}`) follow();
    else location.hash = `kernels=${wanted}`;
  };
  for (const mark of marks) {
    mark.addEventListener("click", () => {
      origin = mark.matches("button") ? mark : longTable.search;
      choose(mark.dataset.kernels);
    });
  }
  longTable.chip.addEventListener("click", () => choose("all"));
  longTable.root.addEventListener("keydown", ({ key }) => key === "Escape" && longTable.chosen && choose("all"));
  addEventListener("hashchange", follow);
  follow();
}

// The picture is one stop for Tab. The arrows go from tile to tile, by size.
function walkByArrows(buttons) {
  buttons.forEach((button, index) => {
    button.tabIndex = index ? -1 : 0;
    button.addEventListener("focus", () => {
      for (const other of buttons) other.tabIndex = other === button ? 0 : -1;
    });
    button.addEventListener("keydown", (event) => {
      const [before, after] = [index - 1, index + 1];
      const steps = { ArrowLeft: before, ArrowUp: before, ArrowRight: after, ArrowDown: after, Home: 0, End: buttons.length - 1 };
      if (!(event.key in steps)) return;
      event.preventDefault();
      buttons[steps[event.key]]?.focus();
    });
  });
}

for (const table of all(":is(.long-table, #runs-on, #libraries) table")) {
  table.classList.add("cards");
  for (const row of table.tBodies[0].rows) withHeaders(row, all("th", table));
}
const kernelLongTable = all(".long-table").map((root) => new LongTable(root)).find(({ root }) => root.closest("#kernels"));
if (kernelLongTable) connectTiles(kernelLongTable);
walkByArrows(all(".treemap button"));
