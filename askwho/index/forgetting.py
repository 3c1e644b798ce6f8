"""A history made anew without some people, down to the words that only they used."""

from collections.abc import Collection, Iterator

import numpy as np

from askwho.index.analyser import Analyser, Counted
from askwho.index.arrays import Array
from askwho.index.batch import FACTS, POSTS_A_BATCH, QUESTION, Batch
from askwho.index.history import PARENT_FACTOR, History, are_forgotten
from askwho.index.ledger import NEWEST
from askwho.index.strings import ABSENT, digests, pack


def forgotten_people(history: History, fingerprints: Collection[str]) -> Array:
    """For each person, and last for `ABSENT`, whether they are to go."""
    return np.r_[are_forgotten(history.people.since(0), fingerprints), False]


def history_without(old: History, fingerprints: Collection[str]) -> History:
    """Each post's newest version is taken in again. Of their posts, only answered questions stay, emptied."""
    posts, rows = old.posts.array, old.links.array[:, NEWEST]
    rows = np.sort(rows[rows != ABSENT])
    theirs = forgotten_people(old, fingerprints)[posts["author"][rows]]
    is_answered = np.isin(posts["id"][rows], posts["thread"][rows[~theirs]])
    kept = ~theirs | is_answered
    order = np.argsort(posts["time"][rows[kept]], kind="stable")
    new = History(Analyser(old.analyser.language))
    new.forgotten = sorted(fingerprints)
    new.append_counted(_parts(old, rows[kept][order], theirs[kept][order]))
    return new


def _shortest_spellings(analyser: Analyser) -> Array:
    """By term."""
    sizes = np.diff(analyser.spellings.starts[: len(analyser.spellings) + 1])
    order = np.argsort(-sizes, kind="stable")
    shortest = np.zeros(len(analyser.terms) + 1, np.int32)
    shortest[analyser.term_of.array[order]] = order
    return shortest


def _parts(old: History, rows: Array, theirs: Array) -> Iterator[tuple[Batch, Counted, Array]]:
    spelling_of, described = _shortest_spellings(old.analyser), set()

    def description(person: int) -> str:
        if person == ABSENT or person in described or (row := old.description_of.array[person]) == ABSENT:
            return ""
        described.add(person)
        terms, counts = old.descriptions[row]
        return " ".join(old.analyser.spellings.take(spelling_of[terms].repeat(counts.astype(int))))

    for start in range(0, len(rows), POSTS_A_BATCH):
        part, emptied = rows[start : start + POSTS_A_BATCH], theirs[start : start + POSTS_A_BATCH]
        posts, facts = old.posts.array[part], np.zeros(len(part), FACTS)
        for name in ("kind", "accepted", "closed", "score", "time", "version"):
            facts[name] = posts[name]
        facts["closed"] |= emptied
        facts["deleted"] = np.where(posts["live"], np.nan, posts["version"])
        authors = np.where(emptied, ABSENT, posts["author"])
        parents = pack(old.ids.take(np.where(posts["kind"] == QUESTION, ABSENT, posts["thread"])))
        batch = Batch(
            facts,
            pack(old.ids.take(posts["id"])),
            parents,
            pack(old.people.take(authors)),
            pack(old.labels.take(np.where(authors == ABSENT, ABSENT, old.name_of.array[authors]))),
            pack(old.labels.take(np.where(emptied, ABSENT, posts["title"]))),
            pack(old.labels.take(np.where(emptied, ABSENT, posts["url"]))),
            pack([""] * 3 * len(part)),
            pack(text for person in authors.tolist() for text in ("", description(person), "")),
        )
        owners, terms, counts = old.texts.cells(part[~emptied])
        sizes = np.zeros(len(part), np.int64)
        sizes[~emptied] = np.bincount(owners, minlength=(~emptied).sum())
        used, keys = np.unique(terms, return_inverse=True)
        counted = Counted(pack(old.analyser.spellings.take(spelling_of[used])), sizes.cumsum(), keys, counts)
        # With its old digest, a post that is exported again counts as unchanged.
        yield (
            batch,
            counted,
            np.where(emptied, 0, posts["digest"] - PARENT_FACTOR * digests(parents, len(part))),
        )
