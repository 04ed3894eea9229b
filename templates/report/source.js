// The source pane. It shows the selected line, or otherwise the selected kernel's definition.

import { all, byId, parseDeferred } from "../dom.js";
import { program } from "./program.js";
import { Scroller } from "./scroller.js";
import { afterRender, onSelect, select } from "./selection.js";

const sourcePane = byId("source");
const sourceChunks = all(".chunk", sourcePane);
const sourceScroller = new Scroller(sourcePane.querySelector(".scroll"), {
  undrawn: ".file[open] > .deferred",
  draw: parseChunk,
});

function parseChunk(chunk) {
  if (parseDeferred(chunk)) chunk.classList.remove("deferred");
}

// Returns a line's element, after parsing its chunk if that is still deferred.
export function lineAt(key) {
  const chunk = key && sourceChunks.findLast(({ dataset }) => Number(dataset.first) <= key);
  if (chunk) parseChunk(chunk);
  return byId(`L${key}`);
}

function openLine(key) {
  const line = lineAt(key);
  if (line) line.closest(".file").open = true;
  return line;
}

export function showDefinition(kernel) {
  const { lines, at } = program.kernels[kernel] ?? {};
  const [first, last] = (lines ?? [at]).map(openLine);
  if (first) sourceScroller.reveal(first, last);
}

const marked = new Map();

// Moves a class from the lines that had it to these lines.
export function markLines(className, keys) {
  for (const line of marked.get(className) ?? []) line.classList.remove(className);
  marked.set(className, keys.map(lineAt).filter(Boolean));
  for (const line of marked.get(className)) line.classList.add(className);
}

onSelect(["kernel", "line"], ({ kernel, line }, before) => {
  markLines("lit", [line]);
  markLines("defines", [program.kernels[kernel]?.at]);
  const isFirstRender = !("kernel" in before);
  const key = line ?? (isFirstRender ? program.firstError : null);
  if (key) afterRender(() => sourceScroller.reveal(openLine(key), openLine(key), 1 / 2));
  else if (kernel !== before.kernel) afterRender(() => showDefinition(kernel));
});

export function toggleSides() {
  byId("show-sides").ariaPressed = byId("split").classList.toggle("sides");
  for (const line of marked.get("lit")) sourceScroller.reveal(line);
}

sourcePane.addEventListener("click", ({ target }) => {
  const line = target.closest(".line");
  if (line) select({ line: Number(line.id.slice(1)), section: target.closest(".chip") ? "details" : null });
});
byId("show-sides").addEventListener("click", toggleSides);
window.addEventListener("beforeprint", () => all(".file[open] > .chunk", sourcePane).forEach(parseChunk));
