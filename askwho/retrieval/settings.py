"""The choices that are made once for an index, and saved with it."""

from dataclasses import dataclass

from askwho.errors import InputError

CHOICES = {"walk": ("push", "partition"), "activity": ("answers", "reputation"), "truth": ("any", "accepted")}


@dataclass
class Settings:
    """The settings of an index.

    Attributes:
        language: The language of stop words and stemming, "none", or None to detect it.
        truth: Whether the router learns from "any" answer, or only from "accepted" ones.
        walk: How QRec solves personalised PageRank: by forward "push", or by "partition".
        activity: Whether QRec measures activity by "answers" or by "reputation".
        shortlist: How many people QRec takes from each first stage, or 0 to score everybody.
        seed: The seed of the method `random`.

    Raises:
        InputError: A setting has a value that is not allowed.
    """

    language: str | None = None
    truth: str = "any"
    walk: str = "push"
    activity: str = "answers"
    shortlist: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is {getattr(self, name)!r}: use {' or '.join(choices)}")
        if self.shortlist < 0:
            raise InputError(f"shortlist is {self.shortlist}: use 0 for everybody, or a number of people")
