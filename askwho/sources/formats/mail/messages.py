"""One mail's headers and text, as a row of the posts table."""

import re
from datetime import datetime, timedelta
from email import message_from_bytes
from email.utils import parsedate_to_datetime

from askwho.sources.dates import parse_moment
from askwho.sources.formats.builder import Row
from askwho.sources.formats.mail.addresses import at_word, digest
from askwho.sources.formats.mail.charsets import Decoder
from askwho.sources.formats.mail.senders import MAX_HEADER_SIZE, Origin, origin_of
from askwho.sources.formats.mail.text import own_words, split_subject
from askwho.sources.mail_links import Mail
from askwho.sources.summary import Summary

# Delivery times are often local and without a zone.
_CLOCK_SLACK = timedelta(days=2)
_FIRST_PLAUSIBLE_YEAR = 1980
_MESSAGE_ID = re.compile(r"<([^<>]+)>")
_BARE_ID = re.compile(r"^[^\s@]+@\S+$")
# Yahoo Mail makes even a new mail refer to an id that no mail has.
_DRAFT_ID = re.compile(r"\.ref(?:@| at )mail\.yahoo\.com")


def parse_mail(raw: bytes, delivered: str, place: str, summary: Summary) -> tuple[Mail, Row, Origin] | None:
    """Parse one mail.

    Args:
        raw: The mail's headers and body.
        delivered: The date on the mbox's separator line, or an empty string.
        place: Where the mail is, for messages.
        summary: Receives a count of mails that are skipped or incomplete.

    Returns:
        The headers that threading needs, a row without parent and author, and the headers that say who
        wrote it. None if there is no sender or date.
    """
    message, decoder = message_from_bytes(raw), Decoder()
    charset = next(filter(None, message.get_charsets()), None)
    headers = {
        name.lower(): " ".join(_header_text(value, charset, decoder).split())
        for name, value in message.raw_items()
    }
    # A mail in a file of its own has no separator line, but the servers on its way have dated it.
    delivered = delivered or headers.get("received", "").rpartition(";")[2]
    sent_at = _sent_at(headers.get("date", ""), delivered, place, summary)
    if not sent_at or "from" not in headers:
        summary.skip("mails without a sender or a date", 1, place)
        return None
    origin = origin_of(headers, decoder)
    at = at_word(origin.sender.address)
    subject = decoder.header(headers.get("subject", "")[:MAX_HEADER_SIZE])
    title, tags, marked_as_reply = split_subject(subject, at)
    own_id = _post_id(
        decoder.header(headers.get("message-id", "")) or f"{origin.sender.id} {sent_at} {title}"
    )
    referred = _MESSAGE_ID.findall(decoder.header(headers.get("references", "")))
    replied_to = decoder.header(headers.get("in-reply-to", ""))
    referred += _MESSAGE_ID.findall(replied_to)[:1] or _BARE_ID.findall(replied_to)
    real = (_post_id(other) for other in referred if not _DRAFT_ID.search(other))
    references = tuple(other for other in real if other != own_id)
    body = own_words(message, decoder, at)
    for problem in sorted(decoder.problems):
        summary.note(problem, 1, place)
    row = {"id": own_id, "created_at": sent_at, "title": title, "tags": tags, "body": body}
    return Mail(own_id, sent_at, title, marked_as_reply, references, tuple(tags)), row, origin


def _header_text(value: str, charset: str | None, decoder: Decoder) -> str:
    """Decode the raw bytes that some programs put in a header, in UTF-8 or the body's character set."""
    if value.isascii() and "\x1b" not in value:
        return value
    data = value.encode(errors="surrogateescape")
    is_utf8 = not value.isascii() and data.decode(errors="ignore").encode() == data
    return decoder.text(data, "utf-8" if is_utf8 else charset)


def _post_id(message_id: str) -> str:
    """Hash a Message-ID, because it may contain its sender's address."""
    bare = match[1] if (match := _MESSAGE_ID.search(message_id)) else message_id
    return digest(bare.replace(" at ", "@").replace(" ", ""), 8)


def _sent_at(stated: str, delivered: str, place: str, summary: Summary) -> datetime | None:
    sent, arrived = _parse_time(stated), _parse_time(delivered)
    if sent and (not arrived or sent - arrived <= _CLOCK_SLACK):
        return sent
    if arrived:
        summary.note("mails with a missing or impossible date, dated by delivery", 1, place)
    return arrived


def _parse_time(text: str) -> datetime | None:
    try:
        time = parse_moment(parsedate_to_datetime(text))
    except (ValueError, OverflowError):
        return None
    return time if time.year >= _FIRST_PLAUSIBLE_YEAR else None
