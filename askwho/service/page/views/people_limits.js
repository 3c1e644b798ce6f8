// A person's limits. Only what the moderator has changed is sent, so that another's change is kept.

import { call, get } from "../api.js";
import { badge, card, field, guarded, make, toast } from "../dom.js";
import { hint, keepingFocus, redrawing, removable, splitAtCommas, without } from "./people_shared.js";

const today = () => new Date().toISOString().slice(0, 10);

function absenceText({ first, last }) {
  if (first && last) return first === last ? first : `${first} to ${last}`;
  return first ? `from ${first}, with no end` : last ? `until ${last}` : "always";
}

function status({ opt_out, daily_cap, away }) {
  if (opt_out || daily_cap === 0) return badge("Never asked", "bad");
  const isAway = away.some(({ first, last }) => (first ?? today()) <= today() && today() <= (last ?? today()));
  return isAway && badge("Away today", "warn");
}

/** Returns the values that the form's fields have for these limits. */
const fieldValues = ({ daily_cap, opt_out, muted_tags }) =>
  ({ daily_cap: String(daily_cap ?? ""), opt_out, muted_tags: muted_tags.join(", "), first: "", last: "" });

/** Returns the body of the PATCH request that leads from one set of field values to another. */
function difference(before, after) {
  const change = {};
  if (after.daily_cap !== before.daily_cap) change.daily_cap = after.daily_cap === "" ? null : Number(after.daily_cap);
  if (after.opt_out !== before.opt_out) change.opt_out = after.opt_out;
  if (after.muted_tags !== before.muted_tags) {
    const [had, has] = [before, after].map(({ muted_tags }) => splitAtCommas(muted_tags));
    Object.assign(change, { add_muted_tags: without(has, had), remove_muted_tags: without(had, has) });
  }
  if (after.first || after.last) change.add_away = [{ first: after.first || null, last: after.last || null }];
  return change;
}

/** Returns the card. Its `reload()` fetches the limits again. */
export async function limitsCard(person) {
  const path = `limits/${encodeURIComponent(person.id)}`;
  let saved = await get(path);
  const [state, absences] = [make("span"), make("div", { id: "absences", className: "actions wide" })];
  const form = make(
    "form",
    { id: "limits" },
    field("Most questions a day", { name: "daily_cap", type: "number", min: 0, max: 1e6, placeholder: "As for everybody" }),
    field("Muted tags, with commas", { name: "muted_tags" }),
    make("label", { className: "tick wide" }, make("input", { name: "opt_out", type: "checkbox" }), "Never ask this person"),
    make("h3", { className: "wide" }, "Away"),
    absences,
    field("First day (UTC)", { name: "first", type: "date", max: "9999-12-31" }),
    field("Last day (UTC)", { name: "last", type: "date", max: "9999-12-31" }),
    hint(`These are UTC days, and both are included. Leave the last day empty for no end. In UTC, today is ${today()}.`),
    make("button", {}, "Save limits"),
  );
  const property = (name) => (name === "opt_out" ? "checked" : "value");
  const typed = () => Object.fromEntries(Object.keys(fieldValues(saved)).map((name) => [name, form.elements[name][property(name)]]));

  /** Shows the service's limits, but keeps a field that has been edited since it held its `baseline` value. */
  function show(limits, baseline = fieldValues(saved)) {
    const now = typed();
    saved = limits;
    for (const [name, value] of Object.entries(fieldValues(limits))) {
      if (now[name] === baseline[name]) form.elements[name][property(name)] = value;
    }
    state.replaceChildren(status(limits) || "");
    const removeButton = (days) => removable(absenceText(days), () => removeAbsence(days));
    return keepingFocus(form, () => absences.replaceChildren(...(limits.away.length ? limits.away.map(removeButton) : [hint("No absences.")])));
  }

  const redraw = redrawing(form, show);
  const send = async (change, baseline) => redraw(await call("PATCH", path, change), baseline);

  async function removeAbsence(days) {
    await send({ remove_away: [days] });
    toast(`Removed the absence of ${person.name}: ${absenceText(days)}.`, { undo: () => send({ add_away: [days] }) });
  }

  form.onsubmit = guarded(async () => {
    const [before, after] = [fieldValues(saved), typed()];
    const change = difference(before, after);
    if (!Object.keys(change).length) return toast("Nothing has been changed.");
    const known = saved.away.map(absenceText);
    const reverse = { ...difference(after, before), remove_away: change.add_away?.filter((days) => !known.includes(absenceText(days))) };
    await send(change, after);
    toast(`Saved the limits of ${person.name}.`, { undo: () => send(reverse) });
  });
  show(saved, typed());
  return Object.assign(card(["Limits ", state], form), { reload: async () => redraw(await get(path)) });
}
