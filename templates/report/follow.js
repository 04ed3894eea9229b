// An element with the class `follows` is visible only while the selection matches its attributes `data-arch`,
// `data-pass`, `data-symbol`, `data-launch` and `data-reach`. Its deferred content is parsed when it is first shown.

import { all, parseDeferred } from "../dom.js";
import { program, reaches } from "./program.js";
import { onSelect, selection } from "./selection.js";

// How the selected launch reaches the selected kernel: through its stub, directly ("entry"), or not at all.
function reachOf({ launch, kernel }) {
  if (!program.kernels[kernel]?.isKernel) return launch === null ? "nothing" : "elsewhere";
  if (launch === null) return "unlaunched";
  if (!reaches(launch, kernel)) return "elsewhere";
  return program.launches[launch].hasStub ? "stub" : "entry";
}

function follow(root) {
  const wanted = {
    pass: program.archs.find(({ name }) => name === selection.arch)?.pass,
    symbol: program.kernels[selection.kernel]?.symbol,
    launch: String(selection.launch),
    reach: reachOf(selection),
  };
  // A long page has thousands of these. Only the visible ones and those of the new selection can change.
  const ofSelection = `[data-symbol~="${CSS.escape(wanted.symbol)}"], [data-launch~="${wanted.launch}"]`;
  const mayChange = `.follows:is(:not([hidden]), :not([data-symbol], [data-launch]), ${ofSelection})`;
  // A fatbin image for an architecture that has no button is always shown.
  const otherArchs = program.archs.map(({ name }) => name).filter((name) => name !== selection.arch);
  for (const node of all(mayChange, root)) {
    const own = node.dataset;
    const mismatches = ([name, value]) => name in own && !own[name].split(" ").includes(value);
    node.hidden = otherArchs.includes(own.arch) || Object.entries(wanted).some(mismatches);
    if (!node.hidden && !node.matches("details:not([open])")) parseDeferred(node);
  }
}

onSelect(["arch", "kernel", "launch"], () => {
  follow(document);
  for (const note of all(".nothing")) {
    const has = (selector) => Boolean(note.parentElement.querySelector(selector));
    note.hidden = !has("[data-symbol]") || has("[data-symbol]:not([hidden], [hidden] *)");
  }
});

document.addEventListener("toggle", ({ target }) => target.open && !target.hidden && parseDeferred(target), true);
document.addEventListener("parsed", ({ target }) => follow(target));
