// The data from render/html/program.py, and queries on it. Kernels and launches are identified by index.
// A line is identified by its key, a number that is unique across all files.

import { byId } from "../dom.js";

export const program = JSON.parse(byId("program").textContent);

export const fileOf = (key) => program.files.findLast((file) => file.start < key);
export const lineNumber = (key) => key - fileOf(key).start;
export const fileName = (key) => fileOf(key).name.split("/").at(-1);
export const placeText = (key) => `${fileName(key)}:${lineNumber(key)}`;

const inRange = ([first, last], key) => first <= key && key <= last;
const indexesWhere = (items, test) => items.flatMap((item, index) => (test(item) ? [index] : []));

export const isShown = (key) => Boolean(fileOf(key)?.spans.some((span) => inRange(span, key)));

export function keyOf(fileName, line) {
  const file = fileName ? program.files.find(({ name }) => name === fileName) : program.files[0];
  const key = file?.start + Number(line);
  return Number.isInteger(key) && fileOf(key) === file && isShown(key) ? key : null;
}

// The next (step 1) or previous (step -1) line that the page shows.
export function neighbourOf(key, step) {
  const spans = program.files.flatMap((file) => file.spans);
  if (step > 0) return Math.max(key + 1, spans.find(([, last]) => last > key)?.[0]) || null;
  return Math.min(key - 1, spans.findLast(([first]) => first < key)?.[1]) || null;
}

function indexByLine(keysOfEach) {
  const index = new Map();
  keysOfEach.forEach((keys, item) => {
    for (const key of new Set(keys)) {
      if (!index.has(key)) index.set(key, []);
      index.get(key).push(item);
    }
  });
  return (key) => index.get(key) ?? [];
}

const keysIn = ([first, last] = [1, 0]) => Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
const keysWithCode = ({ weights }) => Object.values(weights).flatMap((lines) => Object.keys(lines).map(Number));

// The kernels that have instructions from a line, or whose definition contains it.
export const kernelsWith = indexByLine(program.kernels.map((kernel) => [...keysWithCode(kernel), ...keysIn(kernel.lines)]));
export const launchesOn = indexByLine(program.launches.map((launch) => keysIn(launch.lines)));

export const reaches = (launch, kernel) => Boolean(program.launches[launch]?.kernels.includes(kernel));

// Host launches come first.
export function launchesOf(kernel) {
  const found = indexesWhere(program.launches, ({ kernels }) => kernels.includes(kernel));
  return found.sort((a, b) => program.launches[b].hasStub - program.launches[a].hasStub);
}

const preferring = (wanted, candidates) => (candidates.includes(wanted) ? wanted : candidates[0]);

// The kernel to show for a line. The selected kernel is kept if the line belongs to it.
export function kernelFor(key, selected, launches = launchesOn(key)) {
  const launched = launches.flatMap((launch) => program.launches[launch].kernels);
  const owners = kernelsWith(key);
  const both = owners.filter((kernel) => launched.includes(kernel));
  return preferring(selected, both) ?? preferring(selected, owners) ?? preferring(selected, launched) ?? selected;
}

// The launch to show for a line and a kernel. The selected launch is kept if it matches.
export function launchFor(key, kernel, selected) {
  const here = launchesOn(key);
  const own = here.filter((launch) => reaches(launch, kernel));
  return preferring(selected, own) ?? preferring(selected, here) ?? preferring(selected, launchesOf(kernel)) ?? null;
}
