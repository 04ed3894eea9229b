// Renders one row of PTX or SASS.

import { element } from "../dom.js";
import { fileName, fileOf, lineNumber, placeText } from "./program.js";

const TOKENS = /(\/\/.*)|("(?:[^"\\]|\\.)*")|(%[\w.]+|\bSR_[\w.]+|\bU?[RP](?:\d+|[ZT])\b)|(?<![\w$.])(\d[\w.]*)|(?<![\w$])(\.[a-z]\w*)/g;
const TOKEN_CLASSES = ["c", "s", "r", "n", "k"];
export const INSTRUCTION = /^\s*(@\S+ )?([^\s;]+)(.*)/s;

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
const FLOW_CELL_WIDTH = 7; // pixels, as in code.css
const flowCell = (mark) => element("i", FLOW_CLASSES[mark] ?? "", mark in FLOW_CLASSES ? "" : mark);

export const isPeak = (row) => row.live === Number(row.routine.dataset.peak);
export const addressText = (row) => row.address.toString(16).padStart(4, "0");

// The address, and the number of live registers on a bar that is full at the peak.
function machineCells(row) {
  const address = element("span", "address", row.address === undefined ? "" : addressText(row));
  if (!row.routine.dataset.peak) return [address];
  const live = element("span", isPeak(row) ? "live peak" : "live", row.live || "");
  live.style.backgroundSize = `${(100 * (row.live ?? 0)) / row.routine.dataset.peak}%`;
  if (row.live) live.title = `${row.live} live registers`;
  return [address, live];
}

// The stall count, the scoreboards that it waits for (↓), and those that it sets.
function controlCell({ control: [stall, waits, sets] = ["", "", ""] }) {
  const text = `${stall.padStart(2)} ${(waits && `↓${waits}`).padEnd(3)} ${sets}`;
  return Object.assign(element("span", "control", text), { title: "Stall count, ↓ scoreboards waited for, scoreboards set" });
}

function gutter(marks) {
  const flow = element("span", "flow");
  flow.ariaHidden = true;
  if (marks.trim()) flow.append(...[...marks].map(flowCell));
  else flow.style.width = `${marks.length * FLOW_CELL_WIDTH}px`;
  return flow;
}

// The name of the file that a row was inlined from, if that is not the kernel's file.
function otherFileOf({ keys }) {
  return keys.length && fileOf(keys[0]) !== fileOf(keys.at(-1)) ? fileName(keys[0]) : "";
}

// Selecting a kernel renders about 80 rows at once, so a row has as few elements as it can.
export function drawRow(row) {
  const [, guard, opcode, rest] = row.isInstruction ? row.text.match(INSTRUCTION) : [];
  const code = opcode ? [...colour(guard ?? ""), element("b", "", opcode), ...colour(rest)] : colour(row.text.trimStart());
  const otherFile = otherFileOf(row);
  const at = element("span", otherFile ? "at other-file" : "at", row.keys.length ? lineNumber(row.keys[0]) : "");
  if (row.keys.length) at.title = placeText(row.keys[0]);
  const body = element("span", "body", ...code);
  if (row.note) body.append(element("span", "note", row.note));
  const node = Object.assign(element("span", "row", at), { row });
  if (row.routine.closest(".listing").dataset.language === "SASS") node.append(...machineCells(row), controlCell(row));
  if (row.flow) node.append(gutter(row.flow));
  node.append(body);
  const inlined = [otherFile, row.inlined].filter(Boolean).join(": ");
  if (inlined) node.append(Object.assign(element("span", "inlined", inlined), { title: inlined }));
  return node;
}
