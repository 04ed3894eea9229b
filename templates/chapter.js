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

// One fold of a listing is open at a time, as with tabs.
document.querySelectorAll(".folds").forEach((folds, index) => {
  for (const fold of folds.children) fold.name = `folds-${index}`;
});
