// The page's single selection. Only `select` changes it. It is stored in the URL, so Back undoes a change.

import { byId } from "../dom.js";
import { addressOf, readAddress } from "./address.js";
import { kernelFor, launchesOn, launchFor, program, reaches } from "./program.js";

// These are cleared when another kernel, launch, line or argument is selected.
const TRANSIENT = { line: null, instruction: null, register: null, argument: null, section: null };
const INITIAL = { ...program.opening, ...TRANSIENT, search: null, sort: null };
const listeners = [];
const pendingScrolls = [];

export let selection = {};

// Calls `render(selection, before)` whenever one of the fields has changed.
export function onSelect(fields, render) {
  listeners.push({ fields, render });
}

// Runs `scroll` once all listeners have changed the page. Scrolling needs a layout, and this way they share one.
export function afterRender(scroll) {
  pendingScrolls.push(scroll);
}

// Applies `changes` to a selection, and adjusts the other fields to be consistent with them.
export function resolve(changes, before = selection) {
  const isChanged = (...fields) => fields.some((field) => field in changes);
  const next = { ...before, section: null };
  if (isChanged("kernel", "launch", "line", "argument")) Object.assign(next, TRANSIENT);
  if (isChanged("arch", "instruction")) Object.assign(next, { instruction: null, register: null });
  Object.assign(next, changes);
  if (!isChanged("kernel", "launch", "line")) return next;

  const hasLaunch = isChanged("launch");
  if (!isChanged("kernel")) next.kernel = kernelFor(next.line, before.kernel, hasLaunch ? [next.launch] : undefined);
  const launchMatches = reaches(next.launch, next.kernel) || launchesOn(next.line).includes(next.launch);
  const launchHasNoKernel = program.launches[next.launch]?.kernels.length === 0;
  if (!(hasLaunch && (launchMatches || launchHasNoKernel))) next.launch = launchFor(next.line, next.kernel, before.launch);
  return next;
}

function renderAll(next) {
  const before = selection;
  selection = next;
  for (const { fields, render } of listeners) {
    if (fields.some((field) => next[field] !== before[field])) render(next, before);
  }
  for (const scroll of pendingScrolls.splice(0)) scroll();
}

// Scrolls to the selected section, or otherwise just far enough to show the panes and what they say of the selection.
function scrollToSelection() {
  const { section } = selection;
  if (section && section !== "details") return byId(section)?.scrollIntoView();
  for (const id of ["workspace", "split", section ?? "result"]) byId(id).scrollIntoView({ block: "nearest" });
}

// Runs `change`, and scrolls so that `anchor` stays where it was on the screen.
function keepingInPlace(anchor, change) {
  const before = anchor.getBoundingClientRect().top;
  change();
  scrollBy(0, anchor.getBoundingClientRect().top - before);
}

// With an `anchor` element, the page does not scroll to the selection and that element does not move.
// `replaces` adds no history entry, which suits typing and a key that is held down.
export function select(changes, { anchor = null, replaces = false } = {}) {
  const next = resolve(changes);
  const address = addressOf(next);
  // A full URL, because a notebook's iframe would resolve a bare fragment against the notebook's URL.
  const url = location.href.replace(/#.*|$/, address);
  history[replaces || address === location.hash ? "replaceState" : "pushState"]("selected", "", url);
  if (anchor) return keepingInPlace(anchor, () => renderAll(next));
  renderAll(next);
  scrollToSelection();
}

// After Back or a reload, the history entry has a state, and the browser restores the scroll position itself.
function selectFromAddress() {
  const fields = readAddress(location.hash);
  renderAll(resolve(fields, INITIAL));
  if (!history.state && ["kernel", "line", "section"].some((field) => field in fields)) scrollToSelection();
}

export function start() {
  window.addEventListener("popstate", selectFromAddress);
  selectFromAddress();
}
