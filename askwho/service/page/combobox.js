// A field that completes as one types. It follows ARIA's combobox pattern.

import { latestOnly } from "./api.js";
import { make, quiet } from "./dom.js";

const TYPING_PAUSE_MILLISECONDS = 120;
let pickers = 0;

/**
 * Returns the field's element. Its `chosen` is the choice, or null; `input` is its <input>; and `clear()` empties it.
 * `find` resolves to the choices for a text. `nameOf` and `describe` give a choice's first and second line.
 */
export function combobox(options) {
  const { label, find, nameOf, describe, chosen = null, onPick = () => {}, placeholder, required = false, nothing = "Nothing" } = options;
  const id = `picker-${++pickers}`;
  const input = make("input", { id, role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false", autocomplete: "off" });
  Object.assign(input, { placeholder, required, spellcheck: false, value: chosen ? nameOf(chosen) : "" });
  const list = make("ul", { id: `${id}-list`, role: "listbox", ariaLabel: label, tabIndex: -1 });
  const status = make("p", { className: "quiet", role: "status" });
  const popup = make("div", { className: "popup", hidden: true, onmousedown: (event) => event.preventDefault() }, list, status);
  const picker = make("div", { className: "picker", chosen, input }, make("label", { htmlFor: id }, label), input, popup);
  input.setAttribute("aria-controls", list.id);

  const newest = latestOnly();
  let [choices, active, timer] = [[], -1, undefined];

  function activate(place) {
    active = place;
    [...list.children].forEach((option, each) => (option.ariaSelected = String(each === place)));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  function offer(found, message = "") {
    choices = found;
    const option = (each, place) =>
      make("li", { id: `${id}-${place}`, role: "option", onclick: () => pick(each) }, make("bdi", {}, nameOf(each)), quiet(describe(each)));
    list.replaceChildren(...found.map(option));
    status.textContent = message;
    popup.hidden = !found.length && !message;
    input.ariaExpanded = String(found.length > 0);
    activate(found.length === 1 ? 0 : -1);
  }

  function close() {
    clearTimeout(timer);
    newest(Promise.resolve());
    offer([]);
  }

  function pick(choice) {
    picker.chosen = choice;
    input.value = nameOf(choice);
    close();
    onPick(choice);
  }

  async function search() {
    const q = input.value.trim();
    try {
      const found = await newest(find(q));
      offer(found, found.length || !q ? "" : `${nothing} matches “${q}”.`);
    } catch (error) {
      offer([], error.message);
    }
  }

  input.oninput = () => {
    picker.chosen = null;
    activate(-1);
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MILLISECONDS);
  };
  input.onclick = search;
  input.onblur = close;
  input.onkeydown = (event) => {
    if (event.key === "ArrowDown" && !choices.length) search();
    else if (event.key === "ArrowDown") activate((active + 1) % choices.length);
    else if (event.key === "ArrowUp" && choices.length) activate((active > 0 ? active : choices.length) - 1);
    else if (event.key === "Enter" && active >= 0) pick(choices[active]);
    else if (event.key === "Enter" && choices.length) activate(0);
    else if (event.key === "Escape" && !popup.hidden) close();
    else return;
    event.preventDefault();
  };
  picker.clear = () => {
    picker.chosen = null;
    input.value = "";
    close();
  };
  return picker;
}
