// What the parts of the view "People" have in common.

import { button, make } from "../dom.js";
import { refresh } from "../navigation.js";

export const splitAtCommas = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);
export const without = (items, others) => items.filter((item) => !others.includes(item));
export const hint = (...children) => make("p", { className: "quiet small wide" }, children);

/** Returns a text with a button that removes it. `description` names it for a screen reader. */
export const removable = (text, remove, description = text) =>
  make("span", { className: "removable" }, make("bdi", {}, text), button("×", remove, { ariaLabel: `Remove ${description}`, title: "Remove" }));

/**
 * Returns a function that calls `draw` while the element is on the page. An Undo button outlives its view, so if
 * the same address has been opened again since, the function reloads that.
 */
export function redrawing(element, draw) {
  const address = location.hash;
  return async (...values) => {
    if (element.isConnected) await draw(...values);
    else if (location.hash === address) refresh();
  };
}

/** Runs `draw`, and moves the keyboard's focus to the element if the control that had it is gone. */
export async function keepingFocus(element, draw) {
  const hadFocus = element.contains(document.activeElement);
  await draw();
  if (hadFocus && document.activeElement === document.body) Object.assign(element, { tabIndex: -1 }).focus({ preventScroll: true });
}
