"""Checks `askwho impact` on simulated communities, in which the true effect of routing is known.

One community is played through the dispatcher. Many more are drawn as waiting times alone, to count how often
the test finds an effect and how often the intervals hold the truth.
"""

import argparse
import heapq
import tempfile
from pathlib import Path

import numpy as np

import askwho
from askwho._util.time import HOUR
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex, iso_timestamp
from askwho.dispatch.settings import DispatchSettings
from askwho.impact.survival import ALPHA, DAY_HOURS, WEEK_HOURS, Outcomes, answered_within, primary_test
from askwho.sources.simulated import simulate

# Unprompted, half of the questions are ever answered, after a day on average.
UNPROMPTED, UNPROMPTED_HOURS = 0.5, 24
# The effect is the chance that a question's invitations bring an answer. It comes after this long on average.
INVITED_HOURS = 8
# The chance that the last person invited to a question passes on it.
PASSES = 0.2


def waits(random, chance, mean_hours: float, size: int) -> np.ndarray:
    """Draw exponential waits in hours. With the rest of the chance, a wait never ends."""
    return np.where(random.random(size) < chance, random.exponential(mean_hours, size), np.inf)


def true_difference(effect: float, hours: float) -> float:
    """Return how much routing adds to the share that is answered within so many hours."""
    unanswered = 1 + UNPROMPTED * np.expm1(-hours / UNPROMPTED_HOURS)
    return float(-unanswered * effect * np.expm1(-hours / INVITED_HOURS))


def play(folder: Path, questions: int, effect: float, holdout: float, seed: int = 0) -> None:
    """Index a simulated history in `folder`, and then send the dispatcher a new question every hour."""
    random, history = np.random.default_rng(seed), askwho.read(simulate(300, seed))
    askwho.Router.fit(history).save(folder)
    live = LiveIndex(str(folder))
    with live.writing():
        # The arms depend on the store's id, which is otherwise random.
        live.facts.set_state("store_id", f"simulation {seed}")
    settings = DispatchSettings(limits=askwho.Limits(daily_cap=24), holdout=holdout)
    dispatcher, start = Dispatcher(live, settings), live.router.index.clock + HOUR
    examples = history.filter(history["parent_id"].is_null()).select("title", "tags").to_dicts()
    unprompted = waits(random, UNPROMPTED, UNPROMPTED_HOURS, questions)
    invited = waits(random, effect, INVITED_HOURS, questions)
    # Each event is an hour, a question's number, and the author of an answer or "" for the question itself.
    events = [(float(number), number, "") for number in range(questions)]
    with live.writing():
        while events and events[0][0] < questions:
            hour, number, author = heapq.heappop(events)
            id, now = f"new-{number}", start + hour * HOUR
            post = {"created_at": iso_timestamp(now)}
            if author:
                post |= {"id": f"{id}-{author}", "parent_id": id, "author": author}
                dispatcher.receive(post | {"body": "Lower the temperature, and give it twice as long."}, now)
                continue
            post |= examples[number % len(examples)] | {
                "id": id,
                "parent_id": None,
                "author": f"asker-{number}",
            }
            people = [person["id"] for person in dispatcher.receive(post, now)["assigned"]]
            heapq.heappush(events, (hour + unprompted[number], number, f"passer-by-{number}"))
            if people:
                heapq.heappush(events, (hour + invited[number], number, people[0]))
            if len(people) > 1 and random.random() < PASSES:
                dispatcher.pass_on(id, people[-1], now)


def drawn_outcomes(
    random, questions: int, effect: float, shares=(0.2,), unprompted=(UNPROMPTED,)
) -> Outcomes:
    """Draw the outcomes of one question an hour. Each share and unprompted chance lasts equally long."""
    share, chance = (np.repeat(values, questions // len(values)) for values in (shares, unprompted))
    held_out, followed = random.random(questions) < share, np.arange(questions, 0, -1.0)
    hours = np.minimum(
        waits(random, chance, UNPROMPTED_HOURS, questions),
        waits(random, effect * ~held_out, INVITED_HOURS, questions),
    )
    return Outcomes(held_out, share, np.where(hours <= followed, hours, np.inf), followed)


def rates(runs: int, questions: int, effect: float, seed: int = 0, **community) -> dict[str, float]:
    """Return the shares of runs with p below 0.05, with a verdict of an effect, and with true intervals."""
    random, found = np.random.default_rng(seed), []
    for _ in range(runs):
        outcomes = drawn_outcomes(random, questions, effect, **community)
        test, holds = primary_test(outcomes), []
        for hours in (DAY_HOURS, WEEK_HOURS):
            gap = answered_within(outcomes, hours).difference
            holds.append(gap.low <= true_difference(effect, hours) <= gap.high)
        found.append([test.p_value < ALPHA, test.verdict in ("faster", "slower"), *holds])
    names = "p < 0.05", "effect reported", "day's interval holds", "week's interval holds"
    return dict(zip(names, np.mean(found, axis=0).tolist(), strict=True))


SCENARIOS = {
    "no effect, 1,000 questions": {"questions": 1000, "effect": 0},
    "no effect, 300 questions": {"questions": 300, "effect": 0},
    "no effect, the share and the community change": {
        "questions": 1000,
        "effect": 0,
        "shares": (0.5, 0.1),
        "unprompted": (0.3, 0.7),
    },
    "effect 0.2, 1,000 questions": {"questions": 1000, "effect": 0.2},
    "effect 0.4, 1,000 questions": {"questions": 1000, "effect": 0.4},
}

if __name__ == "__main__":
    from communities import markdown

    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--runs", type=int, default=1000, help="how many runs of each scenario")
    arguments.add_argument("--out", type=Path, help="write the played community's report to this HTML file")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        play(folder := Path(temporary, "a simulated community"), questions=1000, effect=0.4, holdout=0.2)
        impact = askwho.measure_impact(folder)
    print(impact.summary, *impact.arms_table(), impact.invitations_summary, sep="\n")
    for hours in (DAY_HOURS, WEEK_HOURS):
        print(f"Planted difference within {hours:g} hours: {true_difference(0.4, hours):+.1%}")
    if options.out:
        options.out.write_text(impact.html(), encoding="utf-8")
    print(markdown("simulated", {name: rates(options.runs, **given) for name, given in SCENARIOS.items()}))
