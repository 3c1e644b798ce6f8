"""What reading learns about mail that the posts table has no column for."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Mail:
    id: str
    sent_at: datetime
    title: str
    marked_as_reply: bool
    references: tuple[str, ...]  # Oldest first.
    tags: tuple[str, ...] = ()


@dataclass
class MailLinks:
    """What a read knows of its mail beyond the posts table, so that an index can link it to earlier mail."""

    # Every mail's headers, since those that an index holds may change which thread it belongs to.
    headers: list[Mail] = field(default_factory=list)
    # The exact ids of the addresses that have each masked id; see `addresses.person_id`.
    addresses: dict[str, list[str]] = field(default_factory=dict)
    # The ids of the mails whose sender's address is masked.
    masked: list[str] = field(default_factory=list)
    # The id that a folder of format 1 may have for a person, where it is another.
    former_ids: dict[str, str] = field(default_factory=dict)
