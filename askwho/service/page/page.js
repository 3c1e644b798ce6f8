"use strict";
// Other people's text reaches the page only through `make` and `textContent`, never as markup.

const PAGE_SIZE = 50;
const byId = (id) => document.getElementById(id);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const quiet = (text) => make("span", { className: "quiet" }, text);
const personLink = ({ id, name }) => make("a", { href: `#person/${encodeURIComponent(id)}` }, name);
const postLink = ({ title, url }) =>
  /^https?:\/\//i.test(url ?? "") ? make("a", { href: url, rel: "noreferrer" }, title) : make("span", {}, title);
const meter = (value, max) => make("meter", { max, value, ariaHidden: "true" });
const day = (moment) => moment.slice(0, 10);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function table(header, rows, whenEmpty) {
  if (!rows.length) return make("p", {}, whenEmpty);
  const line = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const body = make("tbody", {}, ...rows.map((cells) => line("td", cells)));
  return make("div", { className: "scroll" }, make("table", {}, make("thead", {}, line("th", header)), body));
}

async function call(method, path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(`v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
  if (reply.status === 401) {
    byId("token").hidden = false;
    byId("token").elements.token.focus();
    throw new Error(token ? "That token is not right." : "Enter the token, then try again.");
  }
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.detail);
  return answer;
}

const guarded = (work) => async (event) => {
  event?.preventDefault();
  byId("problem").hidden = true;
  try {
    await work(event);
  } catch (error) {
    Object.assign(byId("problem"), { textContent: error.message, hidden: false });
    byId("problem").scrollIntoView({ block: "nearest" });
  }
};

function reasonOf({ text, posts }) {
  // The text quotes each post's title in turn, and each of these becomes a link.
  const parts = [];
  for (const post of posts) {
    const start = text.indexOf(`"${post.title}"`);
    if (start < 0) continue;
    parts.push(text.slice(0, start), "“", postLink(post), "”");
    text = text.slice(start + post.title.length + 2);
  }
  const quoted = posts.filter(({ passage, title }) => passage !== title);
  return make("li", {}, ...parts, text, ...quoted.map(({ passage }) => make("blockquote", {}, passage)));
}

async function ask({ target }) {
  const found = await call("POST", "ask", Object.fromEntries(new FormData(target)));
  const best = found.answerers[0]?.chance;
  const card = (person) => {
    const chance = make("span", {}, meter(person.chance, best), `${(100 * person.chance).toFixed(1)}% chance`);
    const reasons = make("ul", {}, ...person.evidence.map(reasonOf));
    return make("li", {}, make("div", { className: "line" }, personLink(person), chance), reasons);
  };
  byId("note").textContent = found.note ?? "Likeliest to answer first.";
  byId("answerers").replaceChildren(...found.answerers.map(card));
}

let questionsShown = PAGE_SIZE;

async function showQuestions(focused) {
  const { total, questions } = await call("GET", `questions?limit=${Math.min(questionsShown, 1000)}`);
  const card = (question) => {
    const action = (label, path, body) => {
      const act = async () => {
        const { assigned } = await call("POST", path, { question: question.id, ...body });
        await showQuestions(question.id);
        byId("questions-count").textContent = `Sent to ${assigned.map(({ name }) => name).join(", ") || "nobody new"}.`;
      };
      return make("button", { className: "plain", onclick: guarded(act) }, label);
    };
    const holder = (person) => {
      const state = person.passed ? " passed" : action("Pass on", "passes", { person: person.id });
      return make("li", {}, personLink(person), state);
    };
    const people = question.people.map(holder);
    if (question.people.every(({ passed }) => passed)) {
      people.push(make("li", {}, "nobody has it", action("Assign", "assignments")));
    }
    const heading = make("div", { className: "line" }, postLink(question), quiet(day(question.asked_at)));
    return make("li", { tabIndex: -1 }, heading, make("ul", {}, ...people));
  };
  const cards = questions.map(card);
  byId("questions-count").textContent = `${counted(total, "question")} without an answer in the last 30 days of posts.`;
  byId("question-list").replaceChildren(...cards);
  byId("more").hidden = questions.length >= Math.min(total, 1000);
  cards[questions.findIndex(({ id }) => id === focused)]?.focus();
}

async function showLoad() {
  const [loads, topics] = await Promise.all([call("GET", "load"), call("GET", "topics")]);
  const today = (load) => make("span", {}, meter(load.today, load.daily_cap), `${load.today} of ${load.daily_cap}`);
  const people = loads.map((load) => [personLink(load), today(load), `${load.week}`]);
  byId("loads").replaceChildren(table(["person", "today", "in 7 days"], people, "Nothing was sent in 7 days."));
  const cover = (topic) =>
    topic.id === null ? "nobody active" : make("span", {}, personLink(topic), ` (${Math.round(100 * topic.share)}%)`);
  const thin = topics.map((topic) => [topic.topic, `${topic.questions}`, cover(topic)]);
  byId("topics").replaceChildren(table(["topic", "questions", "rests on"], thin, "Every topic has cover."));
}

function showLimits(limits) {
  const { daily_cap, muted_tags, opt_out } = byId("limits-form").elements;
  daily_cap.value = limits.daily_cap ?? "";
  muted_tags.value = limits.muted_tags.join(", ");
  opt_out.checked = limits.opt_out;
  const field = (label, name, value) => make("label", {}, label, make("input", { type: "date", name, value: value ?? "" }));
  const absence = ({ first, last }) =>
    make("div", { className: "absence" }, field("Away from", "first", first), field("Away until", "last", last));
  byId("absences").replaceChildren(...[...limits.away, {}].map(absence));
}

async function saveLimits({ target }) {
  const form = new FormData(target);
  const lasts = form.getAll("last");
  const away = form.getAll("first").map((first, place) => ({ first: first || null, last: lasts[place] || null }));
  const limits = {
    daily_cap: form.get("daily_cap") === "" ? null : Number(form.get("daily_cap")),
    muted_tags: form.get("muted_tags").split(",").map((tag) => tag.trim()).filter(Boolean),
    away: away.filter(({ first, last }) => first || last),
    opt_out: form.has("opt_out"),
  };
  showLimits(await call("PUT", `limits/${encodeURIComponent(target.dataset.person)}`, limits));
  byId("saved").textContent = "Saved.";
}

async function showPerson(who) {
  byId("profile").hidden = true;
  if (!who) return;
  const person = await call("GET", `people/${who}`);
  showLimits(await call("GET", `limits/${encodeURIComponent(person.id)}`));
  const facts = {
    posts: `${counted(person.answers, "answer")}, ${counted(person.questions, "question")}`,
    "last active": person.last_active && day(person.last_active),
    tags: person.tags.join(", "),
    words: person.words.join(", "),
    "similar people": person.similar_people.join(", "),
    "last answered": person.latest_answers.length && make("ul", {}, ...person.latest_answers.map((title) => make("li", {}, title))),
  };
  const filled = Object.entries(facts).filter(([, value]) => value);
  byId("facts").replaceChildren(...filled.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
  byId("person-name").replaceChildren(person.name, " ", quiet(`id ${person.id}`));
  byId("limits-form").dataset.person = person.id;
  byId("saved").textContent = "";
  byId("profile").hidden = false;
}

const VIEWS = { ask: () => {}, questions: () => showQuestions(), load: showLoad, person: showPerson };

async function show(event) {
  const [wanted, subject] = location.hash.slice(1).split("/");
  const view = Object.hasOwn(VIEWS, wanted) ? wanted : "ask";
  for (const name of Object.keys(VIEWS)) {
    byId(`${name}-view`).hidden = name !== view;
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === view ? "page" : null;
  }
  if (event) document.querySelector(`#${view}-view h1`).focus();
  else if (view === "ask") byId("ask-form").elements.title.focus();
  await VIEWS[view](subject);
}

byId("ask-form").onsubmit = guarded(ask);
byId("limits-form").onsubmit = guarded(saveLimits);
byId("limits-form").oninput = () => (byId("saved").textContent = "");
byId("find-form").onsubmit = guarded(({ target }) => {
  location.hash = `person/${encodeURIComponent(target.elements.who.value.trim())}`;
});
byId("more").onclick = guarded(() => {
  questionsShown += PAGE_SIZE;
  return showQuestions();
});
byId("token").onsubmit = guarded(({ target }) => {
  sessionStorage.setItem("token", target.elements.token.value.trim());
  target.hidden = true;
  return show();
});
window.onhashchange = guarded(show);
guarded(show)();
