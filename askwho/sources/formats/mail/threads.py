"""Finds the mail that each mail replies to, by its references or else by its subject."""

from dataclasses import dataclass
from datetime import datetime, timedelta

REPLY_WINDOW = timedelta(days=60)
# Pipermail strips "Re:", so an unmarked mail may be a reply too, but short subjects recur by chance.
UNMARKED_WINDOW = timedelta(days=7)
UNMARKED_MIN_WORDS = 3


@dataclass(frozen=True, slots=True)
class Mail:
    id: str
    sent_at: datetime
    title: str
    marked_as_reply: bool
    references: tuple[str, ...]  # Oldest first.


def parents(mails: list[Mail]) -> dict[str, str | None]:
    """Map each mail's id to its parent's id, or to None if it begins a thread.

    A reply whose thread began outside these mails gets the oldest id that it refers to.
    """
    known = {mail.id for mail in mails}
    found: dict[str, str | None] = {}
    # Only mails that refer to none of the others are joined by subject, so that no circle can form.
    latest: dict[str, Mail] = {}
    for mail in sorted(mails, key=lambda mail: (mail.sent_at, mail.id)):
        if mail.id in found:
            continue
        parent = next((other for other in reversed(mail.references) if other in known), None)
        if parent is None:
            subject = "".join(mail.title.casefold().split())
            earlier = latest.get(subject)
            if earlier and subject not in ("", "(nosubject)") and _continues(mail, earlier):
                parent = earlier.id
            elif mail.references:
                parent = mail.references[0]
            latest[subject] = mail
        found[mail.id] = parent
    return found


def _continues(mail: Mail, earlier: Mail) -> bool:
    gap = mail.sent_at - earlier.sent_at
    if mail.marked_as_reply or mail.references:
        return gap <= REPLY_WINDOW
    return gap <= UNMARKED_WINDOW and len(mail.title.split()) >= UNMARKED_MIN_WORDS
