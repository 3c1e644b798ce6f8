"""Batch assignment: greedy rounds of maximum-weight bipartite b-matching between questions and people."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askwho.assignment.candidates import CandidateList
from askwho.assignment.limits import Limits

# Added to every gain, so that an assignment with no gain is still preferred to none.
_MIN_GAIN = 1e-5


class _Edge(NamedTuple):
    """A possible assignment. `gain` is how much it raises the chance that the question is answered."""

    question: int
    position: int  # in the question's candidate list
    person: str
    gain: float


def assign_batch(
    candidate_lists: Sequence[CandidateList], taken: Sequence[int], limits: Limits, load: Counter[str]
) -> list[list[int]]:
    """Assign many questions together.

    Each round gives every question at most one more person, and is solved exactly for the largest rise in
    the expected number of questions answered. The newcomers' share is assigned first.

    Args:
        candidate_lists: Each question's candidates.
        taken: How many people each question has been sent to already.
        limits: The workload limits.
        load: How many questions each person has had today. It is not changed.

    Returns:
        For each question, the positions in its candidate list of the people chosen, in ascending order.
    """
    chosen: list[list[int]] = [[] for _ in candidate_lists]
    load = Counter(load)
    vacancies = sum(max(limits.per_question - count, 0) for count in taken)

    def run_round(round_number: int, only_newcomers: bool, most: int) -> int:
        """Make at most `most` assignments, and return how many were made."""
        edges = []
        for question, candidates in enumerate(candidate_lists):
            if taken[question] + len(chosen[question]) > round_number:
                continue
            unanswered = (1 - candidates.values[chosen[question]]).prod()
            edges += [
                _Edge(question, position, person, candidates.values[position] * unanswered)
                for position, person in enumerate(candidates.people)
                if load[person] < limits.cap(person)
                and position not in chosen[question]
                and (candidates.is_newcomer[position] or not only_newcomers)
            ]
        picked = _best_matching(edges, limits, load)[:most] if edges and most > 0 else []
        for edge in picked:
            chosen[edge.question].append(edge.position)
            load[edge.person] += 1
        return len(picked)

    owed_to_newcomers = round(limits.newcomers * vacancies)
    for round_number in range(limits.per_question):
        owed_to_newcomers -= run_round(round_number, True, owed_to_newcomers)
    for round_number in range(limits.per_question):
        run_round(round_number, False, vacancies)
    return [sorted(positions) for positions in chosen]


def _best_matching(edges: list[_Edge], limits: Limits, load: Counter[str]) -> list[_Edge]:
    """Choose at most one edge a question, within people's caps. Returns them by descending gain."""
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    questions, _, people, gains = zip(*edges, strict=True)
    names, person_numbers = np.unique(people, return_inverse=True)
    capacities = [limits.cap(person) - load[person] for person in names.tolist()]
    ones, columns = np.ones(len(edges)), np.arange(len(edges))
    constraints = [
        LinearConstraint(sparse.csr_array((ones, (questions, columns))), ub=1),
        LinearConstraint(sparse.csr_array((ones, (person_numbers, columns))), ub=capacities),
    ]
    # The constraints are totally unimodular, so the linear programme has an integral solution.
    solved = milp(-np.array(gains) - _MIN_GAIN, constraints=constraints, bounds=Bounds(0, 1))
    return sorted((edges[number] for number in np.flatnonzero(solved.x > 0.5)), key=lambda edge: -edge.gain)
