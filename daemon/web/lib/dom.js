// Makes elements. A string only ever becomes a text node or an attribute, never markup.

/** @typedef {string | number | boolean | null | undefined} Value */
/**
 * `onNAME` is a listener, and `style` an object, since the page's policy forbids both as text.
 * @typedef {Record<string, Value | ((event: any) => unknown) | Record<string, string>>} Attributes
 */

const DIRECTION_MARKS = /[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

/**
 * Spells out the characters with which a name could reorder the text around it.
 * @param {string} text
 */
export function visible(text) {
  const spell = (/** @type {string} */ mark) => mark.charCodeAt(0).toString(16).padStart(4, "0");
  return text.replace(DIRECTION_MARKS, (mark) => `\\u${spell(mark)}`);
}

/**
 * @param {Element} parent
 * @param {Content} content
 */
function append(parent, content) {
  if (Array.isArray(content)) {
    content.forEach((part) => append(parent, part));
  } else if (content || content === 0) {
    parent.append(content instanceof Node ? content : visible(String(content)));
  }
}

/**
 * Replaces an element's content. The keyboard's focus moves to its `data-key`'s new holder.
 * @param {Element} parent
 * @param {Content[]} content
 */
export function fill(parent, ...content) {
  const focused = document.activeElement;
  const key = focused && parent.contains(focused) && focused.getAttribute("data-key");

  parent.replaceChildren();
  content.forEach((part) => append(parent, part));
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) {
    heir.focus({ preventScroll: true });
  }
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function furnish(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (value && typeof value === "object") {
      Object.entries(value).forEach(([key, text]) => element.style.setProperty(key, text));
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  content.forEach((part) => append(element, part));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  return furnish(document.createElement(tag), attributes, content);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes = {}, ...content) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/**
 * Fills `box`, whose size the style sheet sets, anew whenever that changes.
 * @param {HTMLElement} box
 * @param {(width: number, height: number) => Content} draw
 */
export function responsive(box, draw) {
  const observer = new ResizeObserver(() => {
    if (box.isConnected) {
      fill(box, draw(box.clientWidth, box.clientHeight));
    } else {
      observer.disconnect();
    }
  });
  observer.observe(box);
  return box;
}
