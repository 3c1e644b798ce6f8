"""Assigning a backlog all at once."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from askwho.assignment.candidates import CandidateList
from askwho.assignment.limits import Limits


def assign_jointly(
    offers: Sequence[CandidateList], taken: Sequence[int], limits: Limits, load: Counter[str]
) -> list[list[int]]:
    """For each question, the places in its offers of those who get it.

    `taken` is how many each question has been sent to, and `load` how many each person has had today.
    It goes in rounds. Each gives every question at most one more person, and is solved exactly for the
    largest rise in the expected number of questions answered.
    """
    chosen: list[list[int]] = [[] for _ in offers]
    load = Counter(load)
    room = sum(max(limits.per_question - count, 0) for count in taken)

    def fill(seat: int, only_newcomers: bool, most: int) -> int:
        options = [
            (question, place, person, offer.values[place] * (1 - offer.values[chosen[question]]).prod())
            for question, offer in enumerate(offers)
            if taken[question] + len(chosen[question]) <= seat
            for place, person in enumerate(offer.people)
            if load[person] < limits.cap(person)
            and place not in chosen[question]
            and (offer.is_newcomer[place] or not only_newcomers)
        ]
        picked = _best_matching(options, limits, load)[:most] if options and most > 0 else []
        for question, place, person, _ in picked:
            chosen[question].append(place)
            load[person] += 1
        return len(picked)

    owed = round(limits.newcomers * room)
    for seat in range(limits.per_question):
        owed -= fill(seat, True, owed)
    for seat in range(limits.per_question):
        fill(seat, False, room)
    return [sorted(places) for places in chosen]


Option = tuple[int, int, str, float]


def _best_matching(options: list[Option], limits: Limits, load: Counter[str]) -> list[Option]:
    """One person a question, within everyone's room; the largest gain first."""
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    questions, _, people, gains = zip(*options, strict=True)
    names, columns = np.unique(people, return_inverse=True)
    each = np.ones(len(options)), np.arange(len(options))
    rooms = [limits.cap(person) - load[person] for person in names.tolist()]
    constraints = [
        LinearConstraint(sparse.csr_array((each[0], (rows, each[1]))), ub=most)
        for rows, most in ((questions, 1), (columns, rooms))
    ]
    # A matching's linear programme has whole-numbered corners, so none need be asked for.
    solved = milp(-np.array(gains) - 1e-5, constraints=constraints, bounds=Bounds(0, 1))
    return sorted((options[place] for place in np.flatnonzero(solved.x > 0.5)), key=lambda option: -option[3])
