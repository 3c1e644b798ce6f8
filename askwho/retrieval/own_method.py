"""What a user's own method is given: a question, and a view of the index that holds only the past.

In an evaluation the index's history runs on beyond the question, so a user's method never gets the index
itself.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from askwho._util.arrays import Array
from askwho.errors import InputError
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.base import Method
from askwho.retrieval.evidence import Explanation
from askwho.retrieval.ltr.feature_frame import feature_frame
from askwho.retrieval.query import Query

if TYPE_CHECKING:
    import polars as pl

    from askwho.retrieval.known_posts import KnownPosts
    from askwho.sources import Posts


def is_users_own(method: Method) -> bool:
    """Return whether the method's class derives from none of askwho's methods, apart from `Method`."""
    kinds = (kind for kind in type(method).__mro__ if issubclass(kind, Method) and kind is not Method)
    return not any(kind.__module__.startswith("askwho.") for kind in kinds)


class KnownIndex:
    """The community as it was when a question is ranked. It moves on with the index."""

    def __init__(self, index: Index, known: "KnownPosts") -> None:
        self._index = index
        self._known = known

    @property
    def slots(self) -> int:
        """The number of people who have an answer or a document so far."""
        return self._index.slots

    @property
    def history(self) -> "KnownIndex":
        """The same view, since it holds nothing but history."""
        return self

    def ids_of(self, slots: Sequence[int] | Array) -> list[str]:
        """Return the id of the person in each slot. Raises `IndexError` for a slot that nobody has yet."""
        return self._index.history.ids_of(np.arange(self.slots)[np.asarray(slots, np.int64)])

    def posts(self) -> "pl.DataFrame":
        """Return the questions and replies so far, in time order. `slot` is null unless it is an answer."""
        return self._known.posts()

    def documents(self) -> "pl.DataFrame":
        """Return the documents so far, with a row and a `slot` for each author."""
        return self._known.documents()


class Question:
    """The question that a user's method scores people for. Each array has one number for each slot.

    Attributes:
        index: The community as it was when the question is ranked.
        id: The question's id, or None if it was given without one.
    """

    def __init__(self, query: Query, owner: "OwnMethod") -> None:
        self._query = query
        self._owner = owner
        self.index = owner.known_index
        self.id = query.id

    @cached_property
    def _fields(self) -> dict[str, Any]:
        query = self._query
        if query.text is None:
            return self._owner.known_posts.post(query.id)
        title, body = query.text
        return {"title": title, "body": body, "created_at": datetime.fromtimestamp(query.time, UTC)}

    @property
    def title(self) -> str:
        return self._fields["title"] or ""

    @property
    def body(self) -> str:
        return self._fields["body"] or ""

    @property
    def tags(self) -> list[str]:
        """The question's tags, in lower case."""
        return self._query.tags()

    @property
    def author(self) -> str | None:
        """The asker's id, or None if the index does not know them."""
        query = self._query
        return None if query.asker == ABSENT else query.index.history.people[query.asker]

    @property
    def created_at(self) -> datetime:
        """When it was asked."""
        asked: datetime = self._fields["created_at"]
        return asked

    @property
    def ranked_at(self) -> datetime:
        """When it is ranked, which is later than `created_at` for a question that has waited."""
        return datetime.fromtimestamp(self._query.time, UTC)

    @property
    def content(self) -> Array:
        """The TF-IDF cosine of the question's words with each person's profile."""
        return self._query.content.copy()

    @property
    def topical(self) -> Array:
        """The TF-IDF cosine of the question's LDA topics with each person's."""
        return self._query.topical.copy()

    def signal(self, name: str) -> Array:
        """Return the scores of the built-in method of this name, such as "bm25", "voting" or "recent"."""
        return np.array(self._owner.built_in(name).scores(self._query))

    def features(self) -> "pl.DataFrame":
        """Return the router's features, with a row for each of its candidates and their `slot`."""
        return feature_frame(self._query)


class OwnMethod(Method):
    """Runs a user's method, on a `Question` and a `KnownIndex`, and checks its scores.

    Args:
        method: The user's method.
        source: Returns the posts table, with their text.
        built_in: Returns a fitted built-in method, by name.
    """

    score_type = np.float64

    def __init__(
        self, method: Method, source: Callable[[], "Posts"], built_in: Callable[[str], Method]
    ) -> None:
        self.name = method.name
        self.method: Any = method
        self.source = source
        self.built_in = built_in

    def fit(self, index: Index) -> None:
        from askwho.retrieval.known_posts import KnownPosts

        self.known_posts = KnownPosts(index, self.source)
        self.known_index = KnownIndex(index, self.known_posts)
        self.method.fit(self.known_index)

    def scores(self, query: Query) -> Array:
        scores = np.asarray(self.method.scores(Question(query, self)), np.float64)
        if missing := int(np.isnan(scores).sum()):
            where = "" if query.id is None else f" for question {query.id}"
            raise InputError(
                f"{self.name}: scores() gave NaN for {missing:,} of {scores.size:,} people{where}: "
                "give a number, or -inf to leave somebody out"
            )
        return scores

    def chances(self, scores: Array) -> Array | None:
        chances: Array | None = self.method.chances(scores)
        return chances

    def reasons(self, query: Query, slots: Array) -> Sequence[Sequence[Explanation | str]]:
        if type(self.method).reasons is Method.reasons:
            return super().reasons(query, slots)
        return list(self.method.reasons(Question(query, self), slots))
