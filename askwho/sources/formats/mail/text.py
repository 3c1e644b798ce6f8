"""Extracts the words that a mail's sender wrote, without quotes, signature, list footer or addresses."""

import re
from email.message import Message

from askwho.sources.formats.mail.addresses import without_addresses
from askwho.sources.formats.quotes import without_attributions, without_elements

# Some mail programs put initials before the mark, or quote with a bar.
_QUOTED = re.compile(r"\s*>|\s{2,}\w{1,12}>|\|(?: |$)|\s*\[\[alternative HTML version deleted")
_END_OF_OWN_WORDS = re.compile(
    r"^(?:-- ?|_{20,}|-+ next part -+|[ \t]*-{2,} ?(?i:original message|ursprüngliche nachricht) ?-+"
    r"|-----BEGIN PGP SIGNATURE-----|\*?From:.*\n(?:.*\n)?\*?(?:Sent|Date):.*|Sent from my .{1,30})[ \t]*$",
    re.MULTILINE,
)
_SUBJECT_PREFIX = re.compile(
    r"\s*(?:(?P<reply>re|aw|sv|antw)(?:\[\d+\])? ?:|fwd? ?:|\[(?P<tag>[^][]{1,40})\])", re.I
)


def own_words(message: Message) -> str:
    """Return the sender's own text. Raise LookupError for a character set that Python does not know."""
    parts = [part for part in message.walk() if part.get_content_disposition() != "attachment"]
    for part in parts:
        if part.get_content_type() == "text/plain":
            return without_addresses(_without_quotes(_text(part))).strip()
    for part in parts:
        if part.get_content_type() == "text/html":
            return without_addresses(without_elements(_text(part), "blockquote")).strip()
    return ""


def split_subject(subject: str) -> tuple[str, list[str], bool]:
    """Return a subject's title, the bracketed tags before it, and whether it is marked as a reply."""
    subject = without_addresses(subject)
    start, tags, is_reply = 0, [], False
    while prefix := _SUBJECT_PREFIX.match(subject, start):
        start, is_reply = prefix.end(), is_reply or bool(prefix["reply"])
        if prefix["tag"]:
            tags.append(prefix["tag"].lower())
    return " ".join(subject[start:].split()), list(dict.fromkeys(tags)), is_reply


def _text(part: Message) -> str:
    payload = part.get_payload(decode=True)
    return payload.decode(part.get_content_charset("utf-8"), "replace") if isinstance(payload, bytes) else ""


def _without_quotes(text: str) -> str:
    # An mbox escapes a line that begins with "From " so that it looks quoted.
    lines = re.sub(r"(?m)^>(?=From )", "", text).splitlines()
    text = "\n".join(without_attributions([line.rstrip() for line in lines if not _QUOTED.match(line)]))
    return re.sub(r"\n{3,}", "\n\n", _END_OF_OWN_WORDS.split(text, maxsplit=1)[0])
