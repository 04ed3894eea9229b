// A pane whose chunks are drawn as they come near the view.

import { all } from "../dom.js";

const NEAR = 100; // pixels
const EDGE = 24;

export class Scroller {
  // `draw` must take a chunk out of those that the selector `undrawn` finds.
  constructor(node, { undrawn, draw }) {
    Object.assign(this, { node, undrawn, draw });
    node.addEventListener("scroll", () => this.fill());
    node.addEventListener("toggle", () => this.fill(), true);
    new ResizeObserver(() => this.fill()).observe(node);
  }

  // Says whether there was anything to draw.
  fill() {
    const view = this.node.getBoundingClientRect();
    const isNear = ({ top, bottom }) => bottom > view.top - NEAR && top < view.bottom + NEAR;
    const near = view.height ? all(this.undrawn, this.node).filter((chunk) => isNear(chunk.getBoundingClientRect())) : [];
    near.forEach(this.draw);
    return near.length > 0;
  }

  // The height of the headings that stick to the top, which the style sheet knows.
  get covered() {
    return Number.parseFloat(getComputedStyle(this.node).scrollPaddingTop);
  }

  offsetOf(row) {
    return row.getBoundingClientRect().top - this.node.getBoundingClientRect().top;
  }

  shows(row) {
    const offset = this.offsetOf(row);
    return offset >= Math.min(this.covered, this.node.scrollTop) && offset + Math.max(row.offsetHeight, EDGE) <= this.node.clientHeight + 2;
  }

  // Drawing a chunk changes its height, so the row is put in its place again until all around it are drawn.
  // scrollIntoView would move the page as well.
  place(row, offset = this.covered) {
    do this.node.scrollTop += this.offsetOf(row) - offset;
    while (this.fill());
  }

  // It stays where it is if all rows up to `last` are in view.
  reveal(row, last = row) {
    const isInView = this.shows(row) && this.shows(last);
    this.place(row, isInView ? this.offsetOf(row) : this.covered + (this.node.clientHeight - this.covered) / 8);
  }
}
