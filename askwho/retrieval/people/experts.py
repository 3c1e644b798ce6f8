"""Lists the people who have written most and best on a word, a tag or a longer text."""

from askwho._util.arrays import Array
from askwho._util.text import shortened
from askwho.errors import InputError
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.evidence import Explanation, explain_expertise
from askwho.retrieval.methods.experts import ExpertSearch
from askwho.retrieval.query import Query
from askwho.retrieval.results import Answerers
from askwho.retrieval.topk import top

# A topic of more words than this is not looked up as a tag.
_WORDS_IN_A_TAG = 5
_NOBODY = "Nobody who can be listed has written on this: try fewer words."


def _tag_named(index: Index, topic: str) -> int:
    """Return the term of the tag that is the topic's words joined by hyphens, or `ABSENT`."""
    analyser, words = index.history.analyser, topic.split(maxsplit=_WORDS_IN_A_TAG)
    if len(words) > _WORDS_IN_A_TAG:
        return ABSENT
    terms = analyser.analyse("", tags=["-".join(words).rstrip("?!.,;:")]).keys
    tags = terms[analyser.is_tag.array[terms]]
    return int(tags[0]) if len(tags) else ABSENT


def experts_on(query: Query, k: int, without: Array) -> Answerers:
    """Rank the people who have written on a topic. Their posts' scores and accepted marks count.

    Args:
        query: A query whose body is the topic: a word, a tag, a sentence or a longer text.
        k: The most people to list.
        without: Slots to leave out.

    Raises:
        InputError: No answer, answered question or document has any of the topic's words.
    """
    index, (_, topic) = query.index, query.text or ("", "")
    found = ExpertSearch(query, _tag_named(index, topic), rated=True)
    if not len(found.key_terms.terms):
        raise InputError(
            f"no answered question or document mentions {shortened(topic)!r}: try a tag or a commoner word"
        )

    def explain(slots: Array) -> list[list[Explanation]]:
        return explain_expertise(index, slots, found.best_rows(slots, len(found.rows)), found.key_terms)

    scores = found.scores
    scores[without] = 0
    slots = top(scores, min(k, index.slots), 0.0, index.activity.answers.array)
    return Answerers(index.history, slots, scores[slots], explain, when_empty=_NOBODY)
