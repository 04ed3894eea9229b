// A comparison: stepping through its changes, and unfolding what was set aside.
(() => {
  const root = document.getElementById("comparison");
  if (!root) return;
  const changes = [...root.querySelectorAll('details[open] tr.changed[tabindex="-1"]')];
  const counter = root.querySelector("#change-count");
  const spelling = root.querySelector("#show-spelling");
  let current = -1;

  function step(by) {
    if (!changes.length) return;
    current = (Math.max(current, by < 0 ? 0 : -1) + by + changes.length) % changes.length;
    const row = changes[current];
    row.closest("details").open = true;
    row.focus({ preventScroll: true });
    row.scrollIntoView({ block: "center" });
    counter.textContent = `change ${current + 1} of ${changes.length}`;
  }

  function unfold(button, open) {
    button.setAttribute("aria-expanded", open);
    button.closest("tbody").nextElementSibling.hidden = !open;
  }

  function toggleSpelling() {
    const shown = root.classList.toggle("shows-spelling");
    spelling.setAttribute("aria-pressed", shown);
    for (const rows of root.querySelectorAll(".fold + .has-spelling")) {
      unfold(rows.previousElementSibling.querySelector("button"), shown);
      const card = rows.closest("details");
      if (card.querySelector(".judged.same")) card.open = shown;
    }
  }

  const actions = { n: () => step(1), p: () => step(-1), s: toggleSpelling };
  root.querySelector("#next-change").addEventListener("click", actions.n);
  root.querySelector("#previous-change").addEventListener("click", actions.p);
  spelling.addEventListener("click", actions.s);
  root.addEventListener("click", (event) => {
    const button = event.target.closest(".fold button");
    if (button) unfold(button, button.getAttribute("aria-expanded") !== "true");
  });
  // A report has its own use for these keys, so there they count only while the focus is in the comparison.
  (root.parentElement.matches("main") ? document : root).addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
    if (!Object.hasOwn(actions, event.key)) return;
    event.stopPropagation();
    actions[event.key]();
  });

  counter.textContent = `${changes.length || "no"} change${changes.length === 1 ? "" : "s"}`;
  root.querySelector(".tools").hidden = !root.querySelector(".aligned");
})();
