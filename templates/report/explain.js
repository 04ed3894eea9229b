// Explains the selected instruction: what it does, where it was inlined from, and the uses of the selected register.

import { all, byId, element } from "../dom.js";
import { current, isAwaited, touches } from "./code.js";
import { linkConcepts } from "./concepts.js";
import { linkTo } from "./links.js";
import { placeText } from "./program.js";
import { addressText, INSTRUCTION, isPeak } from "./rows.js";
import { onSelect } from "./selection.js";

const TERM = /%\w+|\bSR_\w+|(?<!\w)\.[a-z_]+\b/g;
const MOST_AWAITED = 3;
const glossary = new Map(all("[data-term]").map((node) => [node.dataset.term, node]));

const plural = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function describeRegister({ register }) {
  if (!register) return [];
  const [sets, uses] = ["sets", "uses"].map((role) => current.listing.rows.filter((row) => touches(row, role)).length);
  const counts = ` is written (◆) by ${plural(sets, "instruction")} and read (◇) by ${uses}. `;
  return [element("span", "", element("code", "", register), counts)];
}

function describePlace(row) {
  if (row.address === undefined) return [];
  const live = row.live ? `, ${plural(row.live, "live register")}` : "";
  const peak = row.live && isPeak(row) ? " (the peak)" : "";
  return [element("span", "muted", `Address 0x${addressText(row)}${live}${peak}. `)];
}

function describeControl(row, { kernel }) {
  const [stall, waits, sets] = row.control ?? [];
  if (!stall) return [];
  const until = { w: "its result is written", r: "its sources are read" };
  const held = [...sets.matchAll(/([wr])(\d)/g)].map(([, kind, number]) => ` It holds scoreboard ${number} until ${until[kind]}.`);
  const { rows, language } = current.listing;
  const awaited = rows.filter(isAwaited);
  const link = (each) => linkTo({ kernel, line: each.keys[0] ?? null, instruction: `${language}.${rows.indexOf(each)}` }, `${each.text.match(INSTRUCTION)[2]} at 0x${addressText(each)}`);
  const links = awaited.slice(0, MOST_AWAITED).flatMap((each, index) => [index ? ", " : " It waits for (●) ", link(each)]);
  const more = awaited.length > MOST_AWAITED ? ` and ${awaited.length - MOST_AWAITED} more` : "";
  const end = awaited.length ? `${more}${waits && `, on scoreboard ${[...waits].join(" and ")}`}.` : "";
  return [element("span", "", `Stall count: ${plural(Number(stall), "cycle")}.`, ...held, ...links, end, " ")];
}

function describeTerms(row) {
  const opcode = row.isInstruction ? [row.text.match(INSTRUCTION)[2]] : [];
  const entries = [...new Set([...opcode, ...(row.text.match(TERM) ?? [])])].map((term) => glossary.get(term));
  return entries.filter(Boolean).map(({ cells: [term, since, meaning] }) => {
    const availability = { "": "", all: "All architectures. " }[since.textContent] ?? `Since ${since.textContent}. `;
    const [code, ...sentence] = [term.firstChild, ...meaning.childNodes].map((node) => node.cloneNode(true));
    const link = sentence.at(-1).nodeName === "A" ? [sentence.pop()] : [];
    return element("span", "", code, " ", ...sentence, element("span", "muted", availability), ...link, " ");
  });
}

function describeCalls(row, { kernel, line, instruction }) {
  const place = (key) => (key === line ? element("b", "", placeText(key)) : linkTo({ kernel, line: key, instruction }, placeText(key)));
  const [origin, firstCall, ...outerCalls] = [...new Set(row.keys)].map(place);
  const parts = row.inlined ? [`${row.inlined}. `] : [];
  if (firstCall) parts.push("From ", origin, ", called at ", firstCall, ...outerCalls.flatMap((call) => [" ← ", call]));
  return parts.length ? [element("span", "calls", ...parts)] : [];
}

onSelect(["arch", "kernel", "line", "instruction", "register"], (selection) => {
  const { row } = current;
  const parts = row ? [describeRegister(selection), describeTerms(row), describePlace(row), describeControl(row, selection), describeCalls(row, selection)].flat() : [];
  byId("explained").replaceChildren(...parts);
  linkConcepts(byId("explained"));
  byId("explained").hidden = !parts.length;
});
