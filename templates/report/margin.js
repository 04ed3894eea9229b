// The margins of the source: a line's share of its kernel's instructions, and its marks.
// What the marks of the selected line have to show is drawn under the panes.

import { all, byId, element, parseDeferred } from "../dom.js";
import { kernelFor, program } from "./program.js";
import { onSelect, selection } from "./selection.js";

const marksByLine = Map.groupBy(program.marks, ({ key }) => key);
const busiest = new Map();

// A mark with no architectures, or no kernels, is for all.
export function marksOf(key, kernel) {
  const isFor = (list, item) => !list.length || list.includes(item);
  return (marksByLine.get(key) ?? []).filter(({ archs, kernels }) => isFor(archs, selection.arch) && isFor(kernels, kernel));
}

function shareOf(key, kernel) {
  const weights = program.kernels[kernel]?.weights[selection.arch];
  if (!weights?.[key]) return 0;
  if (!busiest.has(weights)) busiest.set(weights, Math.max(...Object.values(weights)));
  return weights[key] / busiest.get(weights);
}

export const chipOf = ({ text, title, tone }) => Object.assign(element("span", `chip ${tone}`, text), { title });

const drawnFor = new WeakMap();

// A line is touched only if it changes, since each that is costs a layout.
function drawMargins(root) {
  for (const line of all(".line", root)) {
    const key = Number(line.id.slice(1));
    const kernel = kernelFor(key, selection.kernel);
    line.classList.toggle("of-another", kernel !== selection.kernel);
    const subject = `${selection.arch} ${kernel}`;
    if (drawnFor.get(line) === subject) continue;
    drawnFor.set(line, subject);
    const [share, marks] = [shareOf(key, kernel), marksOf(key, kernel)];
    line.classList.toggle("weighed", share > 0);
    if (share) line.style.setProperty("--share", share);
    if (marksByLine.has(key)) {
      line.querySelector(".chips")?.remove();
      line.firstChild.append(element("span", "chips", ...marks.map(chipOf)));
    }
  }
}

function detailOf(mark) {
  const detail = element("div", "", element("p", "", chipOf(mark), " ", mark.title));
  detail.append(element("noscript", "", ...mark.details.map((number) => byId(`detail-${number}`).textContent)));
  return detail;
}

onSelect(["arch", "kernel"], () => drawMargins(byId("source")));
byId("source").addEventListener("parsed", ({ target }) => drawMargins(target));

onSelect(["arch", "kernel", "line"], ({ kernel, line }) => {
  byId("details").replaceChildren(...marksOf(line, kernel).map(detailOf));
  [...byId("details").children].forEach(parseDeferred);
});
