// A link within the page changes the selection. Places in the source and names of kernels become such links.

import { all, byId, element } from "../dom.js";
import { addressOf, readAddress } from "./address.js";
import { keyOf, program } from "./program.js";
import { select, selection, settle } from "./selection.js";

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

function makeLinks(root) {
  for (const place of all("span.place", root)) {
    const line = keyOf(place.dataset.file, place.dataset.line);
    if (line) place.replaceWith(Object.assign(linkTo({ line }, ...place.childNodes), { className: "place", title: place.title }));
  }
  for (const name of all(":is(p, td, li) code:not(a *, summary *, #workspace *, #glossary *, .card *, .verdict *)", root)) {
    const kernel = kernelsByName.get(name.textContent);
    if (kernel !== undefined) name.replaceWith(linkTo({ kernel }, name.cloneNode(true)));
  }
}

const inPageLink = ({ target }) => target.closest?.('a[href^="#"]');

// Its address names only what it changes. That is kept, since the address is made whole before it can be copied.
function changesOf(link) {
  link.dataset.changes ??= link.getAttribute("href");
  return readAddress(link.dataset.changes);
}

for (const type of ["pointerdown", "focusin"]) {
  document.addEventListener(type, (event) => {
    const link = inPageLink(event);
    if (link) link.href = addressOf(settle(changesOf(link)));
  });
}

document.addEventListener("click", (event) => {
  const link = inPageLink(event);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  select(changesOf(link));
  // The focus follows, so that the keys go on from where the link led.
  const arrival = byId(selection.section) ?? document.querySelector("#source .scroll");
  if (arrival.tabIndex < 0) arrival.tabIndex = -1;
  arrival.focus({ preventScroll: true });
});

// A box of a picture leads to its line too.
document.addEventListener("click", ({ target }) => {
  const box = target.closest?.(".drawing [data-line]");
  const line = box && keyOf(box.dataset.file, box.dataset.line);
  if (line) select({ line });
});

makeLinks(document);
document.addEventListener("parsed", ({ target }) => makeLinks(target));
