// A comparison: going to a kernel, stepping through the changes, and unfolding what differs only in names or order.
(() => {
  const root = document.getElementById("comparison");
  if (!root) return;
  const isWholePage = root.parentElement.matches("main");
  const changes = [...root.querySelectorAll('tr.changed[tabindex="-1"]')];
  const counter = root.querySelector("#change-count");
  const spelling = root.querySelector("#show-spelling");
  let current = null; // the change that was last stepped to

  // A closed card's rows have no place of their own.
  const topOf = (row) => (row.closest("details:not([open])") ?? row).getBoundingClientRect().top;

  function step(by) {
    if (!changes.length) return;
    const isInView = current && topOf(current) >= 0 && topOf(current) < innerHeight;
    const below = changes.findIndex((row) => topOf(row) >= -1);
    const next = below < 0 ? changes.length : below;
    const index = isInView ? changes.indexOf(current) + by : by > 0 ? next : next - 1;
    current = changes.at(index % changes.length);
    current.closest("details").open = true;
    current.focus({ preventScroll: true });
    current.scrollIntoView({ block: "center" });
    counter.textContent = `change ${changes.indexOf(current) + 1} of ${changes.length}`;
  }

  function goTo(fragment) {
    const target = document.getElementById(fragment.slice(1));
    if (!root.contains(target)) return;
    current = null;
    target.open = true;
    target.querySelector("summary")?.focus({ preventScroll: true });
    target.scrollIntoView();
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
      if (card.querySelector(".judged.is-same")) card.open = shown;
    }
  }

  const actions = { n: () => step(1), p: () => step(-1), s: toggleSpelling };
  root.querySelector("#next-change").addEventListener("click", actions.n);
  root.querySelector("#previous-change").addEventListener("click", actions.p);
  spelling.addEventListener("click", actions.s);
  root.addEventListener("click", (event) => {
    const button = event.target.closest(".fold button");
    if (button) unfold(button, button.getAttribute("aria-expanded") !== "true");
    const link = event.target.closest('a[href^="#change-"], a[href^="#step-"]');
    if (!link) return;
    event.preventDefault();
    if (isWholePage) history.pushState(null, "", link.hash); // a report keeps its selection in the address
    goTo(link.hash);
  });
  // A report has its own use for these keys, so there they count only while the focus is in the comparison.
  (isWholePage ? document : root).addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
    if (!Object.hasOwn(actions, event.key)) return;
    event.stopPropagation();
    actions[event.key]();
  });

  counter.textContent = `${changes.length || "no"} change${changes.length === 1 ? "" : "s"}`;
  root.querySelector(".tools").hidden = !root.querySelector(".aligned");
  if (isWholePage) goTo(location.hash);
})();
