// A PTX or SASS pane. It shows one kernel and its callees. The page stores their rows as chunks of plain text.

import { all } from "../dom.js";
import { drawRow, isPeak } from "./rows.js";
import { Scroller } from "./scroller.js";

const SCREENFUL = 24; // rows
const ROWS_ABOVE = 3;

const words = (text) => text.split(" ").filter(Boolean);

// The fields are those of `_row_data` in render/html/listings.py.
function parseRows(chunk) {
  const routine = chunk.parentElement;
  const texts = chunk.textContent.split("\n");
  routine.interned ??= JSON.parse(routine.dataset.interned);
  const { interned } = routine;
  return JSON.parse(chunk.dataset.rows).map((fields, index) => {
    const [isInstruction, keys = 0, flow = 0, sets = "", uses = "", machine = 0, note = 0, inlined = 0, params = []] = fields;
    return {
      isInstruction, params, index, chunk, routine,
      text: texts[index],
      keys: interned[keys] || [],
      flow: interned[flow],
      note: interned[note],
      inlined: interned[inlined],
      sets: words(sets),
      uses: words(uses),
      address: machine[0],
      live: machine[1],
      control: interned[machine[2]],
      awaits: machine ? machine.slice(3) : [],
    };
  });
}

function rowsOf(chunk) {
  chunk.rows ??= parseRows(chunk);
  return chunk.rows;
}

export class Listing {
  // `decorate` sets the classes of a rendered row from the selection.
  constructor(pane, decorate) {
    Object.assign(this, { pane, decorate, arch: pane.dataset.arch, language: pane.dataset.language, rows: [], shown: [] });
    this.routines = new Map(all(".routine", pane).map((node) => [node.dataset.routine, node]));
    this.scroller = new Scroller(pane.querySelector(".scroll"), {
      undrawn: ".routine.shown > .chunk:not(.drawn)",
      draw: (chunk) => this.draw(chunk),
    });
  }

  draw(chunk) {
    if (chunk.classList.contains("drawn")) return;
    chunk.replaceChildren(...rowsOf(chunk).map(drawRow));
    chunk.classList.add("drawn");
    for (const node of chunk.children) this.decorate(node);
  }

  nodeOf(row) {
    this.draw(row.chunk);
    return row.chunk.children[row.index];
  }

  // Module-level declarations are stored under the empty symbol, and are always shown.
  show(kernel) {
    for (const node of this.shown) node.classList.remove("shown");
    this.own = this.routines.get(kernel?.symbol);
    this.shown = ["", kernel?.symbol, ...(kernel?.callees ?? [])].map((symbol) => this.routines.get(symbol)).filter(Boolean);
    for (const node of this.shown) node.classList.add("shown");
    this.rows = this.shown.flatMap((routine) => all(".chunk", routine).flatMap(rowsOf));
    const peak = this.own?.dataset.peak;
    Object.assign(this.pane.querySelector(".to-peak"), { hidden: !peak, textContent: `▲ ${peak} live` });
    const caption = this.pane.querySelector(".pane-title span");
    caption.textContent = this.own?.dataset.caption ?? (kernel && this.routines.size ? `${kernel.name} has no ${this.language} for ${this.arch}` : "");
  }

  get peakRow() {
    return this.rows.find((row) => row.routine === this.own && isPeak(row));
  }

  get firstInstruction() {
    return this.rows.find((row) => row.isInstruction && row.routine === this.own);
  }

  // Renders about a screenful from `row` on. Doing that before any scrolling needs one layout instead of one per chunk.
  drawFrom(row) {
    const start = this.rows.indexOf(row);
    for (const { chunk } of this.rows.slice(Math.max(0, start - ROWS_ABOVE), start + SCREENFUL)) this.draw(chunk);
  }

  // A new kernel is shown from its first instruction, unless `wanted` is too far below that.
  startRow(wanted) {
    const first = this.firstInstruction;
    return wanted && this.rows.indexOf(wanted) - this.rows.indexOf(first) > SCREENFUL / 2 ? wanted : first;
  }

  scrollToStart() {
    if (this.firstInstruction) this.scroller.place(this.nodeOf(this.firstInstruction));
    else this.scroller.fill();
  }

  reveal(first, last = first) {
    this.scroller.reveal(this.nodeOf(first), this.nodeOf(last));
  }

  redecorate() {
    for (const routine of this.shown) all(".row", routine).forEach(this.decorate);
  }
}
