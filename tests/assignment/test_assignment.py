import csv
import itertools
from collections import Counter
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import askwho
from askwho import InputError, Limits, Preferences
from askwho._util.time import DAY, HOUR
from askwho.assignment.batch import assign_batch
from askwho.assignment.candidates import CandidateList
from askwho.assignment.online import OnlineAssigner


def candidates(**chances):
    people = sorted(chances, key=chances.get, reverse=True)
    values = np.array([chances[person] for person in people])
    return CandidateList(
        people, np.arange(len(people)), values, values, np.char.startswith(people, "new"), True
    )


def test_a_scarce_expert_is_kept_for_where_they_add_most():
    assigner = OnlineAssigner(Limits(per_question=1, daily_cap=1))
    easy, hard = candidates(expert=0.5, other=0.45), candidates(expert=0.6, other=0.05)
    for day in range(3):
        sent = [
            asked.people[assigner.assign(asked, day * DAY + at)[0]] for asked, at in ((easy, 0), (hard, HOUR))
        ]
    assert sent == ["other", "expert"]


def test_newcomers_get_their_share():
    limits, asked = Limits(2, 1000, newcomers=0.25), candidates(a=0.5, b=0.4, new1=0.01, new2=0.02)
    assigner = OnlineAssigner(limits)
    streamed = [assigner.assign(asked, number) for number in range(40)]
    for places in (streamed, assign_batch([asked] * 40, [0] * 40, limits, Counter())):
        assert Counter(asked.people[place] for chosen in places for place in chosen) == {
            "a": 40,
            "b": 20,
            "new2": 20,
        }


@given(
    st.lists(st.lists(st.integers(1, 99), min_size=3, max_size=3), min_size=1, max_size=4), st.integers(1, 2)
)
def test_a_backlog_is_shared_out_as_well_as_by_trying_everything(percentages, cap):
    backlog = [
        candidates(**{name: p / 100 for name, p in zip("abc", row, strict=True)}) for row in percentages
    ]
    chosen = assign_batch(backlog, [0] * len(backlog), Limits(1, cap), Counter())
    best = max(
        sum(row[pick] for row, pick in zip(percentages, picks, strict=True) if pick is not None)
        for picks in itertools.product([0, 1, 2, None], repeat=len(backlog))
        if all(picks.count(person) <= cap for person in range(3))
    )
    assert sum(
        asked.values[places].sum() for asked, places in zip(backlog, chosen, strict=True)
    ) == pytest.approx(best / 100)


def test_eval_keeps_every_limit(posts, router, tmp_path, askwho_command):
    out, away, capped, muted = router.ask("", method="recent", k=4).ids
    tag = router.person(muted).tags[0]
    (tmp_path / "limits.csv").write_text(
        f"Person;Daily cap;Away from;Away until;Opt out;Muted tags\n{out};;;;yes;\n"
        f"{away};;2000-01-01;;;\n{capped};1;;;;\n{muted};;;;;{tag.upper()}\n"
    )
    askwho.write(posts, tmp_path / "posts.parquet")
    options = ["--methods", "router,recent", "--assign", 2, "--daily-cap", 2, "--limits", "limits.csv"]
    assert (
        "capped hit" in askwho_command("eval", "posts.parquet", "--out", ".", *options, cwd=tmp_path).stdout
    )
    for method in ("router", "recent"):
        sent = pl.read_csv(tmp_path / f"{method}.assignments.csv", infer_schema=False)
        sent = sent.join(posts, left_on="question_id", right_on="id")
        loads = sent.group_by("person", pl.col("created_at").dt.date()).len()
        assert set(sent["question_id"].value_counts()["count"]) == {2}
        assert loads["len"].max() == 2 and loads.filter(person=capped)["len"].max() == 1
        assert not {out, away} & set(sent["person"]) and not (sent["person"] == sent["author"]).any()
        assert tag not in sent.filter(person=muted)["tags"].explode()


def test_a_scheduled_job_keeps_the_caps_and_asks_nobody_twice(router, tmp_path, askwho_command):
    router.save(tmp_path / "index")

    def job(people, at):
        options = [
            "--open",
            "--days",
            300,
            "--assign",
            people,
            "--daily-cap",
            1,
            "--at",
            at,
            "--out",
            "sent.csv",
        ]
        askwho_command("run", "index", *options, cwd=tmp_path)
        rows = csv.DictReader((tmp_path / "sent.csv").read_text().splitlines())
        return [(row["question_id"], row["person"]) for row in rows]

    morning, evening = job(1, "2030-01-01 08:00"), job(2, "2030-01-01 20:00")
    assert morning and max(Counter(person for _, person in morning + evening).values()) == 1
    router.save(tmp_path / "index")
    everything = morning + evening + job(3, "2030-01-02")
    assert len(set(everything)) == len(everything) > len(morning + evening)
    assert max(Counter(asked for asked, _ in everything).values()) <= 3


def test_nothing_is_remembered_when_sending_fails(router, tmp_path):
    with pytest.raises(ConnectionError), router.assigning(tmp_path) as failed:
        raise ConnectionError
    with router.assigning(tmp_path) as repeated:
        assert any(repeated.values()) and repeated == failed
    with router.assigning(tmp_path) as third:
        assert not any(third.values())


def test_away_dates_include_both_ends():
    limits = Limits(people={"a": Preferences(away=((date(2024, 1, 2), date(2024, 1, 3)),))})
    assert [limits.unavailable(date(2024, 1, day)) for day in (1, 2, 3, 4)] == [[], ["a"], ["a"], []]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("person,opted_out\na,yes", "opted_out"),
        ("person,daily_cap\na,few", "line 2"),
        ("daily_cap\n1", "person"),
    ],
)
def test_a_bad_limits_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "limits.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        Limits().with_file(tmp_path / "limits.csv")


def test_a_second_person_goes_to_the_question_least_likely_to_be_answered():
    backlog = [candidates(a=0.9, shared=0.3), candidates(b=0.4, shared=0.2)]
    # "shared" adds 0.1 * 0.3 to the first question, and 0.6 * 0.2 to the second.
    assert assign_batch(backlog, [0, 0], Limits(2, 1), Counter()) == [[0], [0, 1]]


def test_an_expert_is_not_kept_for_a_time_of_day_that_has_passed():
    assigner = OnlineAssigner(Limits(per_question=1, daily_cap=1))
    for day in range(3):
        assigner.assign(candidates(expert=0.6, other=0.05), day * DAY + HOUR)
    assert assigner.assign(candidates(expert=0.5, other=0.45), 3 * DAY + 2 * HOUR) == [0]
