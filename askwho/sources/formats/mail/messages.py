"""One mail's headers and text, as a row of the posts table."""

import re
from datetime import datetime, timedelta
from email import message_from_bytes, policy
from email.utils import parsedate_to_datetime

from askwho.sources.dates import parse_moment
from askwho.sources.formats.builder import Row
from askwho.sources.formats.mail.addresses import Sender, digest, parse_sender, shown_name
from askwho.sources.formats.mail.text import own_words, split_subject
from askwho.sources.formats.mail.threads import Mail
from askwho.sources.summary import Summary

MAX_HEADER_SIZE = 1000
# Delivery times are often local and without a zone.
_CLOCK_SLACK = timedelta(days=2)
_FIRST_PLAUSIBLE_YEAR = 1980
_MESSAGE_ID = re.compile(r"<([^<>]+)>")
# Yahoo Mail makes even a new mail refer to an id that no mail has.
_DRAFT_ID = re.compile(r"\.ref(?:@| at )mail\.yahoo\.com")


def parse_mail(raw: bytes, delivered: str, place: str, summary: Summary) -> tuple[Mail, Row] | None:
    """Parse one mail.

    Args:
        raw: The mail's headers and body.
        delivered: The date on the mbox's separator line.
        place: Where the mail is, for messages.
        summary: Receives a count of mails that are skipped or incomplete.

    Returns:
        The headers that threading needs, and a row without `parent_id`. None if there is no sender or date.
    """
    message = message_from_bytes(raw)
    headers = {
        name.lower(): " ".join(value.encode(errors="surrogateescape").decode(errors="replace").split())
        for name, value in message.raw_items()
    }
    sent_at = _sent_at(headers.get("date", ""), delivered, place, summary)
    if not sent_at or "from" not in headers:
        summary.skip("mails without a sender or a date", 1, place)
        return None
    sender = _sender(headers)
    title, tags, marked_as_reply = split_subject(_decoded(headers.get("subject", "")))
    try:
        body = own_words(message)
    except (LookupError, ValueError):
        summary.note("mails in an unknown character set, without their text", 1, place)
        body = ""
    own_id = _post_id(headers.get("message-id") or f"{sender.id} {sent_at} {title}")
    referred = _MESSAGE_ID.findall(headers.get("references", ""))
    referred += _MESSAGE_ID.findall(headers.get("in-reply-to", ""))[:1]
    real = (_post_id(other) for other in referred if not _DRAFT_ID.search(other))
    references = tuple(other for other in real if other != own_id)
    is_automatic = headers.get("auto-submitted", "").lower().startswith("auto-replied")
    row = {
        "id": own_id,
        "author": None if is_automatic else sender.id,
        "author_name": None if is_automatic else shown_name(_decoded(sender.name)),
        "mailbox": None if is_automatic else sender.mailbox,
        "created_at": sent_at,
        "title": title,
        "tags": tags,
        "body": body,
    }
    return Mail(own_id, sent_at, title, marked_as_reply, references), row


def _post_id(message_id: str) -> str:
    """Hash a Message-ID, because it may contain its sender's address."""
    bare = match[1] if (match := _MESSAGE_ID.search(message_id)) else message_id
    return digest(bare.replace(" at ", "@").replace(" ", ""), 8)


def _decoded(header: str) -> str:
    header = header[:MAX_HEADER_SIZE]
    return str(policy.default.header_factory("subject", header)) if "=?" in header else header


def _sender(headers: dict[str, str]) -> Sender:
    sender = parse_sender(headers["from"][:MAX_HEADER_SIZE])
    name, via, _ = _decoded(sender.name).rpartition(" via ")
    if not via:
        return sender
    # For DMARC a list sends as "A via the list" from its own address, which would make everybody one person.
    for header in "x-original-from", "x-original-sender", "x-mailfrom", "reply-to":
        original = parse_sender(headers.get(header, "")[:MAX_HEADER_SIZE])
        if original.address and original.id != sender.id:
            return Sender(original.address, name)
    return Sender("", name.strip("\"'"))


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
