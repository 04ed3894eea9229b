// Says what the selected row does, and marks where the selected register is set and used.

const TERM = /%\w+|\bSR_\w+|(?<!\w)\.[a-z_]+\b/g;

class Explainer {
  constructor(bar, listings) {
    this.bar = bar;
    this.listings = listings;
    this.terms = new Map(all("[data-term]").map((node) => [node.dataset.term, node]));
    this.roles = new Map();
    for (const listing of listings) listing.decorate = (node) => this.decorate(node);
  }

  show(row, register) {
    if (!row && !this.row) return;
    const isFollowed = row?.isInstruction && register?.match(REGISTER);
    Object.assign(this, { row, register: isFollowed ? isFollowed[0] : undefined });
    this.roles = this.register ? this.rolesOf(this.register) : new Map();
    for (const { drawnRows } of this.listings) drawnRows.forEach((node) => this.decorate(node));
    const parts = row ? [...this.describeRegister(), ...this.describeRow(row)] : [];
    this.bar.replaceChildren(...parts);
    this.bar.hidden = !parts.length;
  }

  nextRegister() {
    const names = [...new Set(this.row?.text.match(REGISTER))];
    if (names.length) this.show(this.row, names[names.indexOf(this.register) + 1]);
  }

  // For each row of the function that touches the register: whether it sets it, and whether it uses it.
  rolesOf(register) {
    const { listing } = this.row;
    const isSass = listing.pane.dataset.language === "SASS";
    const roles = new Map();
    for (const row of listing.routineOf(this.row)) {
      if (!row.isInstruction || !(isSass || row.text.includes(register))) continue;
      const { sets, uses } = (row.registers ??= registersOf(row.text, isSass));
      const role = { sets: sets.includes(register), uses: uses.includes(register) };
      if (role.sets || role.uses) roles.set(row, role);
    }
    return roles;
  }

  decorate(node) {
    const role = this.roles.get(node.row);
    node.classList.toggle("current", node.row === this.row);
    if (!role && !node.matches(".sets, .uses")) return;
    node.classList.toggle("sets", Boolean(role?.sets));
    node.classList.toggle("uses", Boolean(role?.uses));
    for (const name of all("i.r", node)) {
      name.classList.toggle("followed", Boolean(role) && name.textContent.split(".")[0] === this.register);
    }
  }

  describeRegister() {
    if (!this.register || this.terms.has(this.register)) return [];
    const [sets, uses] = ["sets", "uses"].map((kind) => [...this.roles.values()].filter((role) => role[kind]).length);
    const counts = ` is set (◆) by ${sets} instruction${sets === 1 ? "" : "s"} and used (◇) by ${uses}. `;
    return [element("span", "", element("code", "", this.register), counts)];
  }

  describeRow(row) {
    const opcode = row.isInstruction ? [row.text.match(INSTRUCTION)[2]] : [];
    const entries = [...new Set([...opcode, ...(row.text.match(TERM) ?? [])])].map((term) => this.terms.get(term));
    return entries.filter(Boolean).map(({ cells: [term, since, meaning] }) => {
      const age = { "": "", all: "On every architecture. " }[since.textContent] ?? `Since ${since.textContent}. `;
      const [code, ...words] = [term.firstChild, ...meaning.childNodes].map((node) => node.cloneNode(true));
      const link = words.at(-1).nodeName === "A" ? [words.pop()] : [];
      return element("span", "", code, " ", ...words, element("span", "muted", age), ...link, " ");
    });
  }
}
