"""Entities, parts of speech and dependencies, from spaCy's English model."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho.community.features.readability import plain
from askwho.errors import InputError

MODEL = "en_core_web_sm"
CHARACTERS_PARSED = 1000
# Each kind of feature, and the part of the model that has its labels.
_KINDS = {
    "entity": "ner",
    "part of speech": "tagger",
    "parent relation": "parser",
    "grandparent relation": "parser",
}


@cache
def _pipeline() -> Any:
    try:
        import spacy

        return spacy.load(MODEL, exclude=["lemmatizer"])
    except (ImportError, OSError):
        raise InputError(
            f"grammar needs spaCy: in askwho's folder, run pip install '.[grammar]', "
            f"then spacy download {MODEL}"
        ) from None


def grammar_of(texts: Sequence[str], wanted: bool) -> dict[str, Array]:
    """Return a binary feature for each of spaCy's labels. If not `wanted`, each kind of feature is NaN."""
    if not wanted:
        return dict.fromkeys(_KINDS, np.full(len(texts), np.nan))
    pipeline = _pipeline()
    found = {
        f"has {kind} {label}": np.zeros(len(texts))
        for kind, part in _KINDS.items()
        for label in pipeline.pipe_labels[part]
    }
    for position, document in enumerate(pipeline.pipe(plain(text)[:CHARACTERS_PARSED] for text in texts)):
        for token in document:
            for kind, label in zip(
                _KINDS, (token.ent_type_, token.tag_, token.dep_, token.head.dep_), strict=True
            ):
                if (name := f"has {kind} {label}") in found:
                    found[name][position] = 1
    return found
