import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from served import as_json, serving
from service_checks import killed, replayed

import askwho


def test_a_real_month_through_the_api_gives_replays_lists(shared_data, tmp_path):
    served, expected = replayed(askwho.read(shared_data / "formats/stackexchange/cardano"), tmp_path)
    assert served == expected and len(expected) > 40


def test_kills_lose_no_acknowledged_write(posts, folder):
    writes, lost = killed(posts, folder, 3)
    assert writes > 5 and lost == []


def test_caps_hold_under_concurrent_requests_and_a_second_service_is_refused(
    folder, new_question, askwho_command
):
    options = "--daily-cap=2 --no-retraining --no-needs-evidence --active-days=0 --min-chance=0 --per-asker=0"
    with serving(folder, *options.split()) as service, ThreadPoolExecutor(8) as pool:
        receipts = pool.map(
            lambda post: service.json("POST", "/v1/posts", post), [new_question() for _ in range(40)]
        )
        sent = Counter(person["id"] for receipt in receipts for person in receipt["assigned"])
        assert max(sent.values()) == 2 and sent.total() == 120
        assert {load["id"]: load["today"] for load in service.json("GET", "/v1/load")} == sent
        assert "another `askwho serve`" in askwho_command("serve", folder, "--port", 0, status=2).stderr


def test_retraining_swaps_in_without_a_failed_request_or_a_lost_post(posts, tmp_path):
    askwho.Router.fit(posts.head(120)).save(tmp_path)
    later, question = list(map(as_json, posts.slice(120, 150).to_dicts())), {"title": "A dense loaf"}
    with serving(tmp_path) as service:
        for post in later:
            service.json("POST", "/v1/posts", post)
        # The swap has happened once the service ranks as the folder's retrained index does.
        deadline = time.time() + 100
        while True:
            served = service.json("POST", "/v1/ask", question)
            assert served["answerers"]
            saved = askwho.Router.load(tmp_path)
            if saved.index.refreshed > 120 and served == saved.ask(**question).as_json():
                break
            assert time.time() < deadline, "the retrained index was never swapped in"
            time.sleep(0.3)
        assert "askwho_index_loads_total 1.0" not in service.get("/metrics").text
        assert "askwho_upkeep_failures_total 0.0" in service.get("/metrics").text
        assert all(service.get(f"/v1/posts/{post['id']}").is_success for post in later)
    index = askwho.Router.load(tmp_path).index
    assert index.refreshed > 120 and index.position == 270


def test_no_request_that_the_schema_suggests_is_a_server_error(folder):
    with serving(folder, "--no-retraining") as service:
        schema = schemathesis.openapi.from_url(f"{service.base_url}/openapi.json")
        operations = [found.ok() for found in schema.get_all_operations()]
        assert len(operations) >= 15
        for operation in operations:
            for mode in schemathesis.GenerationMode:

                @settings(max_examples=20, suppress_health_check=list(HealthCheck))
                @given(operation.as_strategy(generation_mode=mode))
                def check(case):
                    case.call_and_validate(checks=[not_a_server_error])

                if mode.is_positive or operation.body:
                    check()


def test_forgetting_leaves_nothing_and_later_imports_bring_nothing_back(
    posts, tmp_path, new_question, askwho_command
):
    busiest = posts.drop_nulls("parent_id")["author"].mode()[0]
    theirs, marks = pl.col("author") == busiest, [b"ident-zq", b"name-zq", b"wordzq", b"titlezq", b"livezq"]
    table = askwho.read(
        posts.head(500).with_columns(
            author=pl.when(theirs).then(pl.lit("ident-zq")).otherwise("author"),
            author_name=pl.when(theirs).then(pl.lit("name-zq")).otherwise("author_name"),
            body=pl.when(theirs).then(pl.col("body") + " wordzq").otherwise("body"),
            title=pl.when(theirs).then(pl.col("title") + " titlezq").otherwise("title"),
        )
    )
    askwho.Router.fit(table).save(tmp_path)

    def traces():
        stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        return [mark for mark in marks if mark in stored]

    with serving(tmp_path, "--no-retraining") as service:
        own = new_question(id="own", author="ident-zq", title="livezq titlezq", created_at="2023-05-01")
        service.json("POST", "/v1/posts", own)
        service.json("PUT", "/v1/limits/ident-zq", {"daily_cap": 9})
        assert traces() == marks
        askwho_command("forget", tmp_path, "ident-zq")
        assert traces() == [] and service.get("/v1/people/ident-zq").status_code == 404
        assert (
            service.json("POST", "/v1/posts", own | {"id": "reply", "parent_id": "1"})["outcome"] == "ignored"
        )
        service.json("POST", "/v1/posts", own)
    router = askwho.Router.load(tmp_path)
    others = table.filter(pl.col("author") != "ident-zq")
    assert router.update(others).repeated == len(others)
    emptied = table.filter((pl.col("author") != "ident-zq") | pl.col("parent_id").is_null())
    emptied = emptied.with_columns(
        pl.when(pl.col("author") != "ident-zq").then(pl.col("author", "title", "body", "tags"))
    )
    rebuilt = askwho.Router.fit(emptied)
    ours, expected = (each.ask("dense loaf", k=999, method="bm25") for each in (router, rebuilt))
    assert ours.ids == expected.ids and ours.scores == pytest.approx(expected.scores)
    router.update(table)
    router.save(tmp_path)
    assert traces() == []
    askwho.Router.fit(table).save(tmp_path)
    assert traces() == []
