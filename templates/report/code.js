// The PTX and SASS panes. They highlight the instructions of the selected line or argument, the selected instruction,
// and the definitions and uses of the selected register.

import { all } from "../dom.js";
import { Listing } from "./listing.js";
import { program } from "./program.js";
import { afterRender, onSelect, select, selection } from "./selection.js";
import { markLines } from "./source.js";

const listings = all(".listing").map((pane) => new Listing(pane, decorateRow));
export const shownListings = () => listings.filter(({ arch }) => arch === selection.arch);

// The selected instruction's row and listing. In the URL it is `SASS.12`: the language, and the row's index.
export let current = {};

function findCurrent({ instruction, line }) {
  const [language, index] = instruction?.split(".") ?? [];
  const listing = shownListings().find((each) => each.language === language);
  const row = listing?.rows[Number(index)];
  return row && (line === null || row.keys.includes(line)) ? { listing, row } : {};
}

export function isLit(row) {
  const isOwn = row.routine.dataset.routine === program.kernels[selection.kernel]?.symbol;
  return row.keys.includes(selection.line) || (isOwn && row.params.includes(selection.argument));
}

export const touches = (row, role) => row.routine === current.row?.routine && row[role].includes(selection.register);

export const isAwaited = (row) => row.routine === current.row?.routine && current.row.awaits.includes(row.address);

function decorateRow(node) {
  const [sets, uses] = [touches(node.row, "sets"), touches(node.row, "uses")];
  if (sets || uses || node.matches(".sets, .uses")) {
    for (const name of all("i.r", node)) {
      name.classList.toggle("followed", (sets || uses) && name.textContent === selection.register);
    }
  }
  for (const [name, isOn] of Object.entries({ lit: isLit(node.row), current: node.row === current.row, awaited: isAwaited(node.row), sets, uses })) {
    node.classList.toggle(name, isOn);
  }
}

onSelect(["arch", "kernel", "line", "argument", "instruction", "register"], (now, before) => {
  const kernelChanged = now.arch !== before.arch || now.kernel !== before.kernel;
  if (kernelChanged) for (const listing of shownListings()) listing.show(program.kernels[now.kernel]);
  current = findCurrent(now);
  markLines("caller", current.row?.keys.filter((key) => key !== now.line) ?? []);
  for (const listing of shownListings()) {
    listing.redecorate();
    const rows = listing === current.listing ? [current.row] : listing.rows.filter(isLit);
    const start = kernelChanged ? listing.startRow(rows[0]) : rows[0];
    if (start) listing.drawFrom(start);
    afterRender(() => {
      if (kernelChanged && start === listing.firstInstruction) listing.scrollToStart();
      if (rows.length) listing.reveal(rows[0], rows.at(-1));
    });
  }
});

// If the selected line is a call that this row was inlined into, it stays selected, so stepping does not jump into headers.
function selectRow(listing, row, register, options) {
  const isCallSelected = current.row && selection.line !== current.row.keys[0] && row.keys.includes(selection.line);
  const line = isCallSelected ? selection.line : (row.keys[0] ?? null);
  const instruction = `${listing.language}.${listing.rows.indexOf(row)}`;
  const isOperand = [...row.sets, ...row.uses].includes(register);
  select({ kernel: selection.kernel, line, instruction, register: isOperand ? register : null }, options);
}

// Selects an adjacent instruction. With none selected, it starts at the selected line's first, or the kernel's first.
export function stepInstruction(step, options, listing = current.listing ?? shownListings()[0]) {
  const rows = listing?.rows.filter((row) => row.isInstruction) ?? [];
  const hasCurrent = listing && listing === current.listing;
  const next = hasCurrent ? rows[rows.indexOf(current.row) + step] : (rows.find(isLit) ?? rows[0]);
  if (next) selectRow(listing, next, null, options);
}

export function nextRegister(options) {
  const names = current.row ? [...new Set([...current.row.sets, ...current.row.uses])] : [];
  if (names.length) select({ register: names[names.indexOf(selection.register) + 1] ?? null }, options);
}

for (const listing of listings) {
  listing.pane.addEventListener("click", ({ target }) => {
    const node = target.closest(".row");
    if (node) selectRow(listing, node.row, target.closest("i.r")?.textContent);
    else if (target.closest(".to-peak")) selectRow(listing, listing.peakRow, null);
  });
}
