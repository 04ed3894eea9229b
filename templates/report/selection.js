// The page's one selection. `select` is the only way to change it, the address holds it, and Back undoes it.

import { byId } from "../dom.js";
import { addressOf, readAddress } from "./address.js";
import { kernelFor, launchesOn, launchFor, program, reaches } from "./program.js";

const DETAILS = { line: null, instruction: null, register: null, argument: null, section: null };
const OPENING = { ...program.opening, ...DETAILS };
const painters = [];

export let selection = {};

// Calls `paint(selection, before)` whenever one of the fields has changed.
export function onSelect(fields, paint) {
  painters.push({ fields, paint });
}

// The whole selection that some changes lead to. What they name stands, and the rest is made to agree with it.
export function settle(changes, before = selection) {
  const names = (...fields) => fields.some((field) => field in changes);
  const next = { ...before, section: null };
  if (names("kernel", "launch", "line", "argument")) Object.assign(next, DETAILS);
  if (names("arch", "instruction")) Object.assign(next, { instruction: null, register: null });
  Object.assign(next, changes);
  if (!names("kernel", "launch", "line")) return next;

  const isNamed = names("launch");
  if (!names("kernel")) next.kernel = kernelFor(next.line, before.kernel, isNamed ? [next.launch] : undefined);
  const fits = reaches(next.launch, next.kernel) || launchesOn(next.line).includes(next.launch);
  const isOfNoKernel = program.launches[next.launch]?.kernels.length === 0;
  if (!(isNamed && (fits || isOfNoKernel))) next.launch = launchFor(next.line, next.kernel, before.launch);
  return next;
}

function paintAll(next) {
  const before = selection;
  selection = next;
  for (const { fields, paint } of painters) {
    if (fields.some((field) => next[field] !== before[field])) paint(next, before);
  }
}

// Brings a section to the top, or else the panes on to the screen. A line's details are best seen with the line.
function showResult() {
  if (selection.section) byId(selection.section)?.scrollIntoView({ block: selection.section === "details" ? "nearest" : "start" });
  else for (const id of ["workspace", "split"]) byId(id).scrollIntoView({ block: "nearest" });
}

// `inPlace` leaves the page where it is. `replaces` makes no step for Back, as for a key that is held down.
export function select(changes, { inPlace = false, replaces = false } = {}) {
  const next = settle(changes);
  const address = addressOf(next);
  // The whole address, since a notebook's frame would resolve a bare fragment against the notebook's.
  const url = location.href.replace(/#.*|$/, address);
  history[replaces || address === location.hash ? "replaceState" : "pushState"]("selected", "", url);
  paintAll(next);
  if (!inPlace) showResult();
}

// After Back or a reload, the browser itself returns to where the page was.
function followAddress() {
  const named = readAddress(location.hash);
  paintAll(settle(named, OPENING));
  if (!history.state && ["kernel", "line", "section"].some((field) => field in named)) showResult();
}

export function start() {
  window.addEventListener("popstate", followAddress);
  followAddress();
}
