import "./chapter-cards.js";

// One tab of a set is open at a time.
document.querySelectorAll(".tabs").forEach((tabs, index) => {
  for (const tab of tabs.children) tab.name = `tabs-${index}`;
});

// The contents are open where they have a column of their own.
document.querySelector("#contents details")?.toggleAttribute("open", matchMedia("(min-width: 1151px)").matches);
