// The view "People": one person's profile, or else the roster or the merging of accounts.

import { make } from "../dom.js";
import { go, href } from "../navigation.js";
import { personPicker } from "../person_picker.js";
import { renderMerging } from "./people_merging.js";
import { renderProfile } from "./people_profile.js";
import { renderRoster } from "./people_roster.js";

const PARTS = {
  roster: { label: "Roster", render: renderRoster },
  merging: { label: "Duplicate accounts", render: renderMerging },
};

export async function render(container, params) {
  const id = params.get("id");
  const part = Object.hasOwn(PARTS, params.get("part")) ? params.get("part") : "roster";
  const picker = personPicker({ label: "Find a person", onPick: (person) => go("people", { id: person.id }) });
  const link = ([key, { label }]) => make("a", { href: href("people", { part: key }), ariaCurrent: !id && key === part ? "page" : null }, label);
  const parts = make("nav", { className: "parts", ariaLabel: "People" }, Object.entries(PARTS).map(link));
  container.append(make("h1", {}, "People"), make("div", { className: "card" }, picker), parts);
  await (id ? renderProfile(container, id) : PARTS[part].render(container));
}
