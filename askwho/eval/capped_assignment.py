"""How well questions reach an answerer when nobody may be asked too often."""

from dataclasses import replace

from askwho.assignment.candidates import candidate_list, day_at
from askwho.assignment.limits import Limits
from askwho.assignment.online import OnlineAssigner
from askwho.eval.testset import TestSet
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query

# Other daily caps that are tried alongside, for the report's curve.
CURVE_CAPS = (1, 2, 3, 5, 10, 20)


class Trial:
    """One method's assignments for a stream of questions, under the chosen cap and some others."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        caps = sorted({*CURVE_CAPS, limits.daily_cap})
        self._dispatchers = {cap: OnlineAssigner(replace(limits, daily_cap=cap)) for cap in caps}
        self._sent: dict[int, dict[str, list[str]]] = {cap: {} for cap in caps}

    def assign(self, question: str, query: Query, method: Method) -> None:
        full = max(dispatcher.full(query.time) for dispatcher in self._dispatchers.values())
        offers = candidate_list(query, method, self.limits, day_at(query.time), spare=full)
        for cap, dispatcher in self._dispatchers.items():
            self._sent[cap][question] = [
                offers.people[place] for place in dispatcher.assign(offers, query.time)
            ]

    @property
    def assignments(self) -> list[tuple[str, str]]:
        return [
            (question, who)
            for question, people in self._sent[self.limits.daily_cap].items()
            for who in people
        ]

    def hit_rates(self, tests: TestSet) -> dict[int, float]:
        """By daily cap: the share of test questions that were sent to somebody who answered."""
        truth = list(zip(tests.questions["id"], tests.answerers, strict=True))
        return {
            cap: sum(not answerers.keys().isdisjoint(sent[question]) for question, answerers in truth)
            / len(truth)
            for cap, sent in self._sent.items()
        }
