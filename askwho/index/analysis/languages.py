"""Stop words by language, and the detection of a community's language from them."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

import Stemmer

from askwho.errors import InputError

NO_LANGUAGE = "none"

# Published English lists also drop words such as "c", "r", "web" and "test", which name subjects.
_ENGLISH = """a about above after again against all also am an and any are aren as at be because been before
being below between both but by can cannot could couldn did didn do does doesn doing don down during each few
for from further had hadn has hasn have haven having he her here hers herself him himself his how i if in into
is isn it its itself just ll m may me might more most must my myself no nor not now of off on once only or
other our ours ourselves out over own re s same shall she should shouldn so some such t than that the their
theirs them themselves then there these they this those through to too under until up us ve very was wasn we
were weren what when where which while who whom why will with won would wouldn you your yours yourself"""


def known_languages() -> list[str]:
    """Return the languages that have both a stemmer and a list of stop words."""
    import stop_words

    return sorted(set(Stemmer.algorithms()) & set(stop_words.AVAILABLE_LANGUAGES))


@cache
def stop_words_of(language: str) -> list[str]:
    """Return a language's stop words, or raise `InputError` if the language is unknown."""
    if language == NO_LANGUAGE:
        return []
    if language == "english":
        return _ENGLISH.split()
    if language not in known_languages():
        choices = ", ".join([*known_languages(), NO_LANGUAGE])
        raise InputError(f"unknown language {language!r}: choose one of {choices}")
    import stop_words

    return list(stop_words.get_stop_words(language))


def likeliest_language(texts: Iterable[str]) -> str:
    """Return the language whose stop words occur most often in these texts.

    If they make up less than a tenth of the words, or fewer than 20, the result is English.
    """
    counts = Counter(re.findall(r"\w{2,}", " ".join(texts).lower()))

    def coverage(language: str) -> int:
        return sum(counts[word] for word in set(stop_words_of(language)))

    best = max(["english", *known_languages()], key=coverage)
    return best if coverage(best) >= max(20, counts.total() / 10) else "english"
