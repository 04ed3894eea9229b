// The listener is on the document, so that it also serves cards that a site loads later.
document.addEventListener("click", (event) => {
  const card = event.target.closest(".card.listing[data-file]");
  if (!card) return;
  const button = event.target.closest(".copy");
  const row = event.target.closest(".line, .row[data-from]");
  if (button) copyListing(card, button);
  else if (row && card.classList.contains("compiled")) highlightRow(card, row);
});

// Clicking a source line highlights its instructions, and the other way round.
function highlightRow(card, row) {
  const placesOf = (node) => (node.dataset.line ? [`${card.dataset.file}:${node.dataset.line}`] : node.dataset.from.split("|"));
  const place = row.classList.contains("lit") ? null : placesOf(row)[0];
  for (const node of card.querySelectorAll(".line, .row[data-from]:not([data-from=''])")) {
    node.classList.toggle("lit", placesOf(node).includes(place));
  }
}

async function copyListing(card, button) {
  const lines = [...card.querySelectorAll(".line > code")].map((code) => code.textContent);
  try {
    await navigator.clipboard.writeText(`${lines.join("\n")}\n`);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(card.querySelector(".source"));
    button.textContent = "Selected: press Ctrl+C";
  }
  button.addEventListener("blur", () => button.replaceChildren("Copy"), { once: true });
}
