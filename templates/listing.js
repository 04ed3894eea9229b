// PTX and SASS arrive as plain text in chunks. A chunk gets rows and colours when it comes into view.

const TOKENS = /(\/\/.*)|("(?:[^"\\]|\\.)*")|(%[\w.]+|\bU?[RP](?:\d+|[ZT])\b)|(?<![\w$.])(\d[\w.]*)|(?<![\w$])(\.[a-z]\w*)/g;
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

class Listing {
  constructor(pane, lineNumber) {
    this.pane = pane;
    this.scroller = pane.querySelector(".scroll");
    this.lineNumber = lineNumber;
    this.isLit = () => false;
    this.chunks = all(".chunk", pane);
    const observer = new IntersectionObserver(
      (entries) => entries.forEach((entry) => entry.isIntersecting && this.draw(entry.target)),
      { root: this.scroller, rootMargin: "400px" },
    );
    this.chunks.forEach((chunk) => observer.observe(chunk));
  }

  rowsOf(chunk) {
    const symbol = chunk.parentElement.dataset.symbol;
    chunk.rows ??= JSON.parse(chunk.dataset.rows).map(([keys, note, params, isInstruction], index) => (
      { keys, note, params, isInstruction, index, chunk, symbol }
    ));
    return chunk.rows;
  }

  draw(chunk) {
    if (chunk.classList.contains("drawn")) return;
    const texts = chunk.textContent.split("\n");
    chunk.replaceChildren(...this.rowsOf(chunk).map((row) => this.drawRow(row, texts[row.index])));
    chunk.classList.add("drawn");
  }

  drawRow(row, text) {
    const [, guard, opcode, rest] = row.isInstruction ? text.match(/^\s*(@\S+ )?([^\s;]+)(.*)/s) : [];
    const code = opcode ? [" ", ...colour(guard ?? ""), element("b", "", opcode), ...colour(rest)] : colour(text.replace(/^ +/, " "));
    const at = element("span", "at", row.keys.length ? this.lineNumber(row.keys[0]) : "");
    const node = element("span", this.isLit(row) ? "row lit" : "row", at, element("span", "", ...code));
    if (row.note) node.append(element("span", "note", row.note));
    node.row = row;
    return node;
  }

  // Lights the rows that pass the test, and returns them.
  light(isLit) {
    this.isLit = isLit;
    for (const node of all(".row", this.pane)) node.classList.toggle("lit", isLit(node.row));
    return this.chunks.flatMap((chunk) => this.rowsOf(chunk).filter(isLit));
  }

  reveal(row) {
    this.draw(row.chunk);
    scrollWithin(this.scroller, row.chunk.children[row.index]);
  }

  revealRoutine(symbol) {
    const routine = all(".routine", this.pane).find((node) => node.dataset.symbol === symbol);
    if (routine) this.scroller.scrollTop = routine.offsetTop;
  }
}

// scrollIntoView would move the page as well.
function scrollWithin(scroller, node) {
  const top = node.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  if (top < 26 || top > scroller.clientHeight - 40) scroller.scrollTop += top - scroller.clientHeight / 4;
}
