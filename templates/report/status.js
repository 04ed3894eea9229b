// The bar under the panes: what became of the selected line or argument.

import { byId, element } from "../dom.js";
import { isLit, shownListings } from "./code.js";
import { linkTo } from "./links.js";
import { chipOf, marksOf } from "./margin.js";
import { fileOf, launchesOn, lineNumber, placeText, program } from "./program.js";
import { onSelect } from "./selection.js";
import { lineAt } from "./source.js";

const LONGEST_HOST_TEXT = 240;
const bold = (text) => element("b", "", text);

// As in `8 PTX → 11 SASS instructions`.
function litInstructions() {
  const counts = shownListings().map(({ rows, language }) => [rows.filter(isLit).length, language]);
  const text = counts.filter(([count]) => count).map((pair) => pair.join(" ")).join(" → ");
  return text && `${text} instruction${/^1 \w+$/.test(text) ? "" : "s"}`;
}

// The host compiler gets a launch of several lines on one of them.
function hostText({ line, launch }) {
  const rewritten = launchesOn(line).includes(launch) && program.launches[launch].rewritten;
  const text = (rewritten || lineAt(line).querySelector(".as-host")?.textContent)?.trim();
  if (!text) return lineAt(line).matches(".device") ? "nothing; device code is hidden from it." : "no text for this line.";
  return element("code", "", text.length > LONGEST_HOST_TEXT ? `${text.slice(0, LONGEST_HOST_TEXT)}…` : text);
}

function describeSelection(selection) {
  const { line, argument, kernel } = selection;
  const instructions = litInstructions();
  if (line) {
    const inKernel = program.kernels.length > 1 ? [" in ", element("code", "", program.kernels[kernel].name)] : [];
    return [
      element("span", "marks", ...marksOf(line, kernel).flatMap((mark) => [linkTo({ section: "details" }, chipOf(mark)), " "])),
      bold(fileOf(line) === program.files[0] ? `Line ${lineNumber(line)}` : placeText(line)), " · ",
      bold("Device: "), ...(instructions ? [instructions, ...inKernel, ". "] : ["no instruction is attributed to it. "]),
      ...(lineAt(line).closest(".cut") ? [] : [bold("Host compiler gets: "), hostText(selection)]),
    ];
  }
  if (argument !== null) {
    const name = document.querySelector(".arrival:not([hidden]) .lit button")?.textContent ?? "This argument";
    return [bold(name), instructions ? ` is read by ${instructions}.` : " is named by no instruction."];
  }
  return ["Select a line or an instruction to see what belongs to it. Pick a register or an argument to follow it."];
}

onSelect(["arch", "kernel", "launch", "line", "argument"], (selection) => {
  byId("selection").classList.toggle("lit", selection.line !== null || selection.argument !== null);
  byId("selection").replaceChildren(...describeSelection(selection));
});
