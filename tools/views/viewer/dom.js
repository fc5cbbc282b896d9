// Builds elements. Strings only ever become text nodes, so a report cannot bring in markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page lacks "${id}"; the file may be cut short`);
  return found;
}

/** @param {string} text @param {() => void} onclick */
export function link(text, onclick) {
  return element("button", { type: "button", className: "link", onclick }, text);
}

/** @param {string} text @returns {HTMLElement} */
export const remark = (text) => element("p", { className: "quiet" }, text);

/**
 * Replaces the children, and moves the keyboard focus to the new control with the same label as the
 * old one (the nth, if several have that label).
 * @param {HTMLElement} parent @param {(Node | string)[]} children
 */
export function refill(parent, children) {
  const nameOf = (/** @type {Element | null} */ control) =>
    control?.ariaLabel ?? control?.textContent;
  const name = nameOf(document.activeElement);
  const sameLabel = () =>
    /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("button, select")]).filter(
      (control) => nameOf(control) === name,
    );
  const rank = sameLabel().findIndex((control) => control === document.activeElement);
  parent.replaceChildren(...children);
  sameLabel()[rank]?.focus({ preventScroll: true });
}

/** Clears a canvas at the screen's resolution. The context draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas */
export function freshContext(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.max(1, Math.round(width * devicePixelRatio));
  canvas.height = Math.max(1, Math.round(height * devicePixelRatio));
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.fillStyle = getComputedStyle(document.body).color;
  return context;
}
