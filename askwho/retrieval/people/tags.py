"""The names that tags are shown under."""

import re

from askwho._util.arrays import Array
from askwho._util.text import shortened
from askwho.index.index import Index

# A Discourse topic has the tag `category-5`, and also `category:support` if its export gave the name.
_NUMBERED_CATEGORY = re.compile(r"category-\d+")
_NAMED_CATEGORY = "category:"
_QUESTIONS_READ = 50


def tag_names(index: Index, tags: Array) -> dict[int, str]:
    """Return the name of each tag term, in order. A category appears once, by name if it has one."""
    names = {}
    for tag, name in zip(tags.tolist(), index.history.analyser.shown_many(tags), strict=True):
        if _NUMBERED_CATEGORY.fullmatch(name):
            names[tag] = shortened(_category_name(index, tag) or name)
        elif not name.startswith(_NAMED_CATEGORY):
            names[tag] = shortened(name)
    return names


def _category_name(index: Index, tag: int) -> str | None:
    """Return the name that the latest questions of a numbered category carry, if any does."""
    history = index.history
    questions = index.question_index.postings[tag].keys[::-1][:_QUESTIONS_READ]
    terms = history.texts.cells(history.question_rows.array[questions])[1]
    for term in terms[history.analyser.is_tag.array[terms]].tolist():
        _, named, name = history.analyser.terms[term].partition(_NAMED_CATEGORY)
        if named:
            return name
    return None
