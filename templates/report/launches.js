// The launch menu, and the highlighting of an argument in the launch's cards.

import { all, byId } from "../dom.js";
import { program, reaches } from "./program.js";
import { onSelect, select } from "./selection.js";

const launchMenu = byId("choice");

// An option's value is `launch:kernel`, either of which may be missing.
function chooseLaunch(option, options) {
  const [launch, kernel] = option.value.split(":").map((text) => (text ? Number(text) : null));
  const place = launch === null ? {} : { launch, line: program.launches[launch].at };
  select({ ...place, ...(kernel === null ? {} : { kernel }) }, options);
}

export function nextLaunch(options) {
  if (launchMenu) chooseLaunch(launchMenu.options[(launchMenu.selectedIndex + 1) % launchMenu.length], options);
}

onSelect(["arch", "kernel", "launch", "argument"], ({ launch, kernel, argument }) => {
  if (!launchMenu) return;
  const shown = launch === null || reaches(launch, kernel) ? kernel : program.launches[launch].kernels[0];
  launchMenu.value = `${launch ?? ""}:${shown ?? ""}`;
  for (const node of all("#launch .lit")) node.classList.remove("lit");
  for (const node of all(`.card:not([hidden]) [data-param="${argument}"]`)) node.classList.add("lit");
});

launchMenu?.addEventListener("change", () => chooseLaunch(launchMenu.selectedOptions[0], { anchor: launchMenu }));

byId("launch")?.addEventListener("click", ({ target }) => {
  const param = target.closest("[data-param]");
  if (param && !target.matches(".concept")) select({ argument: Number(param.dataset.param) }, { anchor: byId("launch") });
});
