import json

import pytest
from threads import FIVE_THREADS, answer, question

from askwho import Router
from askwho.assignment.limits import Preferences
from askwho.cli import main

YEARS_LATER = 24 * 365 * 2


@pytest.fixture
def small():
    """Wine rests on one person, and two people share beer."""
    posts = []
    for number in range(4):
        for tag, person in (("wine", "vintner"), ("beer", f"brewer{number % 2}")):
            posts.append(question(f"{tag}{number}", "asker", number, "Help", tags=[tag]))
            posts.append(answer(f"re-{tag}{number}", f"{tag}{number}", person, number + 1))
    return Router.fit(posts)


def thin(router):
    return {cover.topic: cover.id for cover in router.thin_topics()}


def test_a_few_new_posts_leave_the_judgement_of_an_old_export(small):
    before = small.coverage()
    assert (before.judged, thin(small)) == (2, {"wine": "vintner"})
    small.update([question("new", "asker", YEARS_LATER, "Help", tags=["cider"])])
    assert small.coverage() == before
    small.update([answer("re-new", "new", "presser", YEARS_LATER + 1)])
    assert small.coverage() == before


def test_a_community_that_has_woken_up_is_judged_as_it_is_now(small):
    for number in range(5):
        small.update([question(f"new{number}", "asker", YEARS_LATER + number, "Help", tags=["cider"])])
        small.update([answer(f"re-new{number}", f"new{number}", "presser", YEARS_LATER + number + 1)])
    assert thin(small) == {"cider": "presser"}


@pytest.mark.parametrize("own", [Preferences(opt_out=True), Preferences(daily_cap=0)])
def test_people_who_are_never_asked_are_no_cover(small, own):
    small.preferences = {"vintner": own, "brewer0": own}
    assert thin(small) == {"wine": None, "beer": "brewer1"}


def test_experts_says_when_there_is_too_little_to_judge(tmp_path, capsys):
    Router.fit(FIVE_THREADS[:4]).save(tmp_path / "index")
    main(["experts", str(tmp_path / "index")])
    assert "too little to judge" in capsys.readouterr().out
    main(["experts", str(tmp_path / "index"), "--json"])
    assert json.loads(capsys.readouterr().out)["topics_judged"] == 0
