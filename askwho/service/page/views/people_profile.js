// One person: what they write about, their limits, and their accounts.

import { get } from "../api.js";
import { card, counted, day, make, quiet } from "../dom.js";
import { limitsCard } from "./people_limits.js";
import { accountsCard } from "./people_merging.js";

const titles = (texts) => texts.length > 0 && make("ul", {}, texts.map((text) => make("li", {}, text)));
const inLine = (texts) => texts.length > 0 && texts.map((text, place) => [place > 0 && ", ", make("bdi", {}, text)]);

function summaryCard(person) {
  const counts = [counted(person.answers, "answer"), counted(person.questions, "question"), person.documents && counted(person.documents, "document")];
  const facts = {
    Activity: counts.filter(Boolean).join(", "),
    "Last active": person.last_active && day(person.last_active),
    Tags: inLine(person.tags),
    "Typical words": inLine(person.words),
    Answered: titles(person.latest_answers),
    Documents: titles(person.latest_documents),
    "Similar people": inLine(person.similar_people),
  };
  const rows = Object.entries(facts).map(([label, value]) => value && [make("dt", {}, label), make("dd", {}, value)]);
  return card([make("bdi", {}, person.name), " ", quiet(`id ${person.id}`)], make("dl", {}, rows));
}

export async function renderProfile(container, id) {
  const person = await get(`people/${encodeURIComponent(id)}`);
  const summary = make("div", { id: "profile" }, summaryCard(person));
  const showAgain = async () => summary.replaceChildren(summaryCard(await get(`people/${encodeURIComponent(id)}`)));
  const limits = await limitsCard(person);
  const accounts = await accountsCard(person, () => Promise.all([showAgain(), limits.reload()]));
  container.append(make("div", { className: "columns" }, summary, make("div", {}, limits, accounts)));
}
