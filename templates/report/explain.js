// Says what the selected instruction does, where it was inlined from, and how often its register is set and used.

import { all, byId, element } from "../dom.js";
import { current, touches } from "./code.js";
import { linkTo } from "./links.js";
import { placeText } from "./program.js";
import { addressText, INSTRUCTION, isPeak } from "./rows.js";
import { onSelect } from "./selection.js";

const TERM = /%\w+|\bSR_\w+|(?<!\w)\.[a-z_]+\b/g;
const glossary = new Map(all("[data-term]").map((node) => [node.dataset.term, node]));

function describeRegister({ register }) {
  if (!register) return [];
  const [sets, uses] = ["sets", "uses"].map((role) => current.listing.rows.filter((row) => touches(row, role)).length);
  const counts = ` is set (◆) by ${sets} instruction${sets === 1 ? "" : "s"} and used (◇) by ${uses}. `;
  return [element("span", "", element("code", "", register), counts)];
}

function describePlace(row) {
  if (row.address === undefined) return [];
  const live = row.live ? `, with ${row.live} live register${row.live === 1 ? "" : "s"}${isPeak(row) ? ": the peak" : ""}` : "";
  return [element("span", "muted", `At 0x${addressText(row)}${live}. `)];
}

function describeTerms(row) {
  const opcode = row.isInstruction ? [row.text.match(INSTRUCTION)[2]] : [];
  const entries = [...new Set([...opcode, ...(row.text.match(TERM) ?? [])])].map((term) => glossary.get(term));
  return entries.filter(Boolean).map(({ cells: [term, since, meaning] }) => {
    const age = { "": "", all: "On every architecture. " }[since.textContent] ?? `Since ${since.textContent}. `;
    const [code, ...sentence] = [term.firstChild, ...meaning.childNodes].map((node) => node.cloneNode(true));
    const link = sentence.at(-1).nodeName === "A" ? [sentence.pop()] : [];
    return element("span", "", code, " ", ...sentence, element("span", "muted", age), ...link, " ");
  });
}

function describeCalls(row, { kernel, line, instruction }) {
  const keys = [...new Set(row.keys)];
  if (keys.length < 2) return [];
  const places = keys.map((key) => (key === line ? element("b", "", placeText(key)) : linkTo({ kernel, line: key, instruction }, placeText(key))));
  return [element("span", "calls", "From ", places[0], ", inlined at ", ...places.slice(1).flatMap((place) => [" ← ", place]).slice(1))];
}

onSelect(["arch", "kernel", "line", "instruction", "register"], (selection) => {
  const { row } = current;
  const parts = row ? [...describeRegister(selection), ...describeTerms(row), ...describePlace(row), ...describeCalls(row, selection)] : [];
  byId("explained").replaceChildren(...parts);
  byId("explained").hidden = !parts.length;
});
