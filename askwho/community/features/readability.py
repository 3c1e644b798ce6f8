"""Measures of how a text is written. Syllables, question words and profanity are those of English."""

import html
import re
from collections.abc import Iterable

import numpy as np

from askwho._util.arrays import Array

CHARACTERS_READ = 10_000
PUNCTUATION = {
    ".": "full stops", ",": "commas", "?": "question marks", "!": "exclamation marks", ":": "colons",
    ";": "semicolons", "'": "apostrophes", '"': "quotation marks", "(": "brackets", "-": "hyphens",
    "/": "slashes", "...": "ellipses",
}  # fmt: skip
MEASURES = (
    "characters", "words", "sentences", "words a sentence", "reading grade (ARI)", "reading ease (Flesch)",
    "is well formatted", "has LaTeX", "has code", "links", "paragraphs", "share of capitals", "has numbers",
    "question words", "profane words", "first-person words", "starts with a question word",
    "starts in lower case", "ends in a question mark", *PUNCTUATION.values(),
)  # fmt: skip

_LISTING = re.compile(r"<pre\b.*?(?:</pre>|\Z)|```.*?(?:```|\Z)", re.DOTALL)
_ELEMENT = re.compile(r"</?[A-Za-z][^<>]*>")
_LATEX = re.compile(r"\$(?![\d\s])[^$\n]{1,200}\$|\$\$|\\(?:\(|\[|frac|begin\{)|\[tex\]")
_SENTENCE_END = re.compile(r"[.?!](?:\s|\Z)")
_QUESTION_WORDS = frozenset([b"what", b"where", b"when", b"who", b"whom", b"whose", b"which", b"why", b"how"])
_FIRST_PERSON = frozenset([b"i", b"me", b"my", b"we", b"our"])
_PROFANE = frozenset(
    b"arse ass asshole bastard bitch bullshit crap cunt damn dick fuck fucked fucking idiot moron piss "
    b"shit shitty slut stupid whore wtf".split()
)
_COUNTED_WORDS = _QUESTION_WORDS | _PROFANE | _FIRST_PERSON


def _byte_table(replacements: dict[bytes, bytes]) -> bytes:
    """Maps each listed byte as given, and all others to a space."""
    table = bytearray(b" " * 256)
    for sources, targets in replacements.items():
        for source, target in zip(sources, targets * len(sources), strict=False):
            table[source] = target
    return bytes(table)


_LOWER, _UPPER, _DIGITS = bytes(range(97, 123)), bytes(range(65, 91)), b"0123456789"
_LETTERS = _byte_table({_LOWER: _LOWER, _UPPER: _LOWER})
_KINDS = _byte_table({_LOWER: b"c", b"aeiouy": b"v", b"e": b"e"})


def plain(text: str) -> str:
    """Return the start of a text without its markup and code listings."""
    return html.unescape(_ELEMENT.sub(" ", _LISTING.sub(" ", text[:CHARACTERS_READ]))).strip()


def has_code(text: str) -> bool:
    return "<code" in text or "`" in text


def _syllables(letters: bytes) -> int:
    """Estimate the syllables as the runs of vowels, not counting a silent final e."""
    kinds = b" " + letters.translate(_KINDS) + b" "
    silent = sum(map(kinds.count, (b"vce ", b"ece ", b"vcce ", b"ecce ")))
    kinds = kinds.replace(b"e", b"v")
    return kinds.count(b"cv") + kinds.count(b" v") - silent


def _measure(source: str) -> tuple[float, ...]:
    marked = source[:CHARACTERS_READ]
    text = plain(marked)
    raw = text.encode(errors="replace")
    letters = raw.translate(_LETTERS)
    tokens, words = letters.split(), len(text.split())
    sentences = len(_SENTENCE_END.findall(text)) + (text[-1:] not in ".?!") or 1
    digits, capitals = (len(raw) - len(raw.translate(None, kind)) for kind in (_DIGITS, _UPPER))
    alphabetic = len(letters) - letters.count(b" ")
    paragraphs = marked.count("<p>") + marked.count("<li>") or marked.strip().count("\n\n") + 1
    counted = list(filter(_COUNTED_WORDS.__contains__, tokens))
    per_word = 1 / words if words else np.nan
    return (
        len(text),
        words,
        sentences,
        words / sentences,
        4.71 * (alphabetic + digits) * per_word + 0.5 * words / sentences - 21.43,
        206.835 - 1.015 * words / sentences - 84.6 * _syllables(letters) * per_word,
        paragraphs > 1 or (text[:1].isupper() and text[-1] in ".?!"),
        _LATEX.search(marked) is not None,
        has_code(marked),
        marked.count("href=") or marked.count("://"),
        paragraphs,
        capitals / max(alphabetic, 1),
        digits > 0,
        *(sum(map(kind.__contains__, counted)) for kind in (_QUESTION_WORDS, _PROFANE, _FIRST_PERSON)),
        bool(tokens) and tokens[0] in _QUESTION_WORDS,
        text[:1].islower(),
        text.endswith("?"),
        *map(text.count, PUNCTUATION),
    )


def measure(texts: Iterable[str | None]) -> dict[str, Array]:
    """Return an array for each of `MEASURES`, by name. A missing text gets NaN."""
    missing = (np.nan,) * len(MEASURES)
    rows = np.array([_measure(text) if text else missing for text in texts], float)
    return dict(zip(MEASURES, rows.reshape(-1, len(MEASURES)).T, strict=True))
