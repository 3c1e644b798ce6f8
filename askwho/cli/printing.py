"""Prints results to a terminal. Control characters are removed from users' text."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from askwho._util.progress import logger
from askwho._util.text import MAX_TITLE
from askwho._util.text import harmless as harmless

if TYPE_CHECKING:
    from askwho.retrieval.results import Answerers


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=lambda timestamp: timestamp.isoformat()))


def print_answerers(answerers: "Answerers", passages: bool = False) -> None:
    """Print each person with their reasons. With `passages`, quote and link the posts that those cite."""
    for rank, person in enumerate(answerers, 1):
        who = person.name if person.name == person.id else f"{person.name} (id {person.id})"
        score = f"score {person.score:.3g}" if person.chance is None else f"{person.chance:.1%} chance"
        print(f"{rank:2}. {harmless(who)}, {score}")
        for reason in person.evidence:
            print(f"      {harmless(reason.text)}")
            for post in reason.posts if passages else ():
                if post.passage != post.title:
                    print(f"        > {harmless(post.passage)}")
                if post.url:
                    print(f"          {harmless(post.url)}")


def print_note(note: str | None) -> None:
    """Print a warning about the results to stderr, if there is one."""
    if note:
        logger.info("%s", note)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows in aligned columns, shortening long cells."""
    cleaned = [[harmless(cell, MAX_TITLE) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cleaned, strict=True)]
    for row in cleaned:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
