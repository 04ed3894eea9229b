// A comparison: going to a kernel, stepping through the changes, and unfolding what differs only in names or order.
(() => {
  const root = document.getElementById("comparison");
  if (!root) return;
  const isWholePage = root.parentElement.matches("main");
  const tools = root.querySelector(".tools");
  const counter = root.querySelector("#change-count");
  const spelling = root.querySelector("#show-spelling");
  let current = null; // the change that was last stepped to

  // The SASS changes of an identical kernel count only while its card is open.
  const changes = () => [...root.querySelectorAll(':is(.has-change, [open]) tr.changed[tabindex="-1"]')];
  // The rows of a closed card have no position of their own.
  const topOf = (row) => (row.closest("details:not([open])") ?? row).getBoundingClientRect().top;
  const isInView = (row) => row && topOf(row) >= 0 && topOf(row) < innerHeight;

  // Continues from the focused card, else from the current change, else from the top of the window.
  function nextIndex(rows, by) {
    const card = document.activeElement.closest(".compared > summary")?.parentElement;
    const startsAtCard = card && isInView(card);
    if (!startsAtCard && isInView(current) && rows.includes(current)) return rows.indexOf(current) + by;
    const top = startsAtCard ? topOf(card) : 0;
    const below = rows.findIndex((row) => topOf(row) >= top - 1);
    const next = below < 0 ? rows.length : below;
    return by > 0 ? next : next - 1;
  }

  function step(by) {
    const rows = changes();
    if (!rows.length) return;
    current = rows.at(nextIndex(rows, by) % rows.length);
    reveal(current);
    counter.textContent = `change ${rows.indexOf(current) + 1} of ${rows.length}`;
  }

  function reveal(row) {
    row.closest("details").open = true;
    row.focus({ preventScroll: true });
    row.scrollIntoView({ block: "center" });
  }

  function goTo(id) {
    const target = document.getElementById(id);
    if (!root.contains(target)) return;
    current = null;
    if (target.matches("tr")) return reveal(target);
    target.open = true;
    target.scrollIntoView();
    target.querySelector("summary")?.focus({ preventScroll: true });
  }

  function unfold(button, open) {
    button.setAttribute("aria-expanded", open);
    button.closest("tbody").nextElementSibling.hidden = !open;
  }

  function toggleSpelling() {
    const anchor = isInView(current) ? current : [...root.querySelectorAll(".transition, .compared, tr.changed")].find(isInView);
    const top = anchor && topOf(anchor);
    const shown = root.classList.toggle("shows-spelling");
    spelling.setAttribute("aria-pressed", shown);
    for (const rows of root.querySelectorAll(".fold + .has-spelling")) {
      unfold(rows.previousElementSibling.querySelector("button"), shown);
      const card = rows.closest("details");
      if (card.querySelector(".judged.is-same")) card.open = shown;
    }
    if (anchor) scrollBy(0, topOf(anchor) - top);
  }

  const actions = { n: () => step(1), p: () => step(-1), s: toggleSpelling };
  root.querySelector("#next-change").addEventListener("click", actions.n);
  root.querySelector("#previous-change").addEventListener("click", actions.p);
  spelling.addEventListener("click", actions.s);
  root.addEventListener("click", (event) => {
    const button = event.target.closest(".fold button");
    if (button) unfold(button, button.getAttribute("aria-expanded") !== "true");
    // Closing a card by its sticky heading would otherwise leave the window far below it.
    const card = event.target.closest(".compared > summary")?.parentElement;
    if (card && topOf(card) < 0) card.scrollIntoView();
    const id = event.target.closest("a[data-goes-to]")?.dataset.goesTo;
    if (!id) return;
    event.preventDefault();
    event.stopPropagation(); // a report would take the link for a change of its selection
    if (isWholePage) history.pushState(null, "", `#${id}`);
    goTo(id);
  });

  // The browser does not know that the sticky heading and the tool bar cover part of the window.
  root.addEventListener("focusin", ({ target }) => {
    if (!target.matches(":focus-visible") || target.matches("tr") || tools.contains(target)) return;
    const heading = target.closest(".compared")?.querySelector("summary");
    const { top, bottom } = target.getBoundingClientRect();
    const isUnderHeading = heading && heading !== target && top < heading.getBoundingClientRect().bottom;
    const isUnderTools = !tools.hidden && bottom > tools.getBoundingClientRect().top;
    if (isUnderHeading || isUnderTools) target.scrollIntoView({ block: "center" });
  });

  // A report has its own use for these keys, so there they apply only while the reader is in the comparison.
  function hasKeys() {
    const { top, bottom } = root.getBoundingClientRect();
    const isVisible = top < innerHeight && bottom > 0;
    const fillsWindow = top < innerHeight / 2 && bottom > innerHeight / 2;
    return isWholePage || fillsWindow || (isVisible && root.closest("section").contains(document.activeElement));
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea, dialog")) return;
    if (!Object.hasOwn(actions, event.key) || !hasKeys()) return;
    event.stopPropagation();
    actions[event.key]();
  }
  addEventListener("keydown", onKey, { capture: true });

  const total = changes().length;
  counter.textContent = `${total || "no"} change${total === 1 ? "" : "s"}`;
  tools.hidden = !root.querySelector(".aligned");
  if (isWholePage) goTo(location.hash.slice(1));
})();
