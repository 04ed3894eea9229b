// The report's state is the architecture, the launch, and a line or an argument. The URL fragment holds it.

const byId = (id) => document.getElementById(id);
const files = all("#source .file").map((node) => ({ node, name: node.dataset.file, first: +node.dataset.first, lines: +node.dataset.lines }));
const fileOf = (key) => files.findLast((file) => file.first < key);
const lineNumber = (key) => key - fileOf(key).first;
const listings = all(".listing").map((pane) => new Listing(pane, lineNumber));
const explainer = new Explainer(byId("explained"), listings);
const archButtons = all("#archs button");
const chooser = byId("choice");
const state = { arch: archButtons[0]?.value, key: null, param: null };

const choice = () => chooser?.options[chooser.selectedIndex]?.dataset ?? {};
const shownListings = () => listings.filter(({ pane }) => pane.dataset.arch === state.arch);

function keyOf(fileName, line) {
  const file = fileName ? files.find(({ name }) => name === fileName) : files[0];
  return file && /^\d+$/.test(line) && line > 0 && line <= file.lines ? file.first + Number(line) : null;
}

// The element of a source line. Its chunk is parsed first, if it has not yet come into view.
function lineAt(key) {
  const file = fileOf(key);
  if (!file || key > file.first + file.lines) return null;
  parseSource(file.node.children[Math.ceil((key - file.first) / file.node.dataset.chunk)]);
  return byId(`L${key}`);
}

function parseSource(chunk) {
  if (parseDeferred(chunk)) showArch(chunk);
}

function parseDeferred(node) {
  const deferred = node.querySelector(":scope > noscript");
  if (deferred) deferred.outerHTML = deferred.textContent;
  return Boolean(deferred);
}

const isOtherArch = ({ arch }) => arch !== state.arch && archButtons.some(({ value }) => value === arch);

function showArch(root) {
  const pass = shownListings()[0]?.pane.dataset.from ?? document.querySelector("[data-pass]")?.dataset.pass;
  for (const node of all("[data-arch]:not(.card)", root)) node.hidden = isOtherArch(node.dataset);
  for (const node of all("[data-pass]", root)) node.hidden = node.dataset.pass !== pass;
}

function showArchAndLaunch() {
  const { launch, symbol, stub } = choice();
  showArch(document);
  for (const card of all(".card")) {
    const own = card.dataset;
    const isOtherLaunch = "launch" in own ? own.launch !== launch : own.symbol !== symbol || ("stub" in own && stub === undefined);
    card.hidden = isOtherLaunch || isOtherArch(own);
    if (!card.hidden) parseDeferred(card);
  }
  for (const node of all(".verdict")) node.hidden = node.dataset.launch !== launch;
  for (const button of archButtons) button.ariaPressed = button.value === state.arch;
}

// Kept in a list, since searching a long page for them takes longer than the rest of a selection.
const marked = [];

function mark(node, className) {
  node?.classList.add(className);
  if (node) marked.push(node);
}

function showSelection(clicked) {
  const { key, param } = state;
  const { symbol } = choice();
  explainer.show(clicked);
  for (const node of marked.splice(0)) node.classList.remove("lit", "caller");
  const isLit = (row) => row.keys.includes(key) || (row.symbol === symbol && row.params.includes(param));
  const counts = shownListings().map((listing) => {
    const rows = listing.light(isLit, key, param === null ? null : symbol);
    const first = rows.find((row) => row.symbol === (clicked?.symbol ?? symbol)) ?? rows[0];
    if (first && !rows.includes(clicked)) listing.reveal(first);
    return [rows.length, listing.pane.dataset.language];
  });
  for (const node of param === null ? [] : all(`.card:not([hidden]) [data-param="${param}"]`)) mark(node, "lit");
  for (const caller of clicked?.keys.slice(1) ?? []) mark(lineAt(caller), "caller");
  const line = lineAt(key);
  if (line) {
    fileOf(key).node.open = true;
    mark(line, "lit");
    scrollWithin(line.closest(".scroll"), line);
  }
  describeSelection(line, counts.filter(([count]) => count).map((pair) => pair.join(" ")).join(" → "));
}

function describeSelection(line, instructions) {
  const bar = byId("selection");
  const bold = (text) => element("b", "", text);
  const amount = `${instructions} instruction${/^1 \w+$/.test(instructions) ? "" : "s"}. `;
  bar.classList.toggle("lit", Boolean(line) || state.param !== null);
  if (line) {
    const file = fileOf(state.key);
    const host = line.querySelector(".as-host")?.textContent;
    bar.replaceChildren(
      bold(`${file === files[0] ? "Line " : `${file.name}:`}${lineNumber(state.key)}`), " · ",
      bold("Device: "), instructions ? amount : "no instruction is attributed to it. ",
      bold("Host compiler gets: "), host ? element("code", "", host) : line.matches(".device") ? "nothing; device code is hidden from it." : "no text for this line.",
    );
  } else if (state.param !== null) {
    const name = document.querySelector(".arrival:not([hidden]) .lit button")?.textContent ?? "This argument";
    bar.replaceChildren(bold(name), instructions ? ` is read by ${amount}` : " is named by no instruction.");
  } else {
    bar.replaceChildren("Select a line or an instruction to see what belongs to it. Pick a register or an argument to follow it.");
  }
}

function writeFragment() {
  const file = state.key && fileOf(state.key);
  const { symbol, launch } = choice();
  const fields = { arch: state.arch, kernel: symbol, launch, file: file !== files[0] && file?.name, line: file && lineNumber(state.key) };
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`);
}

function readFragment() {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (archButtons.some(({ value }) => value === fields.get("arch"))) state.arch = fields.get("arch");
  const options = all("option", chooser ?? element("div")).filter(({ dataset }) => dataset.symbol === (fields.get("kernel") ?? ""));
  const option = options.find(({ dataset }) => dataset.launch === fields.get("launch")) ?? (fields.has("kernel") && options[0]);
  if (option) option.selected = true;
  if (fields.has("line")) state.key = keyOf(fields.get("file"), fields.get("line"));
  if (!option) launchOn(state.key);
  showKernel();
}

function showKernel() {
  showArchAndLaunch();
  for (const listing of shownListings()) listing.revealRoutine(choice().symbol);
  showSelection();
}

// Chooses the launch on a line, and says whether that is a change.
function launchOn(key) {
  const launch = chooser && choice().key !== String(key) && [...chooser.options].find(({ dataset }) => +dataset.key === key);
  if (launch) launch.selected = true;
  return Boolean(launch);
}

function selectLine(key, clicked) {
  if (!lineAt(key)) return;
  Object.assign(state, { key, param: null });
  if (!clicked && launchOn(key)) {
    showKernel();
  } else {
    showSelection(clicked);
  }
  writeFragment();
}

function selectRow(row, register) {
  if (lineAt(row.keys[0])) selectLine(row.keys[0], row);
  else selectParam(null);
  explainer.show(row, register);
}

// Moves to a neighbouring instruction, or else to the first one of the selection or the chosen kernel.
function stepInstruction(step, listing = explainer.row?.listing ?? shownListings()[0]) {
  if (!listing) return;
  const rows = listing.chunks.flatMap((chunk) => listing.rowsOf(chunk)).filter((row) => row.isInstruction);
  const first = () => rows.find(listing.isLit) ?? rows.find((row) => row.symbol === choice().symbol) ?? rows[0];
  const next = explainer.row?.listing === listing ? rows[rows.indexOf(explainer.row) + step] : first();
  if (!next) return;
  selectRow(next);
  listing.reveal(next);
}

function selectArch(arch) {
  state.arch = arch;
  showKernel();
  writeFragment();
}

function selectLaunch() {
  Object.assign(state, { key: +choice().key || null, param: null });
  showKernel();
  writeFragment();
}

function selectParam(param) {
  Object.assign(state, { key: null, param });
  showSelection();
  writeFragment();
}

function toggleSides() {
  byId("show-sides").ariaPressed = byId("split").classList.toggle("sides");
}

const KEYS = {
  j: () => selectLine((state.key ?? 0) + 1),
  k: () => selectLine((state.key ?? 2) - 1),
  n: () => stepInstruction(1),
  p: () => stepInstruction(-1),
  r: () => explainer.nextRegister(),
  s: () => stepInstruction(0, shownListings().findLast((listing) => listing !== explainer.row?.listing)),
  a: () => selectArch(archButtons[(archButtons.findIndex(({ value }) => value === state.arch) + 1) % archButtons.length]?.value),
  l: () => {
    if (!chooser) return;
    chooser.selectedIndex = (chooser.selectedIndex + 1) % chooser.length;
    selectLaunch();
  },
  v: toggleSides,
  Escape: () => selectParam(null),
  "?": () => byId("keys").showModal(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog")) return;
  const arrow = event.target.closest("#source") && { ArrowDown: "j", ArrowUp: "k" }[event.key];
  const action = KEYS[arrow || event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", ({ target }) => {
  const [row, line, param, arch, place] = [".row", ".line", "[data-param]", "#archs button", "a.place"].map((selector) => target.closest(selector));
  if (row) selectRow(row.row, target.closest("i.r")?.textContent);
  else if (line) selectLine(+line.id.slice(1));
  else if (param) selectParam(+param.dataset.param);
  else if (arch) selectArch(arch.value);
  else if (place) byId("split").scrollIntoView({ block: "nearest" });
});

for (const place of all(".place")) {
  const { file, line } = place.dataset;
  if (!keyOf(file, line)) continue;
  const link = element("a", "place", place.textContent);
  link.href = `#${new URLSearchParams({ file, line })}`;
  place.replaceWith(link);
}

chooser?.addEventListener("change", selectLaunch);
byId("show-sides").addEventListener("click", toggleSides);
byId("show-keys").addEventListener("click", KEYS["?"]);
document.addEventListener("toggle", ({ target }) => parseDeferred(target), true);
window.addEventListener("hashchange", readFragment);
window.addEventListener("beforeprint", () => all("#source .file[open] .chunk").forEach(parseSource));
const sourceInView = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && parseSource(entry.target)),
  { root: document.querySelector("#source .scroll"), rootMargin: "600px" },
);
all("#source .chunk > noscript").forEach((deferred) => sourceInView.observe(deferred.parentElement));
readFragment();
const firstLine = state.key ? null : lineAt(+byId("source").dataset.opensAt);
if (firstLine) {
  firstLine.closest(".file").open = true;
  scrollWithin(firstLine.closest(".scroll"), firstLine);
}
