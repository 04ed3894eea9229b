// One pane of PTX or SASS. It shows one kernel with the functions that it calls, which arrive as chunks of plain text.

import { all } from "../dom.js";
import { drawRow, isPeak } from "./rows.js";
import { Scroller } from "./scroller.js";

const SCREENFUL = 40; // rows

const words = (text) => text.split(" ").filter(Boolean);

// The fields are those of `_row_data` in render/html/listings.py.
function parseRows(chunk) {
  const routine = chunk.parentElement;
  const texts = chunk.textContent.split("\n");
  routine.repeated ??= JSON.parse(routine.dataset.repeated);
  return JSON.parse(chunk.dataset.rows).map(([isInstruction, keys = 0, flow = 0, sets = "", uses = "", machine = 0, note = 0, params = []], index) => ({
    isInstruction, params, index, chunk, routine,
    text: texts[index],
    keys: routine.repeated[keys] || [],
    flow: routine.repeated[flow],
    note: routine.repeated[note],
    sets: words(sets),
    uses: words(uses),
    address: machine[0],
    live: machine[1],
  }));
}

function rowsOf(chunk) {
  chunk.rows ??= parseRows(chunk);
  return chunk.rows;
}

export class Listing {
  // `decorate` gives a drawn row the classes that the selection asks for.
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

  // What stands outside all functions has the empty name, and is always shown.
  show(kernel) {
    for (const node of this.shown) node.classList.remove("shown");
    this.own = this.routines.get(kernel?.symbol);
    this.shown = ["", kernel?.symbol, ...(kernel?.callees ?? [])].map((symbol) => this.routines.get(symbol)).filter(Boolean);
    for (const node of this.shown) node.classList.add("shown");
    this.rows = this.shown.flatMap((routine) => all(".chunk", routine).flatMap(rowsOf));
    const peak = this.own?.dataset.peak;
    Object.assign(this.pane.querySelector(".to-peak"), { hidden: !peak, textContent: `▲ ${peak} live` });
    const caption = this.pane.querySelector(".pane-title span");
    caption.textContent = this.own?.dataset.caption ?? (kernel && this.routines.size ? `${kernel.name} has none for ${this.arch}` : "");
  }

  get peakRow() {
    return this.rows.find((row) => row.routine === this.own && isPeak(row));
  }

  // Its declarations stay above the edge, under the heading. The start is not drawn only to be left for a row far below.
  scrollToKernel(wanted) {
    const first = this.rows.find((row) => row.isInstruction && row.routine === this.own);
    if (wanted && this.rows.indexOf(wanted) - this.rows.indexOf(first) > SCREENFUL) return;
    if (first) this.scroller.place(this.nodeOf(first));
    else this.scroller.fill();
  }

  reveal(first, last = first) {
    this.scroller.reveal(this.nodeOf(first), this.nodeOf(last));
  }

  redecorate() {
    for (const routine of this.shown) all(".row", routine).forEach(this.decorate);
  }
}
