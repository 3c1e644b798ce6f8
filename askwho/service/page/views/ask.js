// The view "Ask". Its address holds a typed question as `q`, `body`, `tags`, `asker` and `asker_name`, or else an
// open question's id as `question`. `topic` is the second list's own topic.

import { get } from "../api.js";
import { combobox } from "../combobox.js";
import { day, field, guarded, make, postLink } from "../dom.js";
import { current, go, href, refresh, remember } from "../navigation.js";
import { personPicker } from "../person_picker.js";
import { lists } from "./ask_lists.js";
import { invite } from "./backlog_actions.js";

function listsFor(question, params, open = null) {
  const onTopic = (topic) => remember("ask", { ...Object.fromEntries(params), topic });
  return lists({ question, topic: params.get("topic") ?? question.title, onTopic, open });
}

const openQuestionPicker = () =>
  combobox({
    label: "Or choose an open question, to invite people to it",
    placeholder: "Type words of its title",
    nothing: "No open question",
    find: async (q) => (await get("backlog", { q, limit: 10 })).questions,
    nameOf: ({ title }) => title,
    describe: ({ asked_at, tags }) => [`asked ${day(asked_at)}`, ...tags].join(" · "),
    onPick: ({ id }) => go("ask", { question: id }),
  });

function showTypedQuestion(container, params) {
  const value = (name) => params.get(name) ?? "";
  const person = params.has("asker") ? { id: value("asker"), name: value("asker_name") || value("asker") } : null;
  const asker = personPicker({ label: "Asker", person });
  const title = make("input", { name: "q", value: value("q"), required: true, pattern: ".*\\S.*", maxLength: 500 });
  const more = make(
    "details",
    { className: "more", open: ["body", "tags", "asker"].some((name) => params.has(name)) },
    make("summary", {}, "Details, tags and asker"),
    make(
      "div",
      { className: "fields" },
      make("label", { className: "wide" }, "Details", make("textarea", { name: "body", rows: 2, value: value("body") })),
      field("Tags, with commas", { name: "tags", value: value("tags") }),
      asker,
    ),
  );
  const form = make("form", {}, make("label", { className: "grow" }, "Question or topic", title), make("button", {}, "Find people"), more);
  const results = make("div");

  function search(params) {
    const question = { title: params.get("q"), body: params.get("body"), tags: params.get("tags"), asker: params.get("asker") };
    results.replaceChildren(listsFor(question, params).element);
  }

  form.onsubmit = guarded(() => {
    // The service looks up a name that was typed but not picked.
    const who = { asker: asker.person?.id ?? asker.input.value.trim(), asker_name: asker.person?.name ?? "" };
    const asked = new URLSearchParams({ ...Object.fromEntries(new FormData(form)), ...who });
    remember("ask", asked);
    search(asked);
  });
  container.append(make("div", { className: "card" }, form, openQuestionPicker()), results);
  if (params.has("q")) search(params);
  else title.focus();
}

async function showOpenQuestion(container, params) {
  const id = params.get("question");
  const stored = await get(`posts/${encodeURIComponent(id)}`);
  const question = { title: stored.title || id, body: stored.body, tags: stored.tags, asker: stored.author };

  // Undo can be pressed after this view has been left or rendered anew.
  const onChange = () => (container.isConnected ? shown.updateMarks() : current().view === "ask" && refresh());
  async function invitePerson(person) {
    try {
      await invite({ id }, person.id, onChange);
    } catch (error) {
      // A refusal may mean that somebody else has changed the person's limits.
      await onChange();
      throw error;
    }
  }

  const shown = listsFor(question, params, { id, invite: invitePerson });
  const anybody = personPicker({ label: "Invite somebody of your own choice", required: true });
  const inviteChosen = async () => {
    if (!anybody.person) throw new Error("Choose the person from the list that opens as you type, so that no namesake is invited.");
    await invitePerson(anybody.person);
    anybody.clear();
  };
  const heading = make("h2", {}, postLink({ title: question.title, url: stored.url }));
  container.append(
    make(
      "div",
      { className: "card chosen" },
      make("div", { className: "line" }, heading, make("a", { href: href("ask") }, "Another question")),
      make("p", { className: "quiet small" }, [`asked ${day(stored.created_at)}`, ...(stored.tags ?? [])].join(" · ")),
      make("form", { onsubmit: guarded(inviteChosen) }, anybody, make("button", {}, "Invite")),
    ),
    shown.element,
  );
}

export function render(container, params) {
  container.append(make("h1", {}, "Who should be asked?"));
  return (params.has("question") ? showOpenQuestion : showTypedQuestion)(container, params);
}
