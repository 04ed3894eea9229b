// The status bar under the panes, which says what the selected line or argument compiled to.

import { byId, element } from "../dom.js";
import { isLit, shownListings } from "./code.js";
import { linkTo } from "./links.js";
import { chipOf, marksOf } from "./margin.js";
import { fileOf, launchesOn, lineNumber, placeText, program } from "./program.js";
import { onSelect } from "./selection.js";
import { lineAt } from "./source.js";

const MAX_HOST_TEXT = 240;
const bold = (text) => element("b", "", text);

// As in `8 PTX → 11 SASS instructions`.
function litInstructions() {
  const counts = shownListings().map(({ rows, language }) => [rows.filter(isLit).length, language]);
  const text = counts.filter(([count]) => count).map((pair) => pair.join(" ")).join(" → ");
  return text && `${text} instruction${/^1 \w+$/.test(text) ? "" : "s"}`;
}

// nvcc rewrites a multi-line launch onto one line, so each of its lines shows that text.
function hostText({ line, launch }) {
  const rewritten = launchesOn(line).includes(launch) && program.launches[launch].rewritten;
  const text = (rewritten || lineAt(line).querySelector(".as-host")?.textContent)?.trim();
  if (!text) return lineAt(line).matches(".device") ? "nothing, because this is device code." : "nothing from this line.";
  return element("code", "", text.length > MAX_HOST_TEXT ? `${text.slice(0, MAX_HOST_TEXT)}…` : text);
}

function describeSelection(selection) {
  const { line, argument, kernel } = selection;
  const instructions = litInstructions();
  if (line) {
    const inKernel = program.kernels.length > 1 ? [" in ", element("code", "", program.kernels[kernel].name)] : [];
    return [
      element("span", "marks", ...marksOf(line, kernel).flatMap((mark) => [linkTo({ section: "details" }, chipOf(mark)), " "])),
      bold(fileOf(line) === program.files[0] ? `Line ${lineNumber(line)}` : placeText(line)), " · ",
      bold("Device: "), ...(instructions ? [instructions, ...inKernel, ". "] : ["no instructions. "]),
      ...(lineAt(line).closest(".cut") ? [] : [bold("Host compiler gets: "), hostText(selection)]),
    ];
  }
  if (argument !== null) {
    const name = document.querySelector(".arrival:not([hidden]) .lit button")?.textContent ?? "This argument";
    return [bold(name), instructions ? ` is read by ${instructions}.` : " is not read by any instruction."];
  }
  return ["Select a line to see its instructions, an instruction to see what it does, or a register to see where it is used."];
}

onSelect(["arch", "kernel", "launch", "line", "argument"], (selection) => {
  byId("selection").classList.toggle("lit", selection.line !== null || selection.argument !== null);
  byId("selection").replaceChildren(...describeSelection(selection));
});
