"""Assigning a backlog of questions, and recording the result in a folder beside a running service."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from askwho._util.arrays import Array
from askwho.assignment.accounts import SiteAccounts
from askwho.assignment.backlog import OpenQuestion, note_unrouted, plan_backlog
from askwho.assignment.candidates import day_at
from askwho.assignment.limits import Limits, Preferences
from askwho.assignment.policy import HELD_OUT, Policy, decision_for, refusal
from askwho.index.index import Index
from askwho.retrieval.base import Method
from askwho.retrieval.results import Answerers
from askwho.store.arms import Arms, check_holdout
from askwho.store.assignments import Assignments
from askwho.store.directory import Directory
from askwho.store.facts import Facts
from askwho.store.holds import hold_reason
from askwho.store.merges import Merges, accounts_by_person
from askwho.store.migrations import open_facts
from askwho.store.rounds import Decision, Rounds
from askwho.store.schema import POSTS


def own_limits(facts: Facts) -> dict[str, Preferences]:
    """The limits that people have set through the service, by their ids. Merged accounts share theirs."""
    stored = {person: Preferences.from_json(own) for person, own in Assignments(facts).own_limits().items()}
    return dict(_merged(facts, Limits(people=stored)).people)


def _merged(facts: Facts, limits: Limits) -> Limits:
    return limits.merged(accounts_by_person(Merges(facts).main_ids()).values())


def _limits_in_force(facts: Facts, limits: Limits) -> Limits:
    """The caller's limits, with nobody allowed more than the service would give them."""
    limits = _merged(facts, limits).with_people(own := own_limits(facts))
    daily_cap = facts.state("daily_cap")
    return limits if daily_cap is None else limits.within(Limits(daily_cap=daily_cap, people=own))


@contextmanager
def assigning(
    directory: Directory,
    index: Index,
    questions: Sequence[OpenQuestion],
    method: Method,
    limits: Limits,
    time: float,
    only: Array | None,
    accounts: SiteAccounts,
    holdout: float = 0.0,
) -> Iterator[dict[str, Answerers]]:
    """Assign a backlog, and record the assignments if the caller's block ends without an error.

    Neither scoring nor the caller's block locks the database. The assignments are reserved in one short
    transaction between the two, and are released if the block fails or the process is killed.

    Args:
        directory: The folder that records the assignments.
        index: The community's index.
        questions: The questions to assign.
        method: The fitted method that ranks the candidates.
        limits: The caller's limits. Stricter ones that the service has stored in the folder also hold.
        time: The time of the assignment, in seconds since 1970.
        only: If given, the slots of the only people who may be chosen.
        accounts: Who has an account on which site. Nobody else is assigned a site's questions.
        holdout: The share of questions to leave unrouted. The arms stay drawn even if the block fails.

    Yields:
        The people newly assigned to each question, by question id. Questions that are held, part of a flood
        or in the holdout are left out.
    """
    check_holdout(holdout)
    # A folder without an index can keep the assignments of a router that is only in memory.
    is_bare = directory.path.is_dir() and not directory.format()
    facts = directory.connect(create=True) if is_bare else open_facts(directory)
    sent = Assignments(facts)
    with directory.locked(name="assign"):
        sent.release_reserved()
        with facts.database.transaction():
            decisions = _not_to_route(facts, accounts.facts, questions, limits, holdout, time)
        questions = [question for question in questions if question.id not in decisions]
        policy = Policy(index, accounts, sent, _limits_in_force(facts, limits), time)
        planned = plan_backlog(policy, questions, method, only)
        tags = []
        for question, (chosen, _) in zip(questions, planned, strict=True):
            query = question.query(index)
            chosen.about(query, facts)
            tags.append(query.tags())
        with facts.database.transaction():
            in_force = _limits_in_force(facts, limits)
            full = {each.id for each in questions if len(sent.asked(each.id)) >= limits.per_question}
            assigned = _reserve(facts, in_force, time, questions, tags, [chosen for chosen, _ in planned])
        for question, (_, why_nobody) in zip(questions, planned, strict=True):
            if question.id not in full:
                decisions[question.id] = decision_for(len(assigned[question.id]), why_nobody)
        note_unrouted(decisions.values())
        try:
            yield assigned
            with facts.database.transaction():
                sent.issue_reserved()
                for id, decision in decisions.items():
                    Rounds(facts.database).record(id, decision, time)
        finally:
            sent.release_reserved()


def _not_to_route(
    folder: Facts,
    posts: Facts,
    questions: Sequence[OpenQuestion],
    limits: Limits,
    holdout: float,
    time: float,
) -> dict[str, Decision]:
    """Return why each question that is refused or held out is so. `posts` is the index's own store."""
    decisions = {}
    for question in questions:
        if refused := refusal(posts, question.id, limits):
            decisions[question.id] = refused
        elif Arms(folder).holds_out(question.id, holdout, time):
            decisions[question.id] = HELD_OUT
    return decisions


def _reserve(
    facts: Facts,
    limits: Limits,
    time: float,
    questions: Sequence[OpenQuestion],
    tags: Sequence[Sequence[str]],
    planned: Sequence[Answerers],
) -> dict[str, Answerers]:
    """Record the planned assignments that are still allowed. The service may have made others meanwhile."""
    sent, day, assigned = Assignments(facts), day_at(time), {}
    load, posts = sent.load(time), facts.get(POSTS, [question.id for question in questions])
    for question, its_tags, people in zip(questions, tags, planned, strict=True):
        ids, positions, post = people.ids, [], posts.get(question.id)
        has_ended = post is not None and (post.absent or post.closed_at or post.deleted_at)
        if ids and not has_ended and not hold_reason(facts, question.id):
            asked = sent.asked(question.id)
            own = Limits(people={id: limits.people[id] for id in ids if id in limits.people})
            free = set(sent.not_forgotten(ids)) - {*asked, *own.unavailable(day, its_tags)}
            positions = [
                position for position, id in enumerate(ids) if id in free and load[id] < limits.cap(id)
            ]
            positions = positions[: max(limits.per_question - len(asked), 0)]
        assigned[question.id] = people.only(positions)
        sent.record(question.id, assigned[question.id].ids, time, issued=False)
        load.update(assigned[question.id].ids)
    return assigned
