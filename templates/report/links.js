// In-page links change the selection. This also turns source locations and kernel names into such links.

import { all, byId, element } from "../dom.js";
import { addressOf, readAddress } from "./address.js";
import { fileOf, keyOf, lineNumber, program } from "./program.js";
import { select, selection, resolve } from "./selection.js";
import { showDefinition } from "./source.js";

export function linkTo(changes, ...children) {
  return Object.assign(element("a", "", ...children), { href: addressOf(changes) });
}

// A template's bare name stands for its first instantiation.
const kernelsByName = new Map();
for (const field of ["name", "title", "symbol", "base"]) {
  for (const [index, kernel] of program.kernels.entries()) {
    if (!kernelsByName.has(kernel[field])) kernelsByName.set(kernel[field], index);
  }
}

// The page is about one file, so only the others are named.
function shortPlace(place, key) {
  if (fileOf(key) !== program.files[0] || !place.textContent.includes(":")) return place.textContent;
  return `${place.previousSibling ? "line" : "Line"} ${lineNumber(key)}`;
}

// Marks up each `file:line` in a sentence like the places that the templates write.
function markPlaces(text) {
  const parts = text.data.split(/([^\s(]+:\d+)/).map((part, index) => {
    const [, file, line] = (index % 2 && part.match(/(.*):(\d+)/)) || [];
    if (!(file && keyOf(file, line))) return part;
    const place = element("span", "place", part);
    Object.assign(place.dataset, { file, line });
    return place;
  });
  if (parts.length > 1) text.replaceWith(...parts.filter(Boolean));
}

function makeLinks(root) {
  for (const holder of all(":is(.part, #details) :is(p, td), #findings li", root)) {
    for (const child of [...holder.childNodes]) if (child instanceof Text) markPlaces(child);
  }
  for (const place of all("span.place", root)) {
    const line = keyOf(place.dataset.file, place.dataset.line);
    if (line) place.replaceWith(Object.assign(linkTo({ line }, shortPlace(place, line)), { className: "place", title: place.title }));
  }
  for (const name of all(":is(p, td, li) code:not(a *, summary *, #workspace *, #glossary *, .card *, .verdict *)", root)) {
    const kernel = kernelsByName.get(name.textContent);
    if (kernel !== undefined) name.replaceWith(linkTo({ kernel }, name.cloneNode(true)));
  }
}

const inPageLink = ({ target }) => target.closest?.('a[href^="#"]');

// A link's href starts with only the fields that it changes. They are saved here, because the href is expanded to the
// full selection before the user can copy it or open it in a new tab.
function changesOf(link) {
  link.dataset.changes ??= link.getAttribute("href");
  return readAddress(link.dataset.changes);
}

for (const type of ["pointerdown", "focusin"]) {
  document.addEventListener(type, (event) => {
    const link = inPageLink(event);
    if (link) link.href = addressOf(resolve(changesOf(link)));
  });
}

document.addEventListener("click", (event) => {
  const link = inPageLink(event);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  link.closest("[popover]")?.hidePopover();
  const changes = changesOf(link);
  select(changes);
  // The selection may not have changed, if the link is to the kernel that is open already.
  if ("kernel" in changes && selection.line === null) showDefinition(selection.kernel);
  // The focus moves too, so that keyboard navigation continues from the destination.
  const section = byId(selection.section);
  const destination = section && !section.hidden ? section : document.querySelector("#source .scroll");
  if (destination.tabIndex < 0) destination.tabIndex = -1;
  destination.focus({ preventScroll: true });
});

// Clicking a box in a picture selects its line.
document.addEventListener("click", ({ target }) => {
  const box = target.closest?.(".drawing [data-line]");
  const line = box && keyOf(box.dataset.file, box.dataset.line);
  if (line) select({ line });
});

makeLinks(document);
document.addEventListener("parsed", ({ target }) => makeLinks(target));
