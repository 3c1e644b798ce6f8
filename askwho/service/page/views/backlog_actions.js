// Assigning, passing and inviting, each with Undo.

import { get, post } from "../api.js";
import { button, empty, fill, guarded, make, personLink, toast } from "../dom.js";
import { personPicker } from "../person_picker.js";

// Notifications wait this long, so that Undo can still withdraw them.
const UNDO_SECONDS = 30;

const names = (people) => new Intl.ListFormat("en").format(people.map(({ name }) => name));
const sentTo = ({ assigned, reason }) => (assigned.length ? `Assigned to ${names(assigned)}.` : `Nobody new was asked: ${reason}.`);

/** Sends an action. The list is loaded again even if it is refused, as somebody else may have changed the question. */
async function act(path, question, person, onChange) {
  try {
    return await post(path, { question: question.id, person: person?.id, delay: UNDO_SECONDS });
  } finally {
    await onChange();
  }
}

const undoing = (question, people, passer, onChange) => async () => {
  const { withdrawn, notified } = await post("undo", { question: question.id, people: people.map(({ id }) => id), passer: passer?.id });
  await onChange();
  const sentences = [
    passer && `${passer.name} has the question again.`,
    withdrawn.length && `Taken back from ${names(withdrawn)} before any message went.`,
    notified.length && `The message to ${names(notified)} has gone already, so they stay assigned.`,
  ];
  toast(sentences.filter(Boolean).join(" ") || "There was nothing left to undo.");
};

export async function assign(question, onChange) {
  const result = await act("assignments", question, null, onChange);
  toast(sentTo(result), { undo: result.assigned.length > 0 && undoing(question, result.assigned, null, onChange) });
}

export async function pass(question, person, onChange) {
  const result = await act("passes", question, person, onChange);
  toast(`${person.name} passed. ${sentTo(result)}`, { undo: undoing(question, result.assigned, person, onChange) });
}

/** Invites a person. A refusal throws before the list is loaded again, so the panel stays open for another choice. */
export async function invite(question, person, onChange) {
  const { invited } = await post("invitations", { question: question.id, person, delay: UNDO_SECONDS });
  await onChange();
  toast(`Invited ${invited.name}.`, { undo: undoing(question, [invited], null, onChange) });
}

/** Fills an element with a field for any person, and with the people whom askwho suggests. */
export function invitePanel(panel, question, onChange) {
  const picker = personPicker({ label: "Anybody of your choice", required: true });
  const onsubmit = guarded(() => invite(question, picker.person?.id ?? picker.input.value.trim(), onChange));
  const suggested = make("div");
  panel.replaceChildren(make("form", { onsubmit }, picker, make("button", {}, "Invite")), make("h3", {}, "Suggested"), suggested);
  const row = (person) =>
    make(
      "li",
      {},
      make("div", {}, personLink(person), make("div", { className: "quiet small" }, person.reasons[0])),
      button("Invite", () => invite(question, person.id, onChange), { ariaLabel: `Invite ${person.name}` }),
    );
  fill(suggested, async () => {
    const { answerers } = await get("suggestions", { question: question.id });
    return answerers.length ? make("ul", { className: "asked" }, answerers.map(row)) : empty("Everybody likely has been asked or is unavailable.");
  });
}
