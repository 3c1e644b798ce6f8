// The view "Health": the posts and people that need a look, with the reasons.

import { get } from "../api.js";
import { badge, button, card, empty, make, personLink, postLink, problem } from "../dom.js";
import { refresh } from "../navigation.js";

const POLL_MILLISECONDS = 1000;
const SHOWN_AT_FIRST = 3;

function entry(finding, list) {
  const percent = Math.round(finding.chance * 100);
  const name = list.about_people ? personLink(finding) : postLink({ title: finding.name, url: finding.url });
  const chance = finding.chance !== null && badge(`${percent ? percent : "under 1"}% chance`);
  const reasons = finding.reasons.map((reason) => make("li", {}, reason));
  return make("li", {}, make("div", { className: "line" }, name, chance), make("ul", { className: "reasons small" }, reasons));
}

function listCard(list) {
  if (list.unavailable) return card(list.heading, empty(`Not available: ${list.unavailable}.`));
  const about = make("p", { className: "quiet small" }, `What is predicted: ${list.label}. `, list.findings.length > 0 && list.notes.join(" "));
  if (!list.findings.length) return card(list.heading, about, empty("Nothing to list at present."));
  const rows = (findings) => make("ol", { className: "rows" }, findings.map((finding) => entry(finding, list)));
  const rest = list.findings.slice(SHOWN_AT_FIRST);
  const more = rest.length > 0 && make("details", {}, make("summary", {}, `${rest.length} more`), rows(rest));
  return card(list.heading, about, rows(list.findings.slice(0, SHOWN_AT_FIRST)), more);
}

function statusOf({ made_at, making, failed }) {
  const when = made_at && new Date(made_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  return [
    made_at && `These lists are from ${when}, your time.`,
    making && (made_at ? "Newer ones are being made." : "The lists are being made, and will appear here one by one. A large community takes a few minutes."),
    failed && "The last attempt to make lists failed, and the service's log says why. Come back in five minutes to try again.",
  ].filter(Boolean).join(" ");
}

export async function render(container) {
  const status = make("p", { className: "health-status", role: "status" });
  const lists = make("div", { className: "columns" });
  const caveat = "These are guesses from the community's own history, for a person to review. “Usually” means for a typical post or person here.";
  container.append(make("h1", {}, "Health"), make("p", { className: "quiet" }, caveat), status, lists);

  let shownFrom = null;
  const shownTasks = new Set();
  async function update() {
    const health = await get("community/health");
    if (!shownFrom) {
      shownFrom = health.made_at;
      // The first lists are added as they are made. Empty ones wait, so that they come last.
      const added = health.lists.filter((list) => !shownTasks.has(list.task) && (shownFrom || list.findings.length));
      const emptyLast = added.toSorted((one, other) => !one.findings.length - !other.findings.length);
      lists.append(...emptyLast.map(listCard));
      for (const list of added) shownTasks.add(list.task);
    }
    // Lists that somebody is reading are not replaced under them.
    if (health.made_at !== shownFrom && !health.making) {
      return status.replaceChildren("Newer lists are ready. ", button("Show them", refresh));
    }
    const text = statusOf({ ...health, made_at: shownFrom });
    if (status.textContent !== text) status.textContent = text;
    const showError = (error) => status.replaceWith(problem(error.message, button("Try again", refresh)));
    if (health.making) setTimeout(() => container.isConnected && update().catch(showError), POLL_MILLISECONDS);
  }
  await update();
}
