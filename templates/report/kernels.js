// The table of kernels, the bar that names the selected one, and the choice of architecture.

import { all, byId, element } from "../dom.js";
import { program } from "./program.js";
import { onSelect, select } from "./selection.js";

const kernelChooser = byId("kernel");
const archButtons = all("#archs button");

// Its cells in the table, each under the name of its column.
function figuresOf(row) {
  const headers = all("thead th", row.closest("table"));
  const cells = [...row.cells].slice(1).filter((cell) => cell.textContent);
  return cells.map((cell) => {
    const name = element("span", "muted", headers[cell.cellIndex].textContent);
    return element("span", cell.className, name, " ", ...cell.cloneNode(true).childNodes);
  });
}

onSelect(["arch", "kernel"], ({ arch, kernel }) => {
  for (const button of archButtons) button.ariaPressed = button.value === arch;
  if (!kernelChooser) return;
  kernelChooser.value = kernel;
  for (const row of all("#kernels [aria-current]")) row.ariaCurrent = null;
  const row = document.querySelector(`#kernels [data-arch="${arch}"] [data-kernel="${kernel}"]`);
  if (row) row.ariaCurrent = true;
  byId("figures").replaceChildren(...(row ? figuresOf(row) : []));
  const { name, title } = program.kernels[kernel];
  byId("full-name").hidden = name === title;
  byId("full-name").querySelector("pre").textContent = title;
});

kernelChooser?.addEventListener("change", () => select({ kernel: Number(kernelChooser.value) }));
for (const button of archButtons) button.addEventListener("click", () => select({ arch: button.value }, { inPlace: true }));

byId("kernels")?.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-kernel]");
  if (row && !target.closest("a")) row.querySelector("a").click();
});
