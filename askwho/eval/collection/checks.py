"""Checks that a collection's parts fit each other and the index."""

from collections.abc import Collection, Iterable, Mapping

from askwho.errors import InputError
from askwho.eval.collection.inputs import Topic
from askwho.index.index import Index

Qrels = Mapping[str, Mapping[str, int]]
Pools = Mapping[str, Collection[str]]


def examples(ids: Iterable[str]) -> str:
    """Return the first three ids, quoted, for a message."""
    quoted = [repr(name) for name in ids]
    return ", ".join(quoted[:3]) + (", ..." if len(quoted) > 3 else "")


def check(
    index: Index,
    topics: Mapping[str, Topic],
    qrels: Qrels,
    pools: Pools | None,
    known: Collection[str],
    min_grade: int,
) -> list[str]:
    """Return a note on each mismatch that affects the figures.

    `known` holds those judged and pooled people whom the index can rank.

    Raises:
        InputError: The parts fit so badly that the figures would mean nothing.
    """
    judged = {topic: qrels[topic] for topic in topics if topic in qrels}
    if not judged:
        raise InputError(
            f"none of the topics ({examples(topics)}) is in the qrels ({examples(qrels)}): use the same ids"
        )
    relevant = {
        topic: [person for person, grade in grades.items() if grade >= min_grade]
        for topic, grades in judged.items()
    }
    if not any(relevant.values()):
        raise InputError(f"nobody has a grade of {min_grade} or more: check the qrels and the minimum grade")
    notes = []

    def note(ids: Iterable[str], text: str) -> None:
        if distinct := dict.fromkeys(ids):
            notes.append(f"{text}: {len(distinct):,} ({examples(distinct)})")

    kinds: dict[str, Pools] = {"relevant": relevant, "judged": judged, "pooled": pools or {}}
    noted: set[str] = set()
    for kind, lists in kinds.items():
        people = dict.fromkeys(person for topic in topics for person in lists.get(topic, ()))
        unknown = [person for person in people if person not in known]
        if people and len(unknown) == len(people):
            raise InputError(
                f"none of the {kind} people ({examples(people)}) has an answer or a document in the index: "
                "use the ids of its authors"
            )
        note(
            (person for person in unknown if person not in noted),
            f"{kind.capitalize()} people with no answer or document in the index, never listed",
        )
        noted.update(unknown)
    if pools is not None:
        if without := [topic for topic in judged if topic not in pools]:
            raise InputError(f"there is no pool for topic {examples(without)}: give one for each topic")
        note((topic for topic in pools if topic not in topics), "Pools without a topic, left out")
        note(
            (topic for topic, people in relevant.items() if not set(people).issubset(pools[topic])),
            "Topics with a relevant person outside their pool, who counts as missed",
        )
    note(
        (topic for topic in topics if topic not in qrels), "Topics without judgements, left out of the means"
    )
    note((topic for topic in qrels if topic not in topics), "Judged topics without a text, left out")
    note(
        (topic for topic, people in relevant.items() if not people),
        "Topics with nobody relevant, which count as 0 and have no AUC",
    )
    note(
        (topic for topic, people in relevant.items() if 0 < len(people) == len(judged[topic])),
        "Topics with nobody judged non-relevant, which have no AUC and inflated judged-only measures",
    )
    note(
        (
            name
            for name, topic in topics.items()
            if topic.time is not None and topic.time < index.last_post_at
        ),
        "Topics dated before the index's last post, whose answers the methods may have seen",
    )
    return notes
