// The roster. Each request adds or removes single topics and teams, so that another moderator's edits are kept.

import { call, get } from "../api.js";
import { button, card, counted, empty, field, guarded, make, personLink, quiet, toast } from "../dom.js";
import { personPicker } from "../person_picker.js";
import { hint, keepingFocus, redrawing, removable, splitAtCommas, without } from "./people_shared.js";

const lineOf = (lines, id) => lines.find((line) => line.id === id);

export async function renderRoster(container) {
  const list = make("div", { id: "roster" });
  let lines = [];

  const redraw = redrawing(list, (current) => keepingFocus(list, () => show(current)));

  async function send(id, change) {
    const current = await call("PATCH", `roster/people/${encodeURIComponent(id)}`, change);
    await redraw(current);
    return current;
  }

  async function remove({ id, name }, topics, teams) {
    const current = await send(id, { remove_topics: topics, remove_teams: teams });
    const text = lineOf(current, id) ? `Removed ${[...topics, ...teams].join(", ")} from ${name}, who stays on the roster.` : `Took ${name} off the roster.`;
    toast(text, { undo: () => send(id, { add_topics: topics, add_teams: teams }) });
  }

  function row(line) {
    const items = (label, texts, removeOne) =>
      texts.length > 0 &&
      make("div", { className: "actions" }, quiet(label), texts.map((text) => removable(text, () => removeOne(text), `${text} from ${line.name}`)));
    const takeOff = button("Take off", () => remove(line, line.topics, line.teams), { ariaLabel: `Take off the roster: ${line.name}` });
    return make(
      "li",
      {},
      make("div", { className: "line" }, make("span", {}, personLink(line), " ", quiet(`id ${line.id}`)), takeOff),
      items("Knows about", line.topics, (topic) => remove(line, [topic], [])),
      items("In the team for", line.teams, (team) => remove(line, [], [team])),
    );
  }

  function show(current) {
    lines = current;
    const rows = [hint(counted(lines.length, "person", "people")), make("ul", { className: "rows" }, lines.map(row))];
    list.replaceChildren(...(lines.length ? rows : [empty("Nobody is on the roster, so questions are routed by what people have written alone.")]));
  }

  const picker = personPicker({ label: "Person" });
  picker.classList.add("wide");
  const newcomer = make(
    "details",
    { className: "wide" },
    make("summary", {}, "Somebody who has not posted yet"),
    make("div", { className: "fields" }, field("The id that their posts will have", { name: "newcomer" }), field("Their name", { name: "shown" })),
  );
  const form = make(
    "form",
    { id: "roster-form" },
    picker,
    newcomer,
    field("Knows about: tags or phrases, with commas", { name: "topics" }),
    hint("They may be asked about these even if they have never answered such a question."),
    field("In the team for: tags, with commas", { name: "teams" }),
    hint("A question with such a tag then goes only to that team, and to nobody else."),
    make("button", {}, "Add to the roster"),
  );
  form.onsubmit = guarded(async () => {
    const typed = (name) => form.elements[name].value.trim();
    const newId = newcomer.open ? typed("newcomer") : "";
    if (!newId === !picker.person) throw new Error("Either choose a person from the list that opens as you type, or give a newcomer's id.");
    const [id, name] = newId ? [newId, typed("shown") || null] : [picker.person.id, null];
    const [topics, teams] = ["topics", "teams"].map((each) => splitAtCommas(typed(each)));
    const [shownAs, before] = [picker.person?.name ?? name ?? id, lineOf(lines, id) ?? { topics: [], teams: [] }];
    await send(id, { name, add_topics: topics, add_teams: teams });
    form.reset();
    picker.clear();
    const reverse = { remove_topics: without(topics, before.topics), remove_teams: teams.filter((team) => !before.teams.includes(team.toLowerCase())) };
    const isNew = reverse.remove_topics.length + reverse.remove_teams.length > 0;
    toast(`${shownAs} is on the roster for ${[...topics, ...teams].join(", ")}.`, { undo: isNew && (() => send(id, reverse)) });
  });

  show(await get("roster/people"));
  container.append(make("div", { className: "columns" }, card("On the roster", list), card("Add a person, a topic or a team", form)));
}
