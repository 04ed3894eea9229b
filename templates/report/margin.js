// The source pane's margins, which show each line's share of the kernel's instructions and its marks.
// The details of the selected line's marks are shown under the source.

import { all, byId, element, parseDeferred } from "../dom.js";
import { kernelFor, program } from "./program.js";
import { onSelect, selection } from "./selection.js";

const marksByLine = Map.groupBy(program.marks, ({ key }) => key);
const maxWeights = new Map();

// An empty list of architectures or kernels means that the mark applies to all of them.
export function marksOf(key, kernel) {
  const isFor = (list, item) => !list.length || list.includes(item);
  return (marksByLine.get(key) ?? []).filter(({ archs, kernels }) => isFor(archs, selection.arch) && isFor(kernels, kernel));
}

function shareOf(key, kernel) {
  const weights = program.kernels[kernel]?.weights[selection.arch];
  if (!weights?.[key]) return 0;
  if (!maxWeights.has(weights)) maxWeights.set(weights, Math.max(...Object.values(weights)));
  return weights[key] / maxWeights.get(weights);
}

export const chipOf = ({ text, title, tone }) => Object.assign(element("span", `chip ${tone}`, text), { title: title.replaceAll("`", "") });
const withCode = (sentence) => sentence.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));

const drawnFor = new WeakMap();

// Unchanged lines are skipped, because each modified line needs a new layout.
function drawMargins(root) {
  for (const line of all(".line", root)) {
    const key = Number(line.id.slice(1));
    const kernel = kernelFor(key, selection.kernel);
    line.classList.toggle("other-kernel", kernel !== selection.kernel);
    const state = `${selection.arch} ${kernel}`;
    if (drawnFor.get(line) === state) continue;
    drawnFor.set(line, state);
    const [share, marks] = [shareOf(key, kernel), marksOf(key, kernel)];
    line.classList.toggle("has-code", share > 0);
    if (share) line.style.setProperty("--share", share);
    if (marksByLine.has(key)) {
      line.querySelector(".chips")?.remove();
      line.querySelector("code").prepend(element("span", "chips", ...marks.map(chipOf)));
    }
  }
}

function detailOf(mark) {
  const detail = element("div", "", element("p", mark.tone === "muted" ? "" : mark.tone, ...withCode(mark.title)));
  detail.append(element("noscript", "", ...mark.details.map((number) => byId(`detail-${number}`).textContent)));
  return detail;
}

onSelect(["arch", "kernel"], () => drawMargins(byId("source")));
byId("source").addEventListener("parsed", ({ target }) => drawMargins(target));

onSelect(["arch", "kernel", "line"], ({ kernel, line }) => {
  const details = marksOf(line, kernel).map(detailOf);
  byId("details").replaceChildren(...details);
  byId("details").hidden = !details.length;
  details.forEach(parseDeferred);
});
