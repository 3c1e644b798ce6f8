// One question of the backlog: its state, who was asked and what came of it, and its history.

import { badge, button, counted, day, make, personLink, postLink, quiet } from "../dom.js";
import { assign, invitePanel, pass } from "./backlog_actions.js";

export const STATES = {
  waiting: { label: "Waiting", tone: "warn" },
  assigned: { label: "Assigned", tone: "" },
  fallback: { label: "Gone to the fallback", tone: "bad" },
  held: { label: "Held", tone: "" },
  held_out: { label: "Held out", tone: "" },
  answered: { label: "Answered after asking", tone: "good" },
};
const OUTCOMES = {
  answered: ["answered", "good"],
  passed: ["passed", "warn"],
  failed: ["could not be reached", "bad"],
  no_reply: ["no reply", ""],
};
const CHANNELS = {
  email: "e-mail",
  slack: "Slack",
  "discourse-message": "Discourse message",
  "discourse-mention": "Discourse mention",
  "discourse-whisper": "Discourse whisper",
  "github-mention": "GitHub mention",
  "github-assignee": "GitHub assignment",
};

const when = (moment) => `${day(moment)} ${moment.slice(11, 16)} UTC`;

function age(moment) {
  const hours = Math.floor((Date.now() - Date.parse(moment)) / 3_600_000);
  if (hours < 1) return "in the last hour";
  if (hours < 48) return `${counted(hours, "hour")} ago`;
  return hours < 60 * 24 ? `${counted(Math.floor(hours / 24), "day")} ago` : `on ${day(moment)}`;
}

function deliveryText(delivery) {
  if (!delivery) return "askwho sent no message";
  const { status, at, channel, cause } = delivery;
  return {
    waiting: "message waiting to go",
    sending: "message being sent",
    retrying: `message failed (${cause}) and will be tried again`,
    sent: `told by ${CHANNELS[channel] ?? channel}, ${when(at)}`,
    failed: `message failed (${cause})`,
    withdrawn: "message dropped, as it was no longer needed",
  }[status];
}

function roundText({ outcome, reason, people }) {
  if (outcome === "assigned") return `Assigned to ${counted(people, "person", "people")}.`;
  if (outcome === "invited") return "A moderator invited one person.";
  if (outcome === "undone") return "A moderator took back an assignment.";
  if (outcome === "held") return `Held: ${reason}.`;
  return `${outcome === "unanswered" ? "The last round ended" : "Nobody was asked"}: ${reason}.`;
}

function explanation({ state, held, rounds }) {
  if (state === "held") return `Nobody is asked while it is held: ${held}.`;
  if (state === "held_out") return "Nobody is asked, so that askwho's effect can be measured against questions like this one.";
  const last = rounds.at(-1);
  return state !== "answered" && last?.reason && last.outcome !== "undone" ? roundText(last) : null;
}

function history({ rounds, fallback, answers }) {
  const events = [
    ...rounds.map((round) => [round.decided_at, roundText(round)]),
    ...(fallback ? [[fallback.at, `Fallback contact: ${deliveryText(fallback)}.`]] : []),
    ...answers.map((answer) => [answer.at, personLink(answer), " answered."]),
  ].sort(([first], [second]) => Date.parse(first) - Date.parse(second));
  const item = ([at, ...text]) => make("li", {}, quiet(when(at)), " ", text);
  return events.length > 0 && make("details", { className: "small" }, make("summary", {}, "History"), make("ol", {}, events.map(item)));
}

/** Returns a question's list item. `onChange` is awaited after every action on it, and after its Undo. */
export function questionCard(question, onChange) {
  const isOpen = ["waiting", "assigned", "fallback"].includes(question.state);
  const asked = (person) => {
    const canPass = isOpen && person.outcome === "no_reply";
    const passButton = canPass && button("Pass", () => pass(question, person, onChange), { ariaLabel: `Pass for ${person.name}` });
    const facts = make("div", {}, personLink(person), " ", badge(...OUTCOMES[person.outcome]), " ", make("span", { className: "quiet small" }, deliveryText(person.delivery)));
    return make("li", {}, facts, passButton);
  };
  const panel = make("div", { className: "invite", hidden: true });
  const toggleInvite = ({ target }) => {
    panel.hidden = !panel.hidden;
    target.ariaExpanded = String(!panel.hidden);
    if (!panel.hidden) invitePanel(panel, question, onChange);
  };
  const actions = [button("Assign", () => assign(question, onChange)), button("Invite somebody", toggleInvite, { ariaExpanded: "false" })];
  const { label, tone } = STATES[question.state];
  const why = explanation(question);
  return make(
    "li",
    { className: "card", tabIndex: -1 },
    make("div", { className: "line" }, postLink(question), badge(label, tone)),
    make("p", { className: "quiet small" }, [`Asked ${age(question.asked_at)}`, question.tags.join(", ")].filter(Boolean).join(" · ")),
    why && make("p", { className: "small" }, why),
    question.people.length > 0 && make("ul", { className: "asked" }, question.people.map(asked)),
    isOpen && [make("div", { className: "actions" }, actions), panel],
    history(question),
  );
}
