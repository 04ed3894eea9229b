// PTX and SASS arrive as plain text in chunks. A chunk gets rows and colours when it comes into view.

const TOKENS = /(\/\/.*)|("(?:[^"\\]|\\.)*")|(%[\w.]+|\bSR_[\w.]+|\bU?[RP](?:\d+|[ZT])\b)|(?<![\w$.])(\d[\w.]*)|(?<![\w$])(\.[a-z]\w*)/g;
const INSTRUCTION = /^\s*(@\S+ )?([^\s;]+)(.*)/s;
const TOKEN_CLASSES = ["c", "s", "r", "n", "k"];

function colour(text) {
  const nodes = [];
  let done = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = TOKEN_CLASSES[match.slice(1).findIndex(Boolean)];
    nodes.push(text.slice(done, match.index), element("i", kind, match[0]));
    done = match.index + match[0].length;
  }
  return [...nodes, text.slice(done)];
}

// Each character of the gutter becomes a cell that the style sheet draws, so that lines join from row to row.
const FLOW_CLASSES = { "│": "up down", "╭": "down right", "╰": "up right", "├": "up down right", "─": "left right", "┼": "up down left right" };
const flowCell = (mark) => element("i", FLOW_CLASSES[mark] ?? "", mark in FLOW_CLASSES ? "" : mark);

class Listing {
  constructor(pane, lineNumber) {
    this.pane = pane;
    this.scroller = pane.querySelector(".scroll");
    this.lineNumber = lineNumber;
    this.isLit = () => false;
    this.decorate = () => {};
    this.drawnRows = [];
    this.chunks = all(".chunk", pane);
    this.index = this.chunks.map((chunk) => ({ keys: JSON.parse(chunk.dataset.keys), symbol: chunk.parentElement.dataset.symbol }));
    const observer = new IntersectionObserver(
      (entries) => entries.forEach((entry) => entry.isIntersecting && this.draw(entry.target)),
      { root: this.scroller, rootMargin: "200px" },
    );
    this.chunks.forEach((chunk) => observer.observe(chunk));
  }

  rowsOf(chunk) {
    const symbol = chunk.parentElement.dataset.symbol;
    if (!chunk.rows) {
      const texts = chunk.textContent.split("\n");
      chunk.rows = JSON.parse(chunk.dataset.rows).map(([isInstruction = 0, keys = [], note = "", flow = "", params = []], index) => (
        { keys, note, params, isInstruction, flow, index, chunk, symbol, text: texts[index], listing: this }
      ));
    }
    return chunk.rows;
  }

  draw(chunk) {
    if (chunk.classList.contains("drawn")) return;
    chunk.replaceChildren(...this.rowsOf(chunk).map((row) => this.drawRow(row)));
    chunk.classList.add("drawn");
    this.drawnRows.push(...chunk.children);
  }

  drawRow(row) {
    const text = row.symbol ? row.text.replaceAll(`${row.symbol}_param_`, "…param_") : row.text;
    const [, guard, opcode, rest] = row.isInstruction ? text.match(INSTRUCTION) : [];
    const code = opcode ? [...colour(guard ?? ""), element("b", "", opcode), ...colour(rest)] : colour(text.trimStart());
    const at = element("span", "at", row.keys.length ? this.lineNumber(row.keys[0]) : "");
    const flow = element("span", "flow", ...[...row.flow].map(flowCell));
    flow.ariaHidden = true;
    const body = element("span", "body", element("span", "", ...code));
    if (row.note) body.append(element("span", "note", row.note));
    const node = element("span", this.isLit(row) ? "row lit" : "row", at, flow, body);
    node.row = row;
    this.decorate(node);
    return node;
  }

  // The rows of the function that holds this one.
  routineOf(row) {
    return all(".chunk", row.chunk.parentElement).flatMap((chunk) => this.rowsOf(chunk));
  }

  // Lights the rows that pass the test, and returns them.
  // Only chunks that hold the line `key`, or belong to the function `symbol`, can have any.
  light(isLit, key, symbol) {
    this.isLit = isLit;
    for (const node of this.drawnRows) node.classList.toggle("lit", isLit(node.row));
    const candidates = this.chunks.filter((_, index) => this.index[index].keys.includes(key) || this.index[index].symbol === symbol);
    return candidates.flatMap((chunk) => this.rowsOf(chunk).filter(isLit));
  }

  reveal(row) {
    this.draw(row.chunk);
    scrollWithin(this.scroller, row.chunk.children[row.index]);
  }

  revealRoutine(symbol) {
    const routine = all(".routine", this.pane).find((node) => node.dataset.symbol === symbol);
    const chunk = routine?.querySelector(".chunk");
    if (!chunk) return;
    // Its declarations stay above the edge, under the heading.
    this.draw(chunk);
    const first = [...chunk.children].find((node) => node.row.isInstruction) ?? chunk;
    this.scroller.scrollTop = routine.offsetTop + first.getBoundingClientRect().top - chunk.getBoundingClientRect().top;
  }
}

// scrollIntoView would move the page as well.
function scrollWithin(scroller, node) {
  const top = node.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  if (top < 44 || top > scroller.clientHeight - 40) scroller.scrollTop += top - scroller.clientHeight / 4;
}
