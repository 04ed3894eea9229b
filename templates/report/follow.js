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

// A long page has thousands of these elements. They are indexed, so that a selection visits only those that can change.
const followersByKey = new Map();
const visibleFollowers = new Set();

function keyOfFollower({ dataset }) {
  if ("symbol" in dataset) return `symbol ${dataset.symbol}`;
  return "launch" in dataset ? `launch ${dataset.launch}` : "any";
}

function register(root) {
  const nodes = all(".follows", root);
  for (const node of nodes) {
    const key = keyOfFollower(node);
    if (!followersByKey.has(key)) followersByKey.set(key, []);
    followersByKey.get(key).push(node);
    visibleFollowers.add(node);
  }
  return nodes;
}

function follow(nodes) {
  const wanted = Object.entries({
    pass: program.archs.find(({ name }) => name === selection.arch)?.pass,
    symbol: program.kernels[selection.kernel]?.symbol,
    launch: String(selection.launch),
    reach: reachOf(selection),
  });
  // A fatbin image for an architecture that has no button is always shown.
  const otherArchs = program.archs.map(({ name }) => name).filter((name) => name !== selection.arch);
  for (const node of nodes) {
    const own = node.dataset;
    const mismatches = ([name, value]) => name in own && !own[name].split(" ").includes(value);
    node.hidden = otherArchs.includes(own.arch) || wanted.some(mismatches);
    if (node.hidden) {
      visibleFollowers.delete(node);
    } else {
      visibleFollowers.add(node);
      if (!node.matches("details:not([open])")) parseDeferred(node);
    }
  }
}

register(document);
const emptyNotes = all(".nothing").filter((note) => note.parentElement.querySelector("[data-symbol]"));

onSelect(["arch", "kernel", "launch"], ({ kernel, launch }) => {
  const keys = ["any", `symbol ${program.kernels[kernel]?.symbol}`, `launch ${launch}`];
  follow(new Set([...visibleFollowers, ...keys.flatMap((key) => followersByKey.get(key) ?? [])]));
  const shown = [...visibleFollowers].filter((node) => "symbol" in node.dataset && !node.closest("[hidden]"));
  for (const note of emptyNotes) note.hidden = shown.some((node) => note.parentElement.contains(node));
});

document.addEventListener("toggle", ({ target }) => target.open && !target.hidden && parseDeferred(target), true);
document.addEventListener("parsed", ({ target }) => follow(register(target)));
