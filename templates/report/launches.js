// The choice of launch, and an argument's way through the launch's cards.

import { all, byId } from "../dom.js";
import { program, reaches } from "./program.js";
import { onSelect, select } from "./selection.js";

const launchChooser = byId("choice");

// An option's value is `launch:kernel`, either of which may be missing.
function chooseLaunch(option, how) {
  const [launch, kernel] = option.value.split(":").map((text) => (text ? Number(text) : null));
  const place = launch === null ? {} : { launch, line: program.launches[launch].at };
  select({ ...place, ...(kernel === null ? {} : { kernel }) }, how);
}

export function nextLaunch(how) {
  if (launchChooser) chooseLaunch(launchChooser.options[(launchChooser.selectedIndex + 1) % launchChooser.length], how);
}

onSelect(["arch", "kernel", "launch", "argument"], ({ launch, kernel, argument }) => {
  if (!launchChooser) return;
  const shown = launch === null || reaches(launch, kernel) ? kernel : program.launches[launch].kernels[0];
  launchChooser.value = `${launch ?? ""}:${shown ?? ""}`;
  for (const node of all("#launch .lit")) node.classList.remove("lit");
  for (const node of all(`.card:not([hidden]) [data-param="${argument}"]`)) node.classList.add("lit");
});

launchChooser?.addEventListener("change", () => chooseLaunch(launchChooser.selectedOptions[0], { inPlace: true }));

byId("launch")?.addEventListener("click", ({ target }) => {
  const param = target.closest("[data-param]");
  if (param) select({ argument: Number(param.dataset.param) }, { inPlace: true });
});
