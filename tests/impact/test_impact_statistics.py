import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from askwho.impact.survival import Outcomes, answered_within, curves, primary_test

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "scripts/reproduce/impact.py"))
drawn_outcomes, rates = SIMULATION["drawn_outcomes"], SIMULATION["rates"]
NEVER = np.inf


def outcomes(routed, held_out, followed=200.0):
    hours = np.array([*routed, *held_out], float)
    arms = np.arange(len(hours)) >= len(routed)
    return Outcomes(arms, np.full(len(hours), 0.5), hours, np.broadcast_to(followed, len(hours)))


def test_an_open_question_counts_for_as_long_as_it_was_followed():
    # One of four is answered, one leaves, and then one of the remaining two is answered.
    given = outcomes([1, NEVER, 5, NEVER], [NEVER], [30, 2, 30, 30, 30])
    assert answered_within(given, 24).routed.value == pytest.approx(1 - 3 / 4 * 1 / 2)
    assert answered_within(given, 168) is None
    assert [curve.median().value for curve in curves(given, 24)] == [5, None]


@pytest.mark.parametrize("answered", [0, 3, 10])
def test_without_censoring_the_interval_is_wilsons(answered):
    share = answered_within(outcomes([2] * answered + [NEVER] * (10 - answered), [1]), 24).routed
    assert (share.low, share.high) == pytest.approx(
        stats.binomtest(answered, 10).proportion_ci(method="wilson")
    )


def test_without_an_effect_one_run_in_twenty_finds_one_even_if_the_share_changes():
    found = rates(200, **SIMULATION["SCENARIOS"]["no effect, the share and the community change"])
    assert 0.02 <= found["effect reported"] <= 0.09
    assert 0.91 <= found["day's interval holds"] <= 0.99


def test_the_verdict_has_the_effects_direction():
    given = drawn_outcomes(np.random.default_rng(0), 1000, 0.4)
    assert primary_test(given).verdict == "faster"
    assert primary_test(given._replace(held_out=~given.held_out)).verdict == "slower"


def test_the_questions_that_it_asks_for_are_about_enough():
    random = np.random.default_rng(0)
    early = primary_test(drawn_outcomes(random, 200, 0))
    assert early.verdict == "too_early"
    planned = 200 + early.questions_needed
    assert primary_test(drawn_outcomes(random, int(planned * 0.7), 0)).verdict == "too_early"
    assert primary_test(drawn_outcomes(random, int(planned * 1.4), 0)).verdict != "too_early"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "arms", [([1], []), ([], [NEVER]), ([NEVER], [NEVER]), ([1], [1]), ([1] * 8, [NEVER] * 8)]
)
def test_a_handful_of_questions_is_too_early(arms):
    test = primary_test(outcomes(*arms))
    assert test.verdict == "too_early" and test.questions_needed > 100


def test_a_community_without_a_holdout_does_not_wait_for_scipy_stats():
    script = (
        "import sys, numpy; from askwho.impact import measure, survival; "
        "print(survival.primary_test(survival.Outcomes(*[numpy.zeros(0)] * 4)).verdict, "
        "'scipy.stats' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "no_holdout",
        "False",
    ]
