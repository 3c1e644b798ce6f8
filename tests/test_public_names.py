"""Every Python name and keyword that the user docs of version 0.1 showed still works."""

import inspect
import pkgutil
from datetime import UTC, datetime

import polars as pl
import pytest

import askwho
from askwho import community, sources
from askwho.sources.simulated import simulate

# Each documented callable, with the parameters that it had in that version, in order.
CALLS = {
    "askwho:read": "columns pull_requests site",
    "askwho:write": "posts path",
    "askwho:forget": "folder person",
    "askwho:cluster": "address",
    "askwho:evaluate": "posts methods",
    "askwho:Router.fit": "posts until",
    "askwho:Router.load": "",
    "askwho:Router.save": "",
    "askwho:Router.ask": "title body tags asker at k method only exclude",
    "askwho:Router.ask_many": "k method",
    "askwho:Router.update": "posts",
    "askwho:Router.experts": "topic k",
    "askwho:Router.assigning": "limits",
    "askwho.sources:read": "columns pull_requests site",
    "askwho.sources:write": "posts path",
    "askwho.sources:write_table": "frame path",
    "askwho.sources:parse_moment": "moment",
    "askwho.community:evaluate_grid": "",
    "askwho.community:report": "posts path",
}


@pytest.mark.parametrize("name", CALLS)
def test_a_documented_call_keeps_its_parameters(name):
    documented = CALLS[name].split()
    parameters = inspect.signature(pkgutil.resolve_name(name)).parameters
    assert [parameter for parameter in parameters if parameter in documented] == documented


def test_reading_and_writing(posts, tmp_path):
    sources.write(posts, tmp_path / "posts.parquet")
    again = sources.read(tmp_path / "posts.parquet")
    assert again["id"].to_list() == posts["id"].to_list()
    assert "questions 900" in str(again.summary)
    assert isinstance(again.side.people, pl.DataFrame)
    assert len(sources.read_questions([{"id": "q", "title": "Why?"}])) == 1
    assert sources.parse_moment("2024-03-01") == datetime(2024, 3, 1, tzinfo=UTC)
    with pytest.raises(askwho.InputError):
        askwho.read(tmp_path / "missing.csv")


def test_asking(router):
    people = router.ask("Why is my sourdough loaf so dense?", tags=["sourdough"], asker="42", k=5)
    best = people[0]
    assert (best.id, best.score) == (people.ids[0], people.scores[0])
    assert best.name and best.reasons and 0 < best.chance < 1
    assert "The index ends on" in people.note
    [same] = router.ask_many(
        [{"title": "Why is my sourdough loaf so dense?", "tags": ["sourdough"], "author": "42"}], 5
    )
    assert same.ids == people.ids
    assert len(router.experts("sourdough", 3)) == 3
    assert router.person(best.id)
    assert isinstance(router.thin_topics(), list)


def test_saving_updating_assigning_and_forgetting(tmp_path):
    folder = tmp_path / "index"
    askwho.Router.fit(simulate(questions=100), until=None, language="english").save(folder)
    router = askwho.Router.load(folder)
    question = {"id": "q", "parent_id": None, "author": "ann", "created_at": "2024-07-01", "title": "Moss?"}
    counts = router.update([question])
    assert (counts.new, counts.edited, counts.deleted, counts.repeated) == (1, 0, 0, 0)
    router.save(folder)

    first, second = router.ask("Moss?", k=2).ids
    (tmp_path / "limits.csv").write_text(f"person,opt_out\n{second},yes\n")
    people = {first: askwho.Preferences(opt_out=True)}
    limits = askwho.Limits(per_question=2, daily_cap=3, people=people, needs_evidence=False)
    with router.assigning(folder, limits=limits.with_file(tmp_path / "limits.csv")) as assigned:
        assert len(set(assigned["q"].ids) - {first, second}) == 2

    askwho.forget(folder, first)
    assert first not in askwho.Router.load(folder).ask("Moss?").ids


def test_evaluating_your_own_method(posts, tmp_path):
    class WordsAndTopics(askwho.Method):
        name = "words-and-topics"

        def fit(self, index):
            assert index.slots > 0

        def scores(self, query):
            assert len(query.index.history.ids_of(range(query.index.slots))) == len(query.content)
            return query.content * query.topical

    evaluation = askwho.evaluate(
        posts,
        methods=[WordsAndTopics(), "active"],
        cut="2024-03-01",
        protocol="frozen",
        candidates=None,
        sample=40,
        depth=20,
        ablation=False,
        retraining=True,
        limits=None,
    )
    low, high = evaluation.intervals["words-and-topics"]["mrr"]
    assert low < evaluation["words-and-topics"]["mrr"] < high
    assert 0 <= evaluation.p_values["active"]["mrr"] <= 1
    assert "words-and-topics" in str(evaluation)
    evaluation.write(tmp_path / "results")
    assert (tmp_path / "results" / "words-and-topics.run").exists()


def test_community_health(posts, tmp_path):
    closed = posts.with_columns(closed_at=pl.when(pl.col("title").str.contains("worry")).then("created_at"))
    model = community.Model.fit("moderation", closed)
    model.save(tmp_path / "closing")
    finding = next(iter(community.Model.load(tmp_path / "closing").findings(closed, k=5)))
    assert finding.id == next(iter(model.findings(k=5))).id
    assert 0 <= finding.chance <= 1 and finding.reasons is not None
    assert 0 <= model.check("best beer???", body="plz tell me").chance <= 1

    assessment = community.evaluate("stars", posts, protocol="paper", weeks=2)
    assert community.evaluate("moderation", closed)["auc"] > 0.9  # One word of the title decides.
    assert len(assessment.predictions) > 0
