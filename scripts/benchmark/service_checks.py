"""Checks on a community that the service ranks as `eval` does, and that killing it loses no write."""

import argparse
import random
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from itertools import count, groupby

import httpx
import polars as pl
from served import as_json, question_of, serving

import askwho

DEPTH = 10


def replayed(
    posts: pl.DataFrame, folder: str, days: int = 30
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Return the last days' lists by question, from the API and from `eval`, with retraining off in both."""
    # Evaluation uses no self-description, and the API takes no comment.
    posts = askwho.read(pl.DataFrame(posts))
    cut = (posts["created_at"].max() - timedelta(days=days)).replace(
        hour=0, minute=0, second=0, microsecond=0
    )
    askwho.Router.fit(posts, until=cut).save(folder)
    evaluation = askwho.evaluate(posts, "router", cut=cut, retraining=False, depth=DEPTH)
    run = evaluation.runs["router"]
    lists = ([run.people[place] for place in places if place >= 0] for places in run.lists)
    expected, served = dict(zip(evaluation.tests.questions["id"], lists, strict=True)), {}
    later = map(as_json, posts.filter(pl.col("created_at") >= cut).iter_rows(named=True))
    with serving(folder, "--no-retraining") as service:
        # A question knows only the posts strictly before it.
        for timestamp, rows in groupby(later, lambda row: row["created_at"]):
            for row in (rows := list(rows)):
                if row["id"] in expected:
                    found = service.json("POST", "/v1/ask", question_of(row, at=timestamp, k=DEPTH))
                    served[row["id"]] = [person["id"] for person in found["answerers"]]
            for row in rows:
                service.json("POST", "/v1/posts", row)
    return served, expected


def killed(posts: pl.DataFrame, folder: str, kills: int) -> tuple[int, list[str]]:
    """Kill the service at random times during writes. Returns the count acknowledged, and the ids lost."""
    rng, numbers = random.Random(0), count(1)
    questions = posts.filter(pl.col("parent_id").is_null()).tail(500).to_dicts()
    written: dict[str, dict] = {}
    assigned: dict[str, list[str]] = {}
    caps: dict[str, int] = {}

    def write(service: httpx.Client) -> None:
        id, source = f"written-{(number := next(numbers))}", rng.choice(questions)
        if number % 5 == 0:
            service.json("PUT", f"/v1/limits/{id}", {"daily_cap": number})
            caps[id] = number
            return
        row = {"id": id, "author": source["author"], "created_at": datetime.now(UTC).isoformat(), "body": id}
        row |= (
            {"parent_id": source["id"]} if number % 2 else {"title": source["title"], "tags": source["tags"]}
        )
        assigned[id] = [person["id"] for person in service.json("POST", "/v1/posts", row)["assigned"]]
        written[id] = row

    for _ in range(kills):
        with serving(folder, "--daily-cap", 1000) as service:
            write(service)
            threading.Timer(rng.uniform(0, 0.5), service.process.kill).start()
            try:
                while True:
                    write(service)
            except httpx.TransportError:
                pass
    with serving(folder) as service:
        lost = [
            id
            for id, row in written.items()
            if service.get(f"/v1/posts/{id}").json().get("body") != row["body"]
        ]
        lost += [
            id for id, cap in caps.items() if service.json("GET", f"/v1/limits/{id}")["daily_cap"] != cap
        ]
        assignees = {}
        while found := service.json("GET", f"/v1/questions?limit=1000&offset={len(assignees)}")["questions"]:
            assignees |= {
                question["id"]: [person["id"] for person in question["people"]] for question in found
            }
    lost += [id for id, people in assigned.items() if people and assignees.get(id) != people]
    ids = askwho.Router.load(folder).index.history.ids
    return len(written) + len(caps), lost + [id for id in written if ids.number(id) < 0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=("replay", "kills"))
    parser.add_argument("source")
    parser.add_argument("--kills", type=int, default=100)
    options = parser.parse_args()
    table = askwho.read(options.source)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if options.check == "replay":
            served, expected = replayed(table, scratch)
            failed = [id for id in expected if served[id] != expected[id]]
            print(f"{len(expected) - len(failed):,} of {len(expected):,} lists are the same")
        else:
            askwho.Router.fit(table).save(scratch)
            writes, failed = killed(table, scratch, options.kills)
            print(f"{options.kills} kills, {writes:,} acknowledged writes, {len(failed)} lost")
    raise SystemExit(bool(failed))
