// A field that takes a person, with enough shown to tell namesakes apart.

import { get } from "./api.js";
import { availabilityOf, marks } from "./availability.js";
import { combobox } from "./combobox.js";
import { counted, day } from "./dom.js";

async function find(q) {
  const people = q ? await get("people", { q }) : [];
  const availability = await availabilityOf(people);
  return people.map((person) => ({ ...person, availability: availability.get(person.id) }));
}

function describe({ id, answers, last_active, tags, availability }) {
  const facts = [counted(answers, "answer"), last_active && `last active ${day(last_active)}`, tags.slice(0, 3).join(", ")];
  return [marks(availability), [...facts, `id ${id}`].filter(Boolean).join(" · ")];
}

/**
 * Returns a `combobox` of people, which takes `label`, `onPick`, `placeholder` and `required`.
 * Its `person` is the chosen person, or null.
 */
export function personPicker({ person = null, placeholder = "Type a name", ...options }) {
  const picker = combobox({ ...options, chosen: person, placeholder, find, describe, nameOf: ({ name }) => name, nothing: "Nobody" });
  return Object.defineProperty(picker, "person", { get: () => picker.chosen });
}
