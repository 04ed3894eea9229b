// Choosing a source line lights its instructions, and the other way round.
for (const card of document.querySelectorAll(".listing.compiled")) {
  const placesOf = (node) => (node.dataset.line ? [`${card.dataset.file}:${node.dataset.line}`] : node.dataset.from.split("|"));
  const linked = [...card.querySelectorAll(".line, .row[data-from]:not([data-from=''])")];
  card.addEventListener("click", (event) => {
    const chosen = event.target.closest(".line, .row[data-from]");
    if (!chosen) return;
    const place = chosen.classList.contains("lit") ? null : placesOf(chosen)[0];
    for (const node of linked) node.classList.toggle("lit", placesOf(node).includes(place));
  });
}

// One fold of a row is open at a time.
document.querySelectorAll(".folds, .tabs").forEach((folds, index) => {
  for (const fold of folds.children) fold.name = `folds-${index}`;
});

for (const button of document.querySelectorAll(".copy")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const lines = [...button.closest(".card").querySelectorAll(".line > code")].map((code) => code.textContent);
    try {
      await navigator.clipboard.writeText(`${lines.join("\n")}\n`);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(button.closest(".card").querySelector(".source"));
      button.textContent = "Selected: press Ctrl+C";
    }
  });
  button.addEventListener("blur", () => {
    button.textContent = "Copy";
  });
}

// The contents are open where they have a column of their own.
document.querySelector("#contents details")?.toggleAttribute("open", matchMedia("(min-width: 1151px)").matches);
