// The backlog: its filters, which live in the address, and one page of questions.

import { get, latestOnly } from "../api.js";
import { button, counted, empty, field, make, problem } from "../dom.js";
import { current, refresh, remember, replace } from "../navigation.js";
import { questionCard, STATES } from "./backlog_question.js";

const PAGE_SIZE = 25;
const TYPING_PAUSE_MILLISECONDS = 200;
const AGES = {
  "": ["Any age", {}],
  day: ["Under a day", { max_days: 1 }],
  week: ["Under a week", { max_days: 7 }],
  month: ["Under 30 days", { max_days: 30 }],
  over_day: ["Over a day", { min_days: 1 }],
  over_week: ["Over a week", { min_days: 7 }],
  over_month: ["Over 30 days", { min_days: 30 }],
};

const option = ([value, label]) => make("option", { value }, label);
const choice = (label, name, options) => make("label", {}, label, make("select", { name }, options.map(option)));
const withCount = (label, count) => `${label} (${count.toLocaleString("en")})`;

function setOptions(select, options) {
  const { value } = select;
  select.replaceChildren(...options.map(option));
  if (!options.some(([each]) => each === value)) select.append(option([value, withCount(value, 0)]));
  select.value = value;
}

function filterForm(params) {
  const topic = params.get("topic") ?? "";
  const form = make(
    "form",
    { className: "card filters", role: "search" },
    field("Search titles", { type: "search", name: "q", maxLength: 200 }),
    choice("State", "state", [["", "All open"], ...Object.entries(STATES).map(([state, { label }]) => [state, label])]),
    choice("Topic", "topic", [[topic, topic || "All topics"]]),
    choice("Age", "age", Object.entries(AGES).map(([age, [label]]) => [age, label])),
    choice("Order", "order", [["", "Newest first"], ["oldest", "Oldest first"]]),
  );
  for (const control of form.elements) {
    control.value = params.get(control.name) ?? "";
    if (control.selectedIndex === -1) control.selectedIndex = 0;
  }
  return form;
}

function showCounts(form, { states, topics }) {
  const open = Object.values(states).reduce((sum, count) => sum + count) - states.answered;
  const each = Object.entries(STATES).map(([state, { label }]) => [state, withCount(label, states[state])]);
  setOptions(form.elements.state, [["", withCount("All open", open)], ...each]);
  setOptions(form.elements.topic, [["", "All topics"], ...topics.map(({ topic, questions }) => [topic, withCount(topic, questions)])]);
}

export async function render(container, params) {
  const form = filterForm(params);
  const count = make("p", { className: "quiet count", role: "status", tabIndex: -1 }, "Loading…");
  // An action moves the rows, so the second click of a double click may land on a link.
  const results = make("div", { onclick: (event) => void (event.detail > 1 && event.preventDefault()) });
  container.append(make("h1", {}, "Questions"), form, count, results);

  const newest = latestOnly();
  const filters = () => Object.fromEntries(new FormData(form));
  let page = Math.max(parseInt(params.get("page"), 10) || 1, 1);
  let timer;

  /** Loads the page again. After a change to a question, the keyboard's focus goes back to it. */
  async function load(changed) {
    const { age, ...others } = filters();
    const offset = (page - 1) * PAGE_SIZE;
    let found;
    try {
      found = await newest(get("backlog", { ...others, ...AGES[age][1], offset, limit: PAGE_SIZE }));
    } catch (error) {
      count.textContent = "";
      return results.replaceChildren(problem(error.message, button("Try again", () => load())));
    }
    const pages = Math.max(Math.ceil(found.total / PAGE_SIZE), 1);
    if (page > pages) {
      page = pages;
      return load(changed);
    }
    showCounts(form, found);
    count.textContent = counted(found.total, "question") + (pages > 1 ? `, page ${page} of ${pages.toLocaleString("en")}` : "");
    const cards = found.questions.map((question) => questionCard(question, () => onChange(question.id)));
    const isFiltered = Boolean(others.q || others.state || others.topic || age);
    const nothing = empty(isFiltered ? "No question fits these filters." : "No question is waiting for an answer.");
    const pager = [page > 1 && button("Previous page", () => turn(-1)), page < pages && button("Next page", () => turn(1))];
    results.replaceChildren(cards.length ? make("ul", { className: "questions" }, cards) : nothing, make("div", { className: "actions" }, pager));
    if (changed) (cards[found.questions.findIndex(({ id }) => id === changed)] ?? count).focus({ preventScroll: true });
  }

  // Undo can be pressed after this view has been left or rendered anew.
  const onChange = (id) => (container.isConnected ? load(id) : current().view === "backlog" && refresh());

  async function turn(step) {
    page += step;
    remember("backlog", { ...filters(), page: page > 1 ? page : "" });
    await load();
    count.focus();
  }

  function apply(record) {
    clearTimeout(timer);
    if (!container.isConnected) return;
    page = 1;
    record("backlog", filters());
    load();
  }

  form.oninput = ({ target }) => {
    clearTimeout(timer);
    if (target.name === "q") timer = setTimeout(apply, TYPING_PAUSE_MILLISECONDS, replace);
  };
  form.onchange = ({ target }) => void (target.name === "q" || apply(remember));
  form.onsubmit = (event) => {
    event.preventDefault();
    apply(remember);
  };
  await load();
}
