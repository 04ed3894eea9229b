// Turns standard CUDA terms in the page's sentences into buttons that show their definition from the glossary.

import { all, byId, element } from "../dom.js";

// A term is linked once in each of these. Nothing is linked in code, or where a click already does something else.
const SCOPES = "p, li, table, figcaption, #figures, .pane-title";
const EXCLUDED = "a, button, code, pre, svg, summary, select, noscript, .chip, .line, .where, #glossary, #kernels, #headline";

// Longer names come first, so that "bank conflict" is matched before "bank".
const nameLength = (entry) => entry.firstChild.textContent.length;
const conceptEntries = all("#concepts > div").sort((a, b) => nameLength(b) - nameLength(a));
const CONCEPTS = new RegExp(`\\b(?:${conceptEntries.map(({ dataset }) => `(${dataset.pattern})`).join("|")})\\b`, "gi");
const definitionBox = byId("definition");
let shownAtScroll = 0;

function linkText(text, linked) {
  const parts = [];
  let done = 0;
  for (const match of text.data.matchAll(CONCEPTS)) {
    const concept = match.slice(1).findIndex(Boolean);
    if (linked.has(concept)) continue;
    linked.add(concept);
    const button = Object.assign(element("button", "concept", match[0]), { type: "button", value: concept });
    parts.push(text.data.slice(done, match.index), button);
    done = match.index + match[0].length;
  }
  if (parts.length) text.replaceWith(...parts, text.data.slice(done));
}

// `linked` has the terms that the enclosing scope has linked already, and is null outside any scope.
export function linkConcepts(root, linked = null) {
  if (root.matches(EXCLUDED)) return;
  const inScope = root.matches(SCOPES) ? new Set() : linked;
  for (const child of [...root.childNodes]) {
    if (child instanceof Element) linkConcepts(child, inScope);
    else if (inScope) linkText(child, inScope);
  }
}

// Under the term if there is room, and otherwise above it.
function showConcept(button) {
  definitionBox.replaceChildren(element("dl", "", ...conceptEntries[button.value].cloneNode(true).children));
  definitionBox.showPopover();
  shownAtScroll = scrollY;
  const term = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = definitionBox;
  const left = Math.max(10, Math.min(term.left, document.documentElement.clientWidth - width - 10));
  const top = term.bottom + height + 8 < innerHeight ? term.bottom + 4 : Math.max(0, term.top - height - 4);
  Object.assign(definitionBox.style, { left: `${left}px`, top: `${top}px` });
  definitionBox.focus({ preventScroll: true });
}

document.addEventListener("click", ({ target }) => target.matches(".concept") && showConcept(target));
// A scroll event can arrive after the click that followed the scroll.
window.addEventListener("scroll", () => scrollY !== shownAtScroll && definitionBox.hidePopover());
document.addEventListener("parsed", ({ target }) => linkConcepts(target));
linkConcepts(document.querySelector("main"));
