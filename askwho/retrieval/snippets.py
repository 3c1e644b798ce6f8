"""Query-biased snippets: the sentence or two of a post that best match a question, as plain text."""

import html
import re
import textwrap
from collections.abc import Mapping

from askwho._util.text import harmless
from askwho.index.analysis.analyser import Analyser
from askwho.index.analysis.tokenizer import ELEMENTS
from askwho.index.structures.string_pool import pack

MAX_SNIPPET = 240
CHARACTERS_READ = 12_000
# A sentence with fewer characters than this says too little, so it ranks lower among equal matches.
_FULL_SENTENCE = 60

_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style|svg)\b[^<>]*>.*?(?:</\1>|\Z)", re.DOTALL | re.I)
_BLOCK = re.compile(r"</?(?:p|div|li|br|h\d|pre|tr|td|blockquote)(?:\s[^<>]*=[^<>]*|\s?/?)>|```\w*", re.I)
_INLINE = re.compile(rf"</?(?:{'|'.join(ELEMENTS.split())})(?:\s[^<>]*=[^<>]*|\s?/?)>", re.I)
_MARKDOWN_IMAGE = re.compile(r"!\[[^\[\]]*\]\([^()\s]*\)")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\((?:https?:|[/#])[^()\s]*\)")
_MARKDOWN_EMPHASIS = re.compile(r"\*\*(?=[\w`])([^*\n]+)\*\*")
_QUOTED_LINE = re.compile(r"^ {0,3}> .*$", re.MULTILINE)
_LINE_MARK = re.compile(r"^ {0,8}(?:#{1,6}|[-*](?: \[[ x]\])?) ", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[ei]\.[ge]\.)\s+|(?<=[。！？])|\n\s*\n")


def sentences_of(body: str) -> list[str]:
    """Split HTML, Markdown or plain text into sentences without markup, cutting up any that is too long."""
    text = _HIDDEN.sub(" ", body[:CHARACTERS_READ])
    text = _LINE_MARK.sub("\n", _QUOTED_LINE.sub("", _MARKDOWN_IMAGE.sub("", text)))
    text = _MARKDOWN_EMPHASIS.sub(r"\1", _MARKDOWN_LINK.sub(r"\1", text))
    text = html.unescape(_INLINE.sub("", _BLOCK.sub("\n\n", text)).replace("`", ""))
    sentences = []
    for part in _SENTENCE_END.split(text):
        sentence = " ".join(harmless(part, CHARACTERS_READ).split())
        if len(sentence) > MAX_SNIPPET:
            first, *others = textwrap.wrap(sentence, MAX_SNIPPET - 2, break_on_hyphens=False)
            pieces = [first, *(f"…{piece}" for piece in others)]
            sentences += [*(f"{piece}…" for piece in pieces[:-1]), pieces[-1]]
        elif any(map(str.isalnum, sentence)):
            sentences.append(sentence)
    return sentences


def snippet(body: str, analyser: Analyser, weights: Mapping[int, float]) -> str:
    """Return the part of a post that has the most weight of key terms, or else its beginning.

    Args:
        body: The post's text.
        analyser: The index's analyser.
        weights: The weight of each key term.

    Returns:
        One sentence, or two that follow each other, of at most `MAX_SNIPPET` characters. It is empty if the
        post has no text.
    """
    sentences = sentences_of(body)
    fields = pack(field for sentence in sentences for field in (sentence, "", ""))
    terms = [
        weights.keys() & words.keys.tolist() for words, _ in analyser.analyse_many(fields, len(sentences))
    ]
    best, best_score = "", (-1.0, 0)
    for place, text in enumerate(sentences):
        found, pair = terms[place], " ".join(sentences[place : place + 2])
        if len(pair) <= MAX_SNIPPET:
            text, found = pair, found.union(*terms[place + 1 : place + 2])
        score = (sum(weights[term] for term in sorted(found)), min(len(text), _FULL_SENTENCE))
        if score > best_score and (terms[place] or not place):
            best, best_score = text, score
    return best
