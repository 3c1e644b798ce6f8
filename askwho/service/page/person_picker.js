// A field that takes a person, and completes as one types. It follows ARIA's combobox pattern.

import { get, latestOnly } from "./api.js";
import { counted, day, make, quiet } from "./dom.js";

const TYPING_PAUSE_MILLISECONDS = 120;
let pickers = 0;

/** Returns what tells a person from their namesakes. */
function details({ id, answers, last_active, tags }) {
  const facts = [counted(answers, "answer"), last_active && `last active ${day(last_active)}`, tags?.slice(0, 3).join(", ")];
  return [...facts, `id ${id}`].filter(Boolean).join(" · ");
}

/**
 * Returns the field's element. Its `person` is the chosen person, or null; `input` is its <input>; and
 * `clear()` empties it. `onPick` is called with each person who is chosen.
 */
export function personPicker({ label, person = null, onPick = () => {}, placeholder = "Type a name", required = false }) {
  const id = `picker-${++pickers}`;
  const input = make("input", { id, role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false", autocomplete: "off" });
  Object.assign(input, { placeholder, required, spellcheck: false, value: person?.name ?? "" });
  const list = make("ul", { id: `${id}-list`, role: "listbox", ariaLabel: label, tabIndex: -1 });
  const status = make("p", { className: "quiet", role: "status" });
  const popup = make("div", { className: "popup", hidden: true, onmousedown: (event) => event.preventDefault() }, list, status);
  const picker = make("div", { className: "picker", person, input }, make("label", { htmlFor: id }, label), input, popup);
  input.setAttribute("aria-controls", list.id);

  const newest = latestOnly();
  let [people, active, timer] = [[], -1, undefined];

  function activate(place) {
    active = place;
    [...list.children].forEach((option, each) => (option.ariaSelected = String(each === place)));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  function offer(found, message = "") {
    people = found;
    const option = (each, place) =>
      make("li", { id: `${id}-${place}`, role: "option", onclick: () => pick(each) }, make("bdi", {}, each.name), quiet(details(each)));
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

  function pick(chosen) {
    picker.person = chosen;
    input.value = chosen.name;
    close();
    onPick(chosen);
  }

  async function search() {
    const q = input.value.trim();
    if (!q) return close();
    try {
      const found = await newest(get("people", { q }));
      offer(found, found.length ? "" : `Nobody matches “${q}”.`);
    } catch (error) {
      offer([], error.message);
    }
  }

  input.oninput = () => {
    picker.person = null;
    activate(-1);
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MILLISECONDS);
  };
  input.onblur = close;
  input.onkeydown = (event) => {
    if (event.key === "ArrowDown" && !people.length) search();
    else if (event.key === "ArrowDown") activate((active + 1) % people.length);
    else if (event.key === "ArrowUp" && people.length) activate((active > 0 ? active : people.length) - 1);
    else if (event.key === "Enter" && active >= 0) pick(people[active]);
    else if (event.key === "Enter" && people.length) activate(0);
    else if (event.key === "Escape" && !popup.hidden) close();
    else return;
    event.preventDefault();
  };
  picker.clear = () => {
    picker.person = null;
    input.value = "";
    close();
  };
  return picker;
}
