// The keyboard. templates/report/keys.html lists these for the reader.

import { byId } from "../dom.js";
import { current, nextRegister, shownListings, stepInstruction } from "./code.js";
import { nextLaunch } from "./launches.js";
import { neighbourOf, program } from "./program.js";
import { select, selection } from "./selection.js";
import { toggleSides } from "./source.js";

const cycled = (index, step, { length }) => (index + step + length) % length;

// With no line selected, it starts at the kernel.
function stepLine(step, how) {
  const line = selection.line ? neighbourOf(selection.line, step) : (program.kernels[selection.kernel]?.at ?? neighbourOf(0, 1));
  if (line) select({ line }, how);
}

function stepKernel(step, how) {
  if (program.kernels.length) select({ kernel: cycled(selection.kernel, step, program.kernels) }, how);
}

function nextArch(how) {
  const names = program.archs.map(({ name }) => name);
  if (names.length) select({ arch: names[cycled(names.indexOf(selection.arch), 1, names)] }, { ...how, inPlace: true });
}

const KEYS = {
  j: (how) => stepLine(1, how),
  k: (how) => stepLine(-1, how),
  n: (how) => stepInstruction(1, how),
  p: (how) => stepInstruction(-1, how),
  r: nextRegister,
  s: (how) => stepInstruction(0, how, shownListings().findLast((listing) => listing !== current.listing)),
  "]": (how) => stepKernel(1, how),
  "[": (how) => stepKernel(-1, how),
  "/": () => (document.querySelector("#kernels:not([hidden]) > :not([hidden]) input") ?? byId("kernel"))?.focus(),
  a: nextArch,
  l: nextLaunch,
  v: toggleSides,
  Escape: () => select({ argument: null }, { inPlace: true }),
  "?": () => byId("keys").showModal(),
};

// The arrows step through the pane that has the focus.
function arrowAction({ key, target }) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const listing = shownListings().find(({ pane }) => pane.contains(target));
  if (step && listing) return (how) => stepInstruction(step, how, listing);
  return step && target.closest("#source") ? (how) => stepLine(step, how) : null;
}

document.addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || event.target.closest("input, select, dialog")) return;
  const action = arrowAction(event) ?? KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  action({ replaces: event.repeat });
});

byId("show-keys").addEventListener("click", KEYS["?"]);
