// Merging accounts, and undoing that. The service records a merge at once, and rebuilds its index afterwards.

import { get, latestOnly, post } from "../api.js";
import { button, card, counted, empty, fill, guarded, make, personLink, quiet, toast } from "../dom.js";
import { current, replace } from "../navigation.js";
import { personPicker } from "../person_picker.js";
import { hint, keepingFocus, redrawing } from "./people_shared.js";

const PAGE_SIZE = 10;
const MOST_SHOWN = 1000;
const POLL_MILLISECONDS = 1000;
const EFFECT = "A merged person has the answers of all their accounts, one daily count, and the strictest of their limits. It can be undone.";

const account = (each) => [personLink(each), " ", quiet(`id ${each.id}`, each.posts !== undefined && ` · ${counted(each.posts, "post")}`)];
const names = (accounts) => accounts.map(({ name }) => name).join(" and ");
const ids = (accounts) => ({ accounts: accounts.map(({ id }) => id) });

/** Returns the actions that merge accounts and separate one from its person. Each then calls `changed`. */
function mergeActions(changed) {
  async function send(path, accounts) {
    await post(path, ids(accounts));
    await changed();
  }
  return {
    async merge(accounts) {
      await send("merges", accounts);
      toast(`${names(accounts)} are now one person, with the id ${accounts[0].id}.`, { undo: () => send("merges/undo", accounts) });
    },
    async separate(main, other) {
      await send("merges/undo", [other]);
      toast(`Separated ${other.name} (id ${other.id}) from ${main.name}.`, { undo: () => send("merges", [main, other]) });
    },
  };
}

/** Returns a notice that is shown while the index is rebuilt. Its `watch()` shows it, and `done` follows the rebuild. */
function rebuildNotice(done) {
  const text = "The index is being rebuilt. Routing goes on meanwhile, and profiles and lists show the change when it is done.";
  const notice = make("p", { className: "notice", role: "status", hidden: true }, text);
  let timer;
  notice.watch = () => {
    notice.hidden = false;
    clearTimeout(timer);
    timer = setTimeout(check, POLL_MILLISECONDS);
  };
  const check = guarded(async () => {
    if (!notice.isConnected) return;
    // The service may be restarting, in which case the next check finds it.
    const { rebuilding } = await get("merges", { limit: 1 }).catch(() => ({ rebuilding: true }));
    if (rebuilding) return notice.watch();
    notice.hidden = true;
    await done();
  });
  return notice;
}

function mergedRow([main, ...others], { separate }) {
  const otherLine = (other) => {
    const action = button("Separate", () => separate(main, other), { ariaLabel: `Separate ${other.name}, id ${other.id}` });
    return make("div", { className: "line account" }, make("span", {}, quiet("also "), account(other)), action);
  };
  return make("li", {}, make("div", {}, account(main)), others.map(otherLine));
}

function suggestionRow({ accounts, grounds }, { merge }) {
  const action = button("Merge", () => merge(accounts), { ariaLabel: `Merge ${names(accounts)}` });
  const lines = accounts.map((each) => make("div", {}, account(each)));
  return make("li", { className: "line account" }, make("div", {}, lines, make("div", { className: "small" }, `Why: ${grounds}`)), action);
}

/** Returns a form that merges the `fixed` people with those chosen in a picker for each label. */
function mergeForm(fixed, labels, { merge }) {
  const pickers = labels.map((label) => personPicker({ label }));
  const onsubmit = guarded(async () => {
    const accounts = [...fixed, ...pickers.map((picker) => picker.person)];
    if (accounts.includes(null)) throw new Error("Choose each account from the list that opens as you type.");
    if (accounts[0].id === accounts[1].id) throw new Error("That is the same account twice. Choose another one.");
    await merge(accounts);
    for (const picker of pickers) picker.clear();
  });
  return make("form", { id: "merge-form", onsubmit }, pickers, make("button", {}, "Merge"), hint(EFFECT));
}

/** Returns a list that `fetchPage(limit)` fills with a `total` and `rows`. Its `load()` fetches it again. */
function growingList(id, whenEmpty, fetchPage) {
  const list = make("div", { id });
  const newest = latestOnly();
  // The address keeps the length, so that Back from a profile finds the list as it was.
  let limit = Math.min(Math.max(parseInt(current().params.get(id)) || 0, PAGE_SIZE), MOST_SHOWN);
  const showMore = () => {
    limit = Math.min(2 * limit, MOST_SHOWN);
    replace("people", { ...Object.fromEntries(current().params), [id]: limit });
    return list.load();
  };
  list.build = async () => {
    const { total, rows } = await fetchPage(limit);
    if (!total) return [empty(whenEmpty)];
    const more = [quiet(`${rows.length} of ${total.toLocaleString("en")}`), limit < MOST_SHOWN && button("Show more", showMore)];
    return [make("ul", { className: "rows" }, rows), ...(total > rows.length ? [make("div", { className: "actions" }, more)] : [])];
  };
  list.load = () => keepingFocus(list, async () => list.replaceChildren(...(await newest(list.build()))));
  return list;
}

/** Returns the card with one person's accounts. `changed` is called whenever their profile may have changed. */
export async function accountsCard(person, changed) {
  const [list, notice] = [make("ul", { id: "merged", className: "rows" }), rebuildNotice(changed)];
  async function load() {
    const { people, rebuilding } = await get("merges", { person: person.id });
    await keepingFocus(element, () => list.replaceChildren(...people.map((accounts) => mergedRow(accounts, actions))));
    if (rebuilding) notice.watch();
  }
  const actions = mergeActions(redrawing(list, () => Promise.all([load(), changed()])));
  const element = card("Accounts", notice, list, mergeForm([person], ["Another account of this person"], actions));
  await load();
  return element;
}

export async function renderMerging(container) {
  const notice = rebuildNotice(() => toast("The index has been rebuilt."));
  const actions = mergeActions(redrawing(notice, () => Promise.all([merged.load(), suggested.load()])));
  const merged = growingList("merged", "No accounts have been merged.", async (limit) => {
    const { total, people, rebuilding } = await get("merges", { limit });
    if (rebuilding) notice.watch();
    return { total, rows: people.map((accounts) => mergedRow(accounts, actions)) };
  });
  const suggested = growingList("suggested", "No two accounts look like one person.", async (limit) => {
    const { total, pairs } = await get("merges/suggestions", { limit });
    return { total, rows: pairs.map((pair) => suggestionRow(pair, actions)) };
  });
  const caution = hint("These go by names alone, and namesakes exist, so look at both profiles first. The upper account's name and id are kept.");
  const byHand = card("Merge two accounts", mergeForm([], ["Account to keep", "Their other account"], actions));
  container.append(notice, make("div", { className: "columns" }, card("May be one person", caution, suggested), make("div", {}, byHand, card("Merged", merged))));
  await Promise.all([merged, suggested].map((list) => fill(list, list.build)));
}
