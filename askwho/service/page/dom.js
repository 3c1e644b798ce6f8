// The elements that views share. Other people's text reaches the page only as text nodes, never as markup.

import { href } from "./navigation.js";

const TOAST_MILLISECONDS = 12_000;
const MAX_TOASTS = 3;

/** Returns an element with properties and children. Arrays are flattened; null, undefined and false are left out. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter((child) => (child ?? false) !== false));
  return element;
}

export const day = (moment) => moment.slice(0, 10);
export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export const quiet = (...children) => make("span", { className: "quiet" }, children);
export const empty = (...children) => make("p", { className: "empty" }, children);
export const problem = (...children) => make("p", { className: "problem", role: "alert" }, children);
/** The tone is "good", "warn", "bad", or empty for a neutral badge. */
export const badge = (text, tone = "") => make("span", { className: `badge ${tone}` }, text);
export const card = (heading, ...children) => make("section", { className: "card" }, make("h2", {}, heading), children);
export const field = (label, properties) => make("label", {}, label, make("input", properties));
export const personLink = ({ id, name }) => make("a", { href: href("people", { id }) }, make("bdi", {}, name));
export const postLink = ({ title, url }) =>
  /^https?:\/\//i.test(url ?? "") ? make("a", { href: url, rel: "noreferrer" }, title) : make("span", {}, title);

/** Returns a table of rows of cells, or the text `whenEmpty` if there are no rows. */
export function table(header, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const line = (tag, cells) => make("tr", {}, cells.map((cell) => make(tag, {}, cell)));
  const body = make("tbody", {}, rows.map((cells) => line("td", cells)));
  return make("div", { className: "scroll" }, make("table", {}, make("thead", {}, line("th", header)), body));
}

/**
 * Shows a message at the bottom of the window, wherever the page is scrolled to. `undo` is the work of an Undo
 * button. An error, or a message with Undo, stays until it is closed or newer messages push it out.
 */
export function toast(text, { undo, isError = false } = {}) {
  const toasts = document.getElementById("toasts");
  const element = make("div", { className: isError ? "toast bad" : "toast", role: isError ? "alert" : "status" });
  const close = () => element.remove();
  const undoAndClose = async () => {
    await undo();
    close();
  };
  element.append(make("span", {}, text), ...(undo ? [button("Undo", undoAndClose)] : []), button("Close", close));
  for (const earlier of toasts.querySelectorAll(".bad")) earlier.remove();
  toasts.append(element);
  if (toasts.children.length > MAX_TOASTS) toasts.firstChild.remove();
  if (!undo && !isError) setTimeout(close, TOAST_MILLISECONDS);
}

/** Returns an event handler that runs `work` once at a time, and shows its error as a toast. */
export function guarded(work) {
  let isBusy = false;
  return async (event) => {
    event?.preventDefault();
    if (isBusy) return;
    // Unlike `disabled`, this keeps the keyboard's focus on the button.
    const control = event?.submitter ?? event?.currentTarget ?? {};
    isBusy = true;
    control.ariaDisabled = "true";
    try {
      await work(event);
    } catch (error) {
      toast(error.message, { isError: true });
    } finally {
      isBusy = false;
      control.ariaDisabled = null;
    }
  };
}

/**
 * Returns a guarded button. It ignores the second click of a double click, even if the first click was on
 * another button whose place it has taken. `{ className: "" }` makes it a primary button.
 */
export function button(label, work, properties = {}) {
  const act = guarded(work);
  const onclick = (event) => void (event.detail > 1 || act(event));
  return make("button", { type: "button", className: "plain", onclick, ...properties }, label);
}

/** Fills an element with what `build` resolves to. Old content goes at once, and an error takes its place. */
export async function fill(element, build) {
  const loading = make("p", { className: "empty loading" }, "Loading…");
  element.replaceChildren(loading);
  let content;
  try {
    content = await build();
  } catch (error) {
    content = problem(error.message, button("Try again", () => fill(element, build)));
  }
  // If a later call has overtaken this one, `loading` has no parent and nothing happens.
  loading.replaceWith(...make("div", {}, content).childNodes);
}
