// A scrolling pane that renders its chunks as they near the viewport.

import { all } from "../dom.js";

const NEAR = 40; // pixels
const EDGE = 24;

export class Scroller {
  // After `draw(chunk)`, the chunk must no longer match the selector `undrawn`.
  constructor(node, { undrawn, draw }) {
    Object.assign(this, { node, undrawn, draw });
    node.addEventListener("scroll", () => this.fill());
    node.addEventListener("toggle", () => this.fill(), true);
    new ResizeObserver(() => this.fill()).observe(node);
  }

  // Renders the chunks near the viewport, and returns whether there were any.
  fill() {
    const view = this.node.getBoundingClientRect();
    const isNear = ({ top, bottom }) => bottom > view.top - NEAR && top < view.bottom + NEAR;
    const near = view.height ? all(this.undrawn, this.node).filter((chunk) => isNear(chunk.getBoundingClientRect())) : [];
    near.forEach(this.draw);
    return near.length > 0;
  }

  // The height of the sticky headings, from the style sheet.
  get headingHeight() {
    return Number.parseFloat(getComputedStyle(this.node).scrollPaddingTop);
  }

  offsetOf(row) {
    return row.getBoundingClientRect().top - this.node.getBoundingClientRect().top;
  }

  shows(row) {
    const offset = this.offsetOf(row);
    return offset >= Math.min(this.headingHeight, this.node.scrollTop) && offset + Math.max(row.offsetHeight, EDGE) <= this.node.clientHeight + 2;
  }

  // Rendering a chunk changes its height, so this repeats until the chunks around the row are rendered.
  // scrollIntoView would scroll the page as well.
  place(row, offset = this.headingHeight) {
    do this.node.scrollTop += this.offsetOf(row) - offset;
    while (this.fill());
  }

  // Does not scroll if all rows from `row` to `last` are already visible. `above` is the share of the pane to leave above.
  reveal(row, last = row, above = 1 / 8) {
    const isInView = this.shows(row) && this.shows(last);
    this.place(row, isInView ? this.offsetOf(row) : this.headingHeight + (this.node.clientHeight - this.headingHeight) * above);
  }
}
