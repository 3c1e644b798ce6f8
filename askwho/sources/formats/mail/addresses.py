"""Derives an id and a display name for a mail's sender, neither of which shows the address."""

import re
from hashlib import blake2b
from typing import NamedTuple

# Pipermail's spelling of @, then those of the R project's lists.
_MASKED_AT = r" @end[i|]ng [f|]rom "
_AT = re.compile(rf" at |{_MASKED_AT}")
# The R lists print a, s and . as @, and i, l and f as |. That cannot be undone, so it is done to all.
_MASK = str.maketrans("as.ilf", "@@@|||")
_ADDRESS = re.compile(
    r"(?<![\w.+|@-])(?:mailto:)?"
    rf"(?:[\w.+|@-]{{1,64}}{_MASKED_AT}[\w|@-]+"
    r"|[\w.+=%-]{1,64}@@?(?:[\w-]{1,63}\.){1,8}[a-z]{2,}"
    r"|[\w.+-]{1,64} (?:at|using) (?:[\w-]{1,63}\.){1,8}"
    r"(?:com|org|net|edu|gov|mil|int|info|[a-z]{2})\b(?!\.\w))",
    re.IGNORECASE,
)
_NAME_FIRST = re.compile(r"([^<>]*)<([^<>]+)>.*")
_NAME_LAST = re.compile(r"([^()]*)\((.*)\)")


class Sender(NamedTuple):
    address: str
    name: str

    @property
    def id(self) -> str | None:
        """A hash of the address, which is the same however an archive disguises it."""
        spelling = _AT.sub("@", self.address).lower() or self.name.lower()
        return digest(spelling.translate(_MASK), 6) if spelling else None

    @property
    def mailbox(self) -> str | None:
        """The part before the @, shown for a sender who gives no name. None if the address is masked."""
        mailbox, *domain = _AT.sub("@", self.address).split("@")
        return mailbox if len(domain) == 1 else None


def parse_sender(header: str) -> Sender:
    """Split a From header. `email.utils.parseaddr` cannot read the addresses that archives disguise."""
    if match := _NAME_FIRST.fullmatch(header):
        name, address = match.groups()
    elif match := _NAME_LAST.fullmatch(header):
        address, name = match.groups()
    else:
        address, name = header, ""
    return Sender(address.strip(), name.strip())


def shown_name(name: str) -> str | None:
    """Return the name without any address in it, or None if nothing is left."""
    name = without_addresses(name).replace("\\", "").replace("()", "").strip(" \"'<>[]")
    return name if name and "@" not in name else None


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def digest(text: str, size: int) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()
