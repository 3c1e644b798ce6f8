// The view "Overview": what needs attention, and whether routing helps.

import { get } from "../api.js";
import { badge, card, counted, day, empty, fill, make, personLink, quiet, table } from "../dom.js";
import { href } from "../navigation.js";
import { answeredOverTime, invitationShares } from "./impact_charts.js";

const ROWS_SHOWN = 6;
const STALE_SYNC_HOURS = 24;
const MINUTES_IN = { year: 525_960, month: 43_830, day: 1440, hour: 60, minute: 1 };
const OPEN_STATES = {
  waiting: "Nobody is asked yet",
  assigned: "Somebody is asked",
  fallback: "Asking has ended without an answer",
  held: "On hold",
  held_out: "Left alone, to measure impact",
};
const VERDICTS = {
  faster: ["Yes", "good"],
  slower: ["No, it slows answers", "bad"],
  no_difference: ["No effect found", "warn"],
};

const number = (count) => count.toLocaleString("en");
const note = (...children) => make("p", { className: "quiet small" }, children);
const questionsLink = (params, text) => make("a", { href: href("backlog", params) }, text);
const minutesBetween = (moment, now) => (Date.parse(now) - Date.parse(moment)) / 60_000;
const withId = (id, element) => Object.assign(element, { id });

function ago(moment, now) {
  const minutes = minutesBetween(moment, now);
  const [unit, length] = Object.entries(MINUTES_IN).find(([, each]) => minutes >= each) ?? [];
  return unit ? `${counted(Math.floor(minutes / length), unit)} ago` : "just now";
}

/** Returns a table of the first rows, with the others folded away. `total` also counts rows that were not sent. */
function shortTable(header, rows, total) {
  const [first, rest] = [rows.slice(0, ROWS_SHOWN), rows.slice(ROWS_SHOWN)];
  const more = total > rows.length ? `The next ${number(rest.length)}, of ${number(total)} in all` : `${number(rest.length)} more`;
  return [table(header, first), rest.length > 0 && make("details", {}, make("summary", {}, more), table(header, rest))];
}

const stat = (heading, value, ...details) => card(heading, make("strong", {}, value), make("p", { className: "quiet" }, details));

function syncStat({ sync, now }) {
  if (!sync.connected) {
    return stat("Newest post", sync.last_post_at ? ago(sync.last_post_at, now) : "none", "Not connected to a site, so it does not sync.");
  }
  const isStale = sync.succeeded_at && minutesBetween(sync.succeeded_at, now) > 60 * STALE_SYNC_HOURS;
  return stat("Last sync", sync.succeeded_at ? ago(sync.succeeded_at, now) : "never",
    sync.error ? badge("The latest one failed", "bad") : isStale ? badge("Out of date", "warn")
      : sync.last_post_at && `Newest post: ${ago(sync.last_post_at, now)}`);
}

function stats(overview) {
  const { questions, load, deliveries } = overview;
  return make("div", { className: "stats" },
    stat("Open questions", questionsLink({}, number(questions.open)), `${number(questions.this_week)} from the last 7 days`),
    stat("Invitations today", number(load.today), load.full ? badge(`${counted(load.full, "person is", "people are")} full`, "warn") : "Nobody is full"),
    stat("Failed deliveries", number(deliveries.failed), `${number(deliveries.retrying)} being retried, ${number(deliveries.waiting)} to be sent`),
    withId("sync", syncStat(overview)));
}

function questionsCard({ states, open, oldest_at }) {
  const rows = Object.entries(OPEN_STATES)
    .filter(([state]) => states[state])
    .map(([state, label]) => [questionsLink({ state }, label), number(states[state])]);
  return card("Waiting for an answer",
    table(["State", "Questions"], rows, "No question is waiting."),
    open > 0 && note(questionsLink({ order: "oldest" }, "The oldest"), ` was asked on ${day(oldest_at)}.`));
}

function loadCard({ busiest, people }) {
  const mark = ({ today, daily_cap }) =>
    today > daily_cap ? badge("Over the cap", "bad") : today > 0 && today === daily_cap && badge("Full", "warn");
  const rows = busiest.map((load) => [personLink(load), [`${load.today} of ${load.daily_cap} `, mark(load)], number(load.week)]);
  if (!people) return card("Load", empty("Nobody has been invited in the last 7 days."));
  return card("Load", note("Invitations for each person, against their daily cap. Days are in UTC."), shortTable(["Person", "Today", "7\u00a0days"], rows, people));
}

function topicsCard({ summary, judged, thin, topics }) {
  const cover = (topic) => (topic.id === null ? badge("Nobody", "bad") : [personLink(topic), " ", quiet(`(${Math.round(100 * topic.share)}% of answers)`)]);
  const rows = topics.map((topic) => [topic.topic, number(topic.questions), cover(topic)]);
  return card("Topics with thin cover",
    make("p", {}, summary),
    judged > 0 && note("Only people who answered in the 90 days before then count, and not those who opted out."),
    thin > 0 && shortTable(["Topic", "Questions", "Rests on"], rows, thin));
}

function deliveriesCard({ failed, retrying, troubles }, now) {
  const rows = troubles.map((each) => [[
    each.person === null ? "The fallback contact" : personLink({ id: each.person, name: each.name }),
    " about ",
    questionsLink({ q: each.question }, each.title ?? `question ${each.question}`),
    note(`Queued ${ago(each.created_at, now)}, ${counted(each.attempts, "attempt")}: ${each.cause}`),
  ], each.status === "failed" ? badge("Given up", "bad") : badge("Retrying", "warn")]);
  return card("Failed deliveries", rows.length ? shortTable(["Message to", "State"], rows, failed + retrying) : empty("No delivery has failed."));
}

async function status() {
  const overview = await get("overview");
  return [
    overview.sync.error && make("p", { className: "notice" }, `Nothing is sent until a sync succeeds. The latest one failed: ${overview.sync.error}`),
    stats(overview),
    make("div", { className: "columns" },
      make("div", {}, withId("waiting", questionsCard(overview.questions)), withId("load", loadCard(overview.load))),
      make("div", {}, withId("thin-topics", topicsCard(overview.topics)), withId("deliveries", deliveriesCard(overview.deliveries, overview.now)))),
  ];
}

function armsTable([header, ...rows]) {
  const cell = (text) => {
    const [value, interval] = text.split(/(?=\()/);
    return [value, interval && make("div", { className: "quiet small" }, interval)];
  };
  return [table(header, rows.map((cells) => cells.map(cell))), note("Held-out questions are left alone at random, for comparison. Brackets and bands are 95% intervals.")];
}

async function impact() {
  const { verdict, summary, invitations_summary, total, curves, table: arms } = await get("impact/summary");
  return [
    make("p", {}, verdict in VERDICTS && [badge(...VERDICTS[verdict]), " "], summary),
    arms && make("div", { className: "columns" },
      curves && make("div", {}, make("h3", {}, "Questions answered"), answeredOverTime(curves)),
      make("div", {}, armsTable(arms))),
    total.invitations > 0 && [make("h3", {}, "What came of the invitations"), make("p", {}, invitations_summary), invitationShares(total)],
  ];
}

export async function render(container) {
  const [top, bottom] = [make("div"), make("div")];
  container.append(make("h1", {}, "Overview"), top, withId("impact", card("Does routing help?", bottom)));
  await Promise.all([fill(top, status), fill(bottom, impact)]);
}
