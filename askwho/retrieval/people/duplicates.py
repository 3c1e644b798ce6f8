"""Finds pairs of people who are likely to be one, from their names and logins."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, product
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

# A name that more people share says too little about any two of them.
MAX_NAMESAKES = 8
# A shorter name may differ from another person's by one letter.
MIN_LETTERS_FOR_TYPO = 11
_TITLES = frozenset({"dr", "prof", "professor", "mr", "mrs", "ms", "phd"})
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_WORD = re.compile(r"[^\W_]+")
# The grounds, strongest first.
SAME_LOGIN = "the same login on two sites"
SAME_NAME = "the same name"
RESPELT = "the same name, spelt or ordered differently"
MIDDLE_NAME = "the same name but for a middle name or initial"
LAST_WORD = "the same name but for a last word"
ONE_LETTER = "names that differ by one letter"
SHORT_NAME = "the same surname, and a shorter form of the first name"
SAME_WORD = "the same one-word name"
GROUNDS = (SAME_LOGIN, SAME_NAME, RESPELT, MIDDLE_NAME, LAST_WORD, ONE_LETTER, SHORT_NAME, SAME_WORD)


class Account(NamedTuple):
    """An account's id, its name if it has one, its site's prefix, and its person's main id."""

    id: str
    name: str | None
    prefix: str
    person: str


class SuggestedMerge(NamedTuple):
    """Two accounts that may be one person. The one with more posts and documents comes first."""

    ids: tuple[str, str]
    names: tuple[str, str]
    posts: tuple[int, int]
    grounds: str


def likely_pairs(
    accounts: Collection[Account], posts: Mapping[str, int], talking: Collection[tuple[str, str]]
) -> list[SuggestedMerge]:
    """Return the likely pairs, by strength of grounds and then by activity.

    Only accounts that share a blocking key are compared, so the time is linear in their number.

    Args:
        accounts: Every account of the community.
        posts: The number of posts and documents of each account, by its id.
        talking: The main ids of each replier and the asker whom they replied to. These are never paired.
    """
    found: dict[frozenset[str], SuggestedMerge] = {}
    for grounds, *pair in _matches(accounts):
        one, other = sorted(pair, key=lambda account: (-posts.get(account.id, 0), account.id))
        people = one.person, other.person
        if one.person != other.person and people not in talking and people[::-1] not in talking:
            names = one.name or one.id, other.name or other.id
            counts = posts.get(one.id, 0), posts.get(other.id, 0)
            found.setdefault(frozenset(people), SuggestedMerge((one.id, other.id), names, counts, grounds))
    return sorted(found.values(), key=lambda pair: (GROUNDS.index(pair.grounds), -sum(pair.posts), pair.ids))


def _words(name: str) -> tuple[str, ...]:
    """Return a name's words in lower case, without accents, titles or asides. "Lee, Ann" is turned round."""
    family, _, given = _ASIDE.sub(" ", name).partition(",")
    letters = unicodedata.normalize("NFKD", f"{given} {family}".casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(word for word in _WORD.findall(plain) if word not in _TITLES)


def _matches(accounts: Collection[Account]) -> Iterator[tuple[str, Account, Account]]:
    """Yield the grounds and the two accounts of each match."""
    logins = defaultdict(list)
    by_name: dict[tuple[str, ...], list[Account]] = defaultdict(list)
    for account in accounts:
        login = account.id.removeprefix(account.prefix).casefold()
        if any(map(str.isalpha, login)):
            logins[login].append(account)
        if words := _words(account.name or ""):
            by_name[words].append(account)
    for one, other in _pairs_within(logins):
        if one.prefix != other.prefix:
            yield SAME_LOGIN, one, other
    by_name = {words: named for words, named in by_name.items() if len(named) <= MAX_NAMESAKES}
    for words, named in by_name.items():
        for one, other in combinations(named, 2):
            if len(words) > 1:
                yield SAME_NAME, one, other
            elif one.prefix != other.prefix or len(named) == 2:
                yield SAME_WORD, one, other
    for grounds, first, second in _near_names(by_name):
        for one, other in product(by_name[first], by_name[second]):
            yield grounds, one, other


def _near_names(names: Collection[tuple[str, ...]]) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...]]]:
    """Yield the grounds and the two names of each pair of different names that are nearly the same."""
    blocks: list[dict[str, list[tuple[str, ...]]]] = [defaultdict(list) for _ in range(4)]
    joined, ordered, ends, shortened = blocks
    for words in names:
        letters = "".join(words)
        joined[letters].append(words)
        if len(words) > 1:
            ordered[" ".join(sorted(words))].append(words)
            if len(words[-1]) > 1:
                ends[f"{words[0][0]} {words[-1]}"].append(words)
            if len(letters) >= MIN_LETTERS_FOR_TYPO and letters.isalpha():
                # Two names that are one edit apart are equal once each loses at most one letter.
                for key in {letters[:place] + letters[place + 1 :] for place in range(len(letters) + 1)}:
                    shortened[key].append(words)
    for block in joined, ordered:
        yield from ((RESPELT, *pair) for pair in _pairs_within(block))
    for first, second in _pairs_within(ends):
        if all(a.startswith(b) or b.startswith(a) for a, b in zip(first[:-1], second[:-1], strict=False)):
            yield MIDDLE_NAME if first[0] == second[0] else SHORT_NAME, first, second
    yield from ((LAST_WORD, words, words[:-1]) for words in names if len(words) > 2 and words[:-1] in names)
    yield from ((ONE_LETTER, *pair) for pair in _pairs_within(shortened))


def _pairs_within(blocks: Mapping[str, list[Item]]) -> Iterator[tuple[Item, Item]]:
    for block in blocks.values():
        if 1 < len(block) <= MAX_NAMESAKES:
            yield from combinations(block, 2)
