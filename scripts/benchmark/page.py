"""Times, in a browser, how long each view of the page takes to be ready on a large simulated community.

    python scripts/benchmark/page.py [--folder DIR] [--questions N] [--people N] [--visits N]

The index is built on the first run and kept in the folder. It needs Chromium, its driver and Selenium.
The exit status is 1 if a view misses half a second.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import polars as pl
from headless import start_chromium
from prometheus_client.parser import text_string_to_metric_families
from selenium import webdriver
from served import Served, serving
from simulated_site import simulate_site

from askwho import Router
from askwho.store.arms import Arms
from askwho.store.assignments import Assignments
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts
from askwho.store.queues import Notifications

TARGET_MILLISECONDS = 500
ROUTED_QUESTIONS, PEOPLE_PER_QUESTION, HOLDOUT, FAILED_DELIVERIES = 2500, 3, 0.2, 100

# Runs before the page's own scripts, and records when the page last had work to do.
_WATCH = """
window.activity = { pending: 0, last: 0, failed: [] };
const touch = () => { activity.last = performance.now(); };
const original = window.fetch;
window.fetch = async (...request) => {
  activity.pending++;
  try {
    const reply = await original(...request);
    await reply.clone().arrayBuffer();
    if (!reply.ok) activity.failed.push(`${reply.status} ${reply.url}`);
    return reply;
  } finally { activity.pending--; touch(); }
};
new MutationObserver(() => requestAnimationFrame(() => setTimeout(touch)))
  .observe(document, { childList: true, subtree: true });
"""
# Goes to a view, or with null waits for the page that is loading. Gives the milliseconds and any failures.
_VISIT = """
const [hash, done] = arguments;
const start = hash === null ? 0 : performance.now();
if (hash !== null) location.hash = hash;
const timer = setInterval(() => {
  if (activity.pending || activity.last <= start || performance.now() - activity.last < 500) return;
  clearInterval(timer);
  done([activity.last - start, activity.failed]);
}, 20);
"""


class Visit(NamedTuple):
    """The milliseconds until a view was ready, and those of processor time in the service."""

    elapsed: float
    cpu: float


def build(folder: Path, questions: int, people: int) -> None:
    """Index a simulated site that ends now, with a holdout, assignments and failed deliveries."""
    posts = pl.concat(simulate_site(questions, questions * 3 // 2, people, words=60))
    is_question = pl.col("parent_id").is_null()
    end = posts.filter(is_question)["created_at"].max()
    posts = posts.filter(pl.col("created_at") <= end).with_columns(
        (pl.col("created_at") + (datetime.now(UTC) - end)).dt.cast_time_unit("ms"),
        author_name="Member " + pl.col("author"),
    )
    Router.fit(posts).save(folder)
    facts, random = open_facts(Directory(folder)), np.random.default_rng(0)
    answerers = posts.filter(~is_question)["author"].unique().sort().to_numpy()
    routed = posts.filter(is_question).tail(ROUTED_QUESTIONS).select("id", "created_at").rows()
    notifications = Notifications(facts.database)
    with facts.database.transaction():
        for number, (question, asked_at) in enumerate(routed):
            now = asked_at.timestamp()
            if Arms(facts).holds_out(question, HOLDOUT, now):
                continue
            chosen = random.choice(answerers, PEOPLE_PER_QUESTION, replace=False).tolist()
            Assignments(facts).record(question, chosen, now)
            if number >= len(routed) - FAILED_DELIVERIES:
                notifications.add(question, chosen[0], now)
        for notification in notifications.due(time.time()):
            notifications.retry(notification.id, time.time(), "the server answered 500")
            notifications.abandon(notification.id, time.time())


def views(person: str, question: str, words: str) -> dict[str, str]:
    """Return the address of each view, and of the states of a view that take most work."""
    states = {
        "Overview": ("overview", {}),
        "Questions": ("backlog", {}),
        "Questions, searched": ("backlog", {"q": words.split()[-1]}),
        "Ask, with both lists": ("ask", {"q": words}),
        "Ask, for an open question": ("ask", {"question": question}),
        "People, the roster": ("people", {}),
        "People, a profile": ("people", {"id": person}),
        "People, duplicate accounts": ("people", {"part": "merging"}),
        "Health": ("health", {}),
    }
    return {name: f"#{view}?{urlencode(params)}" for name, (view, params) in states.items()}


def cpu_milliseconds(service: Served) -> float:
    """Return the processor time that the service has used. It is little affected by other processes."""
    families = text_string_to_metric_families(service.get("/metrics").text)
    return 1000 * next(each.samples[0].value for each in families if each.name == "process_cpu_seconds")


def visit(browser: webdriver.Chrome, service: Served, address: str | None) -> Visit:
    """Time a view until it has had all its replies and has been drawn."""
    before = cpu_milliseconds(service)
    if address is None:
        browser.get(f"{service.base_url}/#ask")
    milliseconds, failed = browser.execute_async_script(_VISIT, address)
    if failed:
        raise SystemExit(f"A request failed: {failed[0]}")
    return Visit(milliseconds, cpu_milliseconds(service) - before)


def measure(folder: Path, visits: int) -> dict[str, list[Visit]]:
    """Start the service, and return each view's time on each of several tours of all views."""
    # Loading rebuilds the cache if the code has changed, which the service must not do while it is timed.
    Router.load(folder)
    with serving(folder, "--no-retraining") as service, start_chromium() as browser:
        browser.set_script_timeout(120)
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": _WATCH})
        browser.set_window_size(1200, 900)
        listed = service.json("GET", "/v1/questions")["questions"]
        question = next(each for each in listed if each["people"])
        addresses = views(question["people"][0]["id"], question["id"], question["title"])
        # The browser's own start is no part of the page's time.
        browser.get(f"{service.base_url}/health")
        times = {"The empty page, loaded": [visit(browser, service, None)]} | {name: [] for name in addresses}
        # Health comes last, because its first visit starts a process that makes the lists.
        for names in [name for name in addresses if name != "Health"], ["Health"]:
            for number in range(visits):
                for name in names:
                    # The extra parameter makes the address differ from the one that is showing.
                    times[name].append(visit(browser, service, f"{addresses[name]}&visit={number}"))
        # A service that is stopped, and not killed, also ends the process that makes the health lists.
        service.process.terminate()
        service.process.wait()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="where the index is kept (default: a temporary folder)")
    parser.add_argument("--questions", type=int, default=50_000)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--visits", type=int, default=4, help="visits to each view (default: 4)")
    options = parser.parse_args()
    name = f"askwho-page-{options.questions}-{options.people}"
    folder = options.folder or Path(tempfile.gettempdir(), name)
    if not folder.exists():
        build(folder, options.questions, options.people)
    times = measure(folder, options.visits)
    print("| View | First visit | Its CPU time | Later visits | Their CPU time |\n|---|---:|---:|---:|---:|")
    for view, (first, *later) in times.items():
        figures = [*first, *map(statistics.median, zip(*later, strict=True))]
        cells = [f"{figure:,.0f}" for figure in figures] + [""] * (4 - len(figures))
        print(f"| {view} | {' | '.join(cells)} |")
    print(f"\n{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    sys.exit(any(each.elapsed > TARGET_MILLISECONDS for visits in times.values() for each in visits))


if __name__ == "__main__":
    main()
