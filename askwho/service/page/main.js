// The page's frame: it shows the view that the address names.
//
// A view is a module that exports `render(container, params)`, which may be async. The container is new and
// empty at each call, and `params` is the address's URLSearchParams. The view adds its own <h1>, before its
// first `await`. If it throws, the error is shown in the container.

import { get } from "./api.js";
import { button, make, problem } from "./dom.js";
import { current, href, refresh } from "./navigation.js";
import * as ask from "./views/ask.js";
import * as backlog from "./views/backlog.js";
import * as health from "./views/health.js";
import * as overview from "./views/overview.js";
import * as people from "./views/people.js";

const VIEWS = {
  overview: { label: "Overview", module: overview },
  backlog: { label: "Questions", module: backlog },
  ask: { label: "Ask", module: ask },
  people: { label: "People", module: people },
  health: { label: "Health", module: health },
};
const FIRST_VIEW = "overview";

const byId = (id) => document.getElementById(id);
let shown = null;

function showTitle() {
  document.title = [VIEWS[shown].label, byId("community").textContent, "askwho"].filter(Boolean).join(" · ");
}

async function showCommunity() {
  if (byId("community").textContent) return;
  byId("community").textContent = (await get("community")).name;
  showTitle();
}

async function show() {
  const { view, params } = current();
  const name = Object.hasOwn(VIEWS, view) ? view : FIRST_VIEW;
  const isOtherView = shown !== null && shown !== name;
  shown = name;
  const link = ([key, { label }]) => make("a", { href: href(key), ariaCurrent: key === name ? "page" : null }, label);
  byId("nav").replaceChildren(...Object.entries(VIEWS).map(link));
  showTitle();

  // A late reply to an earlier view fills that view's container, which has left the page.
  const container = make("section", { id: `${name}-view`, tabIndex: -1, ariaBusy: "true" });
  byId("view").replaceChildren(container);
  if (isOtherView) scrollTo(0, 0);
  if (document.activeElement === document.body) container.focus({ preventScroll: true });
  try {
    await Promise.all([VIEWS[name].module.render(container, params), showCommunity()]);
  } catch (error) {
    container.append(problem(error.message, button("Try again", refresh)));
  }
  container.ariaBusy = "false";
}

addEventListener("hashchange", show);
show();
