"""Tells remarks, such as "+1", "same here", thanks and bumps, from answers, by the reply's own text.

Missing a remark costs less than discarding an answer, so the classifier works in three cautious steps:

1. A reply that is long, has no known text, or holds code, a link, an image, advice or a statement
   of its own is an answer.
2. A reply of nothing but emoji, or of stock phrases and function words, is a remark.
3. A logistic regression decides the replies that mix a stock phrase with other words. Its features are
   counts, so its weights hold no words. `scripts/reproduce/remarks.py` trains it.
"""

import html
import re
from functools import cache
from itertools import product
from operator import mul
from typing import NamedTuple

from askwho.index.analysis import stock_phrases
from askwho.index.analysis.analyser import fold
from askwho.index.analysis.remark_weights import INTERCEPT, WEIGHTS

MAX_BODY_LENGTH, MAX_TEXT_LENGTH = 320, 160  # in characters, with and without markup
MAX_OTHER_WORDS = 10
MAX_WORDS_IN_STATEMENTS = 1  # enough for a name, as in "Thanks, Ann"

_CUE, _LONE_CUE, _FILLER, _ADVICE = range(4)
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_EMOJI = "\u2600-\u27bf\u2b50\U0001f300-\U0001faff"
# An emoji or a mention as Discourse renders it, and an emoji as GitHub spells it.
_EMOJI_MARKUP = re.compile(r'<img [^>]*class="emoji[^>]*>|(?<![\w:]):(?:[a-z_]{3,}|\+1|100):(?![\w:])')
_MENTION = re.compile(r'<a class="mention[^>]*>[^<]*</a>|(?<!\w)@[\w-]+')
_LAYOUT = re.compile(r"</?(?:p|br|div|span|b|i|em|strong)\b[^>]*>")
_CODE_OR_LINK = re.compile(r"[`={}<\[\\]|://|www\.|\w\(|#\d|\w ?\+ ?\d")
_WORDLESS = re.compile(rf"(?:[{_EMOJI}\ufe0f\u200d\s?!.…？！。]|[:;]-?[()DP])+")
_PLUS_ONE = re.compile(r"(?<![\w+])\+ ?10*(?!\w|\.\d)")
# A token is "+1", a number, the end of a clause, a Chinese or Japanese character, or a word.
_TOKEN = re.compile(rf"\+1|\d+(?:\.\d+)*|[.,;!?\n。、]|[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_CLAUSE_ENDS = frozenset(".,;!?\n。、")


class Features(NamedTuple):
    """What the classifier knows of a reply. Other words are those that are in no list of stock phrases."""

    beside_cues: float  # the number of other words in the clauses that have a cue
    in_questions: float  # the same for the remaining clauses that end in a question mark
    in_statements: float  # the same for the rest, which is where an answer would be


def is_remark(body: str | None) -> bool:
    """Return whether a reply with this body, as plain text, Markdown or HTML, is clearly not an answer."""
    found = screen(body)
    if isinstance(found, bool):
        return found
    return INTERCEPT + sum(map(mul, WEIGHTS, found)) > 0


def screen(body: str | None) -> bool | Features:
    """Return whether a reply is a remark if the rules decide that, and otherwise its features."""
    if not body or len(body) > MAX_BODY_LENGTH:
        return False
    text = _plain_text(body)
    if not 0 < len(text) <= MAX_TEXT_LENGTH:
        return False
    if _WORDLESS.fullmatch(text):
        return True
    folded = fold([text])[0]
    found = _screen_tokens(_TOKEN.findall(_PLUS_ONE.sub("+1", folded) if "+" in folded else folded))
    return False if found is False or _CODE_OR_LINK.search(text) else found


def _plain_text(body: str) -> str:
    """Remove mentions and the markup for layout, and turn the markup for an emoji into an emoji."""
    if ":" in body or "emoji" in body:
        body = _EMOJI_MARKUP.sub("🙂", body)
    if "@" in body:
        body = _MENTION.sub(" ", body)
    return html.unescape(_LAYOUT.sub("\n", body)).strip()


def _screen_tokens(tokens: list[str]) -> bool | Features:
    """Count the stock phrases and the other words, clause by clause. The result is as for `screen`."""
    kinds, prefixes = _phrases()
    if _cue_words().isdisjoint(tokens):
        return False
    counts = [0] * 4  # of phrases, by kind
    other_words = [0.0] * 3  # in the order of `Features`
    in_clause, has_cue, place = 0.0, False, 0
    tokens.append(".")
    while place < len(tokens):
        token = phrase = tokens[place]
        kind = kinds.get(token)
        place = end = place + 1
        while phrase in prefixes:  # The longest phrase wins. None runs past the final full stop.
            phrase, end = f"{phrase} {tokens[end]}", end + 1
            if phrase in kinds:
                kind, place = kinds[phrase], end
        if kind == _ADVICE:
            return False
        if kind is not None:
            counts[kind] += 1
            has_cue |= kind == _CUE
        elif token in _CLAUSE_ENDS:
            other_words[0 if has_cue else 1 if token == "?" else 2] += in_clause
            in_clause, has_cue = 0.0, False
        elif not (has_cue and token[0].isdigit()):  # "Same problem on 3.2" says no more than "same problem".
            in_clause += 0.5 if "\u3040" <= token <= "\u9fff" else 1
    others = sum(other_words)
    if not counts[_CUE]:
        return counts[_LONE_CUE] > 0 and not others and not counts[_FILLER]
    if not others:
        return True
    features = Features(*other_words)
    if others > MAX_OTHER_WORDS or features.in_statements > MAX_WORDS_IN_STATEMENTS:
        return False
    return features


@cache
def _phrases() -> tuple[dict[str, int], frozenset[str]]:
    """Return each stock phrase's kind, and the phrases' proper prefixes. Spaces separate their tokens."""
    lists = {
        _LONE_CUE: stock_phrases.LONE_CUES.split(","),
        _ADVICE: stock_phrases.ADVICE.split(","),
        _CUE: stock_phrases.CUES.split(","),
    }
    kinds = dict.fromkeys(fold(stock_phrases.FILLER.split()), _FILLER)
    for kind, patterns in lists.items():
        for pattern in fold(patterns):
            for words in product(*(word.split("|") for word in pattern.split())):
                kinds[" ".join(_TOKEN.findall(" ".join(words)))] = kind
    prefixes = (phrase[:end] for phrase in kinds for end, letter in enumerate(phrase) if letter == " ")
    return kinds, frozenset(prefixes)


@cache
def _cue_words() -> frozenset[str]:
    """Return the longest token of each cue. Most replies have none of these, and so are answers."""
    cues = (phrase for phrase, kind in _phrases()[0].items() if kind in (_CUE, _LONE_CUE))
    return frozenset(max(phrase.split(" "), key=len) for phrase in cues)
