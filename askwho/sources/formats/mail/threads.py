"""Finds the mail that each mail replies to, by its references or else by its subject."""

from dataclasses import replace
from datetime import datetime, timedelta

from askwho.sources.mail_links import Mail

REPLY_WINDOW = timedelta(days=60)
# Pipermail strips "Re:", so an unmarked mail may be a reply too, but short subjects recur by chance.
UNMARKED_WINDOW = timedelta(days=7)
UNMARKED_MIN_WORDS = 3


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
        subject = subject_key(mail.title)
        earlier = latest.get(subject)
        if parent is None:
            if earlier and continues(mail, earlier.sent_at):
                parent = earlier.id
            elif mail.references:
                parent = mail.references[0]
            latest[subject] = mail
        elif earlier:
            latest[subject] = replace(earlier, sent_at=mail.sent_at)
        found[mail.id] = parent
    return found


def subject_key(title: str) -> str:
    """Return the form in which subjects are compared."""
    return "".join(title.casefold().split())


def continues(mail: Mail, last_active: datetime) -> bool:
    """Return whether a mail belongs to a thread with its subject, whose latest mail is of `last_active`."""
    if subject_key(mail.title) in ("", "(nosubject)"):
        return False
    gap = mail.sent_at - last_active
    if mail.marked_as_reply or mail.references:
        return gap <= REPLY_WINDOW
    return gap <= UNMARKED_WINDOW and len(mail.title.split()) >= UNMARKED_MIN_WORDS
