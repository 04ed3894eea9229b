// Keyboard shortcuts. keys.html lists them for the reader.

import { byId } from "../dom.js";
import { current, nextRegister, shownListings, stepInstruction } from "./code.js";
import { sectionInView, selectArch } from "./kernels.js";
import { nextLaunch } from "./launches.js";
import { neighbourOf, program } from "./program.js";
import { select, selection } from "./selection.js";
import { toggleSides } from "./source.js";

const wrapped = (index, step, { length }) => (index + step + length) % length;

// With no line selected, stepping starts at the kernel's definition.
function stepLine(step, options) {
  const line = selection.line ? neighbourOf(selection.line, step) : (program.kernels[selection.kernel]?.at ?? neighbourOf(0, 1));
  if (line) select({ line }, options);
}

function stepKernel(step, options) {
  if (program.kernels.length) select({ kernel: wrapped(selection.kernel, step, program.kernels) }, options);
}

function nextArch(options) {
  const names = program.archs.map(({ name }) => name);
  if (names.length) selectArch(names[wrapped(names.indexOf(selection.arch), 1, names)], options);
}

const KEYS = {
  j: (options) => stepLine(1, options),
  k: (options) => stepLine(-1, options),
  n: (options) => stepInstruction(1, options),
  p: (options) => stepInstruction(-1, options),
  r: nextRegister,
  s: (options) => stepInstruction(0, options, shownListings().findLast((listing) => listing !== current.listing)),
  "]": (options) => stepKernel(1, options),
  "[": (options) => stepKernel(-1, options),
  "/": () => (document.querySelector("#kernels:not([hidden]) > :not([hidden]) input") ?? byId("kernel"))?.focus(),
  a: nextArch,
  l: nextLaunch,
  v: toggleSides,
  Escape: () => select({ argument: null }, { anchor: sectionInView() }),
  "?": () => byId("keys").showModal(),
};

// The arrows step through the pane that has the focus.
function arrowAction({ key, target }) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const listing = shownListings().find(({ pane }) => pane.contains(target));
  if (step && listing) return (options) => stepInstruction(step, options, listing);
  return step && target.closest("#source") ? (options) => stepLine(step, options) : null;
}

document.addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || event.target.closest("input, select, dialog")) return;
  const action = arrowAction(event) ?? KEYS[event.key];
  // Escape closes an open menu or definition, and must not also clear the selection.
  if (!action || (event.key === "Escape" && document.querySelector(":popover-open"))) return;
  event.preventDefault();
  action({ replaces: event.repeat });
});

byId("show-keys").addEventListener("click", KEYS["?"]);
