"""Reasons as data. The posts that they cite are looked up in the index, and quoted from the store."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askwho._util.html import web_link
from askwho._util.text import iso_date, shortened
from askwho.index.corpus.batch import DOCUMENT, UNDATED, document_id, document_row_id
from askwho.retrieval.evidence import Explanation, thread_rows
from askwho.retrieval.query import Query
from askwho.retrieval.snippets import snippet
from askwho.store.database import BusyError
from askwho.store.facts import Facts
from askwho.store.schema import DOCUMENTS, ID_SEPARATOR, POSTS


@dataclass(frozen=True)
class CitedPost:
    """A post or document that a person wrote on the subject.

    Attributes:
        id: Its id.
        title: Its title. A reply has its question's.
        url: Its web address, or else its question's, or None.
        date: Its UTC day, such as "2024-01-31", or None for an undated document.
        passage: Its best-matching sentence or two as plain text, or the title if there is no text.
    """

    id: str
    title: str
    url: str | None
    date: str | None
    passage: str


@dataclass(frozen=True)
class Reason:
    """One reason for listing a person.

    Attributes:
        kind: "topic" (their posts on the subject), "documents" (their documents on it), "no_topic" (they
            have neither), "activity", "timing", "asker", or "other" for a text from your own method.
        text: A short phrase for the reader.
        posts: The posts that it cites.
    """

    kind: str
    text: str
    posts: list[CitedPost]


class Citations:
    """Looks up the posts that the reasons for one question cite."""

    def __init__(self, query: Query, facts: Facts) -> None:
        # A copy does not keep the query's signals alive.
        self._query, self._facts = query.copy(), facts

    @cached_property
    def _weights(self) -> dict[int, float]:
        key_terms = self._query.copy().expertise.key_terms
        return dict(zip(key_terms.terms.tolist(), key_terms.shares.tolist(), strict=True))

    def reasons(self, explanations: Sequence[Explanation]) -> list[Reason]:
        """Return one person's reasons with their posts."""
        return [Reason(kind, text, list(map(self._post, rows))) for kind, text, rows in explanations]

    def _post(self, row: int) -> CitedPost:
        history = self._query.index.history
        posts, threads = history.posts.array, thread_rows(history, np.array([row]))
        post, title = posts[row], shortened(history.titles(threads)[0])
        id, is_document = history.ids[post["id"]], post["kind"] == DOCUMENT
        own_url, thread_url = history.labels.take(posts["url"][[row, threads[0]]])
        body = self._body(id, is_document)
        return CitedPost(
            id=document_id(id) if is_document else id,
            title=title,
            url=web_link(own_url or thread_url),
            date=None if post["time"] == UNDATED else iso_date(post["time"]),
            passage=(body and snippet(body, history.analyser, self._weights)) or title,
        )

    def _body(self, id: str, is_document: bool) -> str | None:
        table = POSTS
        if is_document:
            # A thread that explains a subject is a document without an author in its id, and a stored post.
            row_id = document_row_id(id)
            table, id = (POSTS, document_id(id)) if row_id.endswith(ID_SEPARATOR) else (DOCUMENTS, row_id)
        # The service answers without passages rather than wait for another process's transaction.
        with suppress(BusyError):
            return next((row.body for row in self._facts.current(table, [id]).values()), None)
        return None
