// Builds and updates the page. Strings only ever become text nodes, never markup.

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      for (const property of Object.entries(value)) element.style.setProperty(...property);
    } else if (value != null && value !== false) {
      element.setAttribute(name, value);
    }
  }
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Changes only what differs, so that a refresh keeps the focus, selection and scrolling. */
export function render(id, ...children) {
  patchChildren(document.getElementById(id), html("div", {}, children));
}

function patchChildren(shown, wanted) {
  const [olds, news] = [[...shown.childNodes], [...wanted.childNodes]];
  news.forEach((node, place) => (olds[place] ? patch(olds[place], node) : shown.append(node)));
  for (const node of olds.slice(news.length)) node.remove();
}

function patch(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown.nodeName !== wanted.nodeName || shown.nodeType === Node.TEXT_NODE) {
    shown.replaceWith(wanted);
    return;
  }
  for (const name of shown.getAttributeNames()) {
    const isTheReaders = name === "open";
    if (!wanted.hasAttribute(name) && !isTheReaders) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    // The content security policy allows styles only through the object model.
    if (name === "style") shown.style.cssText = value;
    else shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
}
