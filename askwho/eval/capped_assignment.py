"""Simulated online assignment: how often a question reaches an answerer when people have daily caps."""

from dataclasses import replace

from askwho.assignment.candidates import candidate_list, day_at
from askwho.assignment.limits import Limits
from askwho.assignment.online import OnlineAssigner
from askwho.eval.testset import TestSet
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query

# These daily caps are simulated as well as the chosen one, for the report's curve.
CURVE_CAPS = (1, 2, 3, 5, 10, 20)


class CappedSimulation:
    """One method's assignments for a stream of questions, under the chosen daily cap and `CURVE_CAPS`."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        caps = sorted({*CURVE_CAPS, limits.daily_cap})
        self._assigners = {cap: OnlineAssigner(replace(limits, daily_cap=cap)) for cap in caps}
        self._sent: dict[int, dict[str, list[str]]] = {cap: {} for cap in caps}

    def assign(self, question: str, query: Query, method: Method) -> None:
        """Assign the question with this id under every cap. Questions must come in time order."""
        at_cap = max(assigner.count_at_cap(query.time) for assigner in self._assigners.values())
        candidates = candidate_list(query, method, self.limits, day_at(query.time), spare=at_cap)
        for cap, assigner in self._assigners.items():
            chosen = assigner.assign(candidates, query.time)
            self._sent[cap][question] = [candidates.people[position] for position in chosen]

    @property
    def assignments(self) -> list[tuple[str, str]]:
        """The (question id, person id) pairs that were assigned under the chosen cap."""
        sent = self._sent[self.limits.daily_cap]
        return [(question, person) for question, people in sent.items() for person in people]

    def hit_rates(self, tests: TestSet) -> dict[int, float]:
        """Return, for each daily cap, the share of test questions that were sent to a true answerer."""
        judged = list(zip(tests.questions["id"], tests.answerers, strict=True))
        rates = {}
        for cap, sent in self._sent.items():
            hits = sum(not answerers.keys().isdisjoint(sent[question]) for question, answerers in judged)
            rates[cap] = hits / len(judged)
        return rates
