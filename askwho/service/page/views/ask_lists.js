// The two lists of the view "Ask": who will answer a question, and who knows about a topic.

import { get, latestOnly, post } from "../api.js";
import { availabilityOf, marks } from "../availability.js";
import { badge, button, card, empty, field, fill, guarded, make, personLink, postLink, quiet } from "../dom.js";

const LISTED = 8;

/** Returns the service's note, in which a command stands between backticks. */
const noteOf = (text) => text.split("`").map((part, place) => (place % 2 ? make("code", {}, part) : part));

function reasons(evidence) {
  const quoted = (cited) =>
    make("blockquote", {}, cited.passage !== cited.title && make("p", {}, cited.passage), postLink(cited), " ", cited.date && make("time", {}, cited.date));
  const facts = evidence.filter(({ posts }) => !posts.length).map(({ text }) => text);
  return make("div", { className: "reasons" }, evidence.flatMap(({ posts }) => posts).map(quoted), facts.join(" · "));
}

/**
 * Returns the lists' `element`, and `updateMarks`, which reads the listed people's state again.
 *
 * `question` is the body for /v1/ask. `onTopic` is called when the second list's `topic` is changed. `open` is
 * null, or else the `id` of the open question and the function that `invite`s a person to it.
 */
export function lists({ question, topic, onTopic, open }) {
  const [answering, knowing, heading] = [make("div"), make("div"), make("span")];
  const note = make("p", { className: "notice small", hidden: true });

  /** Resolves to a function that gives a listed person's badges, or else their Invite button. */
  async function statesOf(people) {
    const [availability, routing] = await Promise.all([availabilityOf(people), open && get(`questions/${encodeURIComponent(open.id)}`)]);
    return (person) => {
      const asked = routing?.people.find(({ id }) => id === person.id);
      const obstacles = [...(asked ? [asked.passed ? badge("passed") : badge("invited", "good")] : []), ...marks(availability.get(person.id))];
      if (!open || obstacles.length) return obstacles;
      if (person.id === question.asker) return [badge("the asker")];
      const invite = ({ target }) => {
        // The button is about to give way to a badge, and the focus must not be lost with it.
        target.closest("li").focus({ preventScroll: true });
        return open.invite(person);
      };
      return [button("Invite", invite, { ariaLabel: `Invite ${person.name}` })];
    };
  }

  async function listOf(people) {
    const stateOf = await statesOf(people);
    const row = (person) => {
      const chance = person.chance !== null && quiet(`${(100 * person.chance).toFixed(1)}% chance`);
      const state = make("span", { className: "actions state", person }, stateOf(person));
      const line = make("div", { className: "line" }, personLink(person), make("span", { className: "actions" }, chance, state));
      return make("li", { tabIndex: -1 }, line, reasons(person.evidence));
    };
    return make("ol", { className: "rows" }, people.map(row));
  }

  const newest = latestOnly();
  async function updateMarks() {
    const states = [...element.querySelectorAll(".state")];
    const stateOf = await newest(statesOf(states.map(({ person }) => person)));
    for (const state of states) state.replaceChildren(...stateOf(state.person));
  }

  async function whoWillAnswer() {
    const found = await post("ask", { ...question, k: LISTED });
    note.replaceChildren(...noteOf(found.note ?? ""));
    note.hidden = !found.note;
    return listOf(found.answerers);
  }

  async function whoKnows(topic) {
    let found;
    try {
      found = await get("experts", { topic, k: LISTED });
    } catch (error) {
      if (error.status !== 422) throw error;
      return empty(error.message);
    }
    return found.answerers.length ? listOf(found.answerers) : empty(noteOf(found.note));
  }

  function showTopic(topic) {
    heading.textContent = `Who knows about “${topic}”`;
    return fill(knowing, () => whoKnows(topic));
  }

  const changeTopic = ({ target }) => {
    const topic = target.elements.topic.value.trim() || question.title;
    onTopic(topic);
    showTopic(topic);
  };
  const topicForm = make("form", { onsubmit: guarded(changeTopic) }, field("Another topic", { name: "topic" }), make("button", {}, "Search"));
  const about = (text) => make("p", { className: "quiet small" }, text);
  const first = card("Who will answer", about("Likeliest first. People who are away, have opted out or have muted a tag are left out."), answering);
  const second = card(heading, about("By what they wrote, however long ago. People who have opted out are left out."), topicForm, knowing);
  [first.id, second.id] = ["answering", "knowing"];
  const toSecond = () => {
    second.scrollIntoView();
    second.focus();
  };
  second.tabIndex = -1;
  const skip = button("Skip to who knows about it", toSecond, { className: "plain skip" });
  const element = make("div", {}, note, skip, make("div", { className: "columns" }, first, second));
  fill(answering, whoWillAnswer);
  showTopic(topic);
  return { element, updateMarks };
}
