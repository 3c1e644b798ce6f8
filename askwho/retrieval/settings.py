"""The choices that are made once for an index, and saved with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

from askwho.errors import InputError
from askwho.index.corpus.history import TOPICS
from askwho.index.views.weighting import K1, B
from askwho.retrieval.signals.pagerank import RESTART

CHOICES = {"walk": ("push", "partition"), "activity": ("answers", "reputation"), "truth": ("any", "accepted")}
# For each numeric setting: its type, and its least and greatest value.
RANGES: dict[str, tuple[type, float, float]] = {
    "seed": (int, 0, inf),
    "k1": (float, 0, 1000),
    "b": (float, 0, 1),
    "topics": (int, 2, 1000),
    "restart": (float, 0.01, 0.99),
}


def _checked(name: str, value: Any) -> Any:
    """Return a numeric setting as a plain Python number, which can be saved as JSON."""
    kind, least, most = RANGES[name]
    is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        span = f"{least} or more" if most == inf else f"from {least} to {most}"
        raise InputError(f"{name} is {value!r}: use a {'whole ' if kind is int else ''}number, {span}")
    return kind(value)


@dataclass
class Settings:
    """The settings of an index.

    Attributes:
        language: The language of stop words and stemming, "none", or None to detect it.
        truth: Whether the router learns from "any" answer, or only from "accepted" ones.
        walk: How QRec solves personalised PageRank: by forward "push", or by "partition".
        activity: Whether QRec measures activity by "answers" or by "reputation".
        shortlist: How many people QRec takes from each first stage, or 0 to score everybody.
        seed: The seed of the router's training, of LDA and PLSA, and of the method `random`.
        k1: BM25's term-frequency saturation, in `bm25`, `lucene` and QRec's shortlists.
        b: BM25's length normalisation, in the same methods.
        topics: The number of LDA topics, and of PLSA's aspects.
        restart: The probability that QRec's random walk restarts at the asker.

    Raises:
        InputError: A setting has a value that is not allowed.
    """

    language: str | None = None
    truth: str = "any"
    walk: str = "push"
    activity: str = "answers"
    shortlist: int = 0
    seed: int = 0
    k1: float = K1
    b: float = B
    topics: int = TOPICS
    restart: float = RESTART

    @classmethod
    def stored(cls, values: Mapping[str, Any]) -> "Settings":
        """Return an index's saved settings. A missing setting, or a seed that is unusable, is the default."""
        seed = values.get("seed")
        return cls(**{**values, "seed": seed if type(seed) is int and seed >= 0 else 0})

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is {getattr(self, name)!r}: use {' or '.join(choices)}")
        for name in RANGES:
            setattr(self, name, _checked(name, getattr(self, name)))
        if self.shortlist < 0:
            raise InputError(f"shortlist is {self.shortlist}: use 0 for everybody, or a number of people")
