// DOM helpers that all pages share.

document.documentElement.classList.add("js");

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const byId = (id) => document.getElementById(id);

export function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// With scripts on, a browser keeps a noscript's content as text. This parses it, and returns whether there was any.
export function parseDeferred(node) {
  const deferred = node.querySelector(":scope > noscript");
  if (!deferred) return false;
  deferred.outerHTML = deferred.textContent;
  node.dispatchEvent(new Event("parsed", { bubbles: true }));
  return true;
}
