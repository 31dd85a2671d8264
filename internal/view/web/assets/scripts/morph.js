// @ts-check
// Makes the page equal to a fresh copy by changing only what differs, which keeps the focus, a selection and a menu's choice.
"use strict";

/**
 * Nodes of one identity may stand in for each other.
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  if (node instanceof HTMLOptionElement) return `option ${node.value}`;
  if (node instanceof HTMLElement) return `${node.nodeName} ${node.id || node.dataset.key || ""}`;
  return node.nodeName;
}

/**
 * @param {Element} element
 * @param {Element} fresh
 */
function morphAttributes(element, fresh) {
  // The reader's choice is newer than the server's.
  if (element instanceof HTMLInputElement || element instanceof HTMLOptionElement) return;
  for (const name of element.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

/**
 * @param {Element} parent
 * @param {Element} fresh
 */
function morphChildren(parent, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of parent.childNodes) {
    const alike = spare.get(identity(child)) ?? [];
    alike.push(child);
    spare.set(identity(child), alike);
  }
  const wanted = [...fresh.childNodes].map((model) => {
    const child = spare.get(identity(model))?.shift();
    if (child) morph(child, model);
    return child ?? document.importNode(model, true);
  });
  for (const child of [...spare.values()].flat()) child.remove();

  let next = parent.firstChild;
  for (const child of wanted) {
    // Moving a node would drop its selected text, so what stands before it steps aside, and is put back in its turn.
    while (next && next !== child && child.parentNode === parent && getSelection()?.containsNode(child, true)) {
      const aside = next;
      next = next.nextSibling;
      aside.remove();
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {Node} node
 * @param {Node} fresh
 */
function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node instanceof Element && fresh instanceof Element) {
    morphAttributes(node, fresh);
    morphChildren(node, fresh);
  } else {
    node.nodeValue = fresh.nodeValue;
  }
}

/** @param {HTMLElement} fresh */
function morphBody(fresh) {
  const focused = document.activeElement;
  morph(document.body, fresh);
  // A row that has moved has lost the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}
