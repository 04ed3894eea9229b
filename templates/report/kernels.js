// The kernel table, the bar that shows the selected kernel, and the architecture buttons.

import { all, byId, element } from "../dom.js";
import { tableControls } from "../tables.js";
import { linkConcepts } from "./concepts.js";
import { program } from "./program.js";
import { onSelect, select } from "./selection.js";

const kernelMenu = byId("kernel");
const kernelSection = byId("kernels");
const kernelTables = all("#kernels table"); // one per architecture
const archButtons = all("#archs button");

// Copies a row's cells, each with the header of its column.
function figuresOf(row) {
  const headers = all("th", row.closest("table").tHead);
  const cells = [...row.cells].slice(1).filter((cell) => cell.textContent);
  return cells.map((cell) => {
    const name = element("span", "muted", headers[cell.cellIndex].textContent);
    return element("span", cell.className, name, " ", ...cell.cloneNode(true).childNodes);
  });
}

let currentRow = null;

onSelect(["arch", "kernel"], ({ arch, kernel }) => {
  for (const button of archButtons) button.ariaPressed = button.value === arch;
  if (!kernelMenu) return;
  kernelMenu.value = kernel;
  currentRow?.removeAttribute("aria-current");
  currentRow = kernelSection?.querySelector(`[data-arch="${arch}"] [data-kernel="${kernel}"]`);
  if (currentRow) currentRow.ariaCurrent = true;
  byId("figures").replaceChildren(...(currentRow ? figuresOf(currentRow) : []));
  linkConcepts(byId("figures"));
  const { name, title } = program.kernels[kernel];
  byId("full-name").hidden = name === title;
  byId("full-name").querySelector("pre").textContent = title;
});

// The search and the order apply to every architecture's table. `sort` is a column's header, with `-` for descending.
onSelect(["search"], ({ search }) => {
  for (const table of kernelTables) tableControls.get(table).search(search ?? "");
});
onSelect(["sort"], ({ sort }, before) => {
  if (!sort && !before.sort) return;
  for (const table of kernelTables) {
    const column = all("th", table.tHead).findIndex((header) => header.textContent === sort?.replace(/^-/, ""));
    tableControls.get(table).sortBy(column, sort?.startsWith("-"));
  }
});

// The section at the middle of the window. At the top of the page, that is the kernel table if there is one.
export function sectionInView() {
  const sections = all("main section:not([hidden], #findings)");
  const height = scrollY ? innerHeight / 2 : 0;
  return sections.find((section) => section.getBoundingClientRect().bottom > height) ?? sections.at(-1);
}

// The URL records the section in view, so that it opens on the same view.
export function selectArch(arch, options) {
  const section = sectionInView();
  select({ arch, section: section.id === "workspace" ? null : section.id }, { ...options, anchor: section });
}

kernelMenu?.addEventListener("change", () => select({ kernel: Number(kernelMenu.value) }));
for (const button of archButtons) button.addEventListener("click", () => selectArch(button.value));

kernelSection?.addEventListener("input", ({ target }) => {
  select({ search: target.value || null, section: "kernels" }, { anchor: kernelSection, replaces: true });
});

kernelSection?.addEventListener("click", ({ target }) => {
  const header = target.closest("th[aria-sort]");
  if (header) {
    const sort = `${header.ariaSort === "descending" ? "-" : ""}${header.textContent}`;
    select({ sort, section: "kernels" }, { anchor: kernelSection, replaces: true });
  } else if (!target.closest("a")) {
    target.closest("[data-kernel]")?.querySelector("a").click();
  }
});
