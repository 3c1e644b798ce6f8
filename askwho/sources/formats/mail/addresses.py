"""Derives an id and a display name for a mail's sender, neither of which shows the address."""

import re
from hashlib import blake2b
from typing import NamedTuple

# Pipermail's English spelling of @, then those of the R project's lists.
_MASKED_AT = r" @end[i|]ng [f|]rom "
_AT = re.compile(rf" at |{_MASKED_AT}")
# Pipermail writes @ in the list's language, so in a header any word before a domain stands for it.
_SPELLED_OUT = re.compile(r"([^\s@]+) [^\s.]{1,12} ([\w-]+(?:\.[\w-]+)+)")
# The R lists print a, s and . as @, and i, l and f as |. That cannot be undone.
_MASK = str.maketrans("as.ilf", "@@@|||")
_DOMAIN = r"(?:[\w-]{1,63}\.){1,8}(?:com|org|net|edu|gov|mil|int|info|[a-z]{2})\b(?!\.\w)"
_ADDRESS = re.compile(
    r"(?<![\w.+|@-])(?:mailto:)?"
    rf"(?:[\w.+|@-]{{1,64}}+{_MASKED_AT}[\w|@-]+"
    r"|[\w.+=%-]{1,64}+@@?(?:[\w-]{1,63}\.){1,8}[a-z]{2,}"
    rf"|[\w.+-]{{1,64}}+ (?:at|using) {_DOMAIN})",
    re.IGNORECASE,
)
_NAME_FIRST = re.compile(r"([^<>]*)<([^<>]+)>.*")
_NAME_LAST = re.compile(r"([^()]*)\((.*)\)")


class Sender(NamedTuple):
    address: str
    name: str

    @property
    def plain_address(self) -> str:
        """The address in lower case, with @ for the word that an archive put in its place."""
        parts = _SPELLED_OUT.fullmatch(self.address)
        address = f"{parts[1]}@{parts[2]}" if parts else _AT.sub("@", self.address)
        # Some lists append this to get past DMARC.
        return address.lower().removesuffix(".invalid") if address.count(".") > 1 else address.lower()

    @property
    def id(self) -> str | None:
        """A hash of the masked address. Addresses such as ian@ and lan@ share it, and `exact_id` differs."""
        return _masked_hash(self.plain_address or self.name.lower())

    @property
    def exact_id(self) -> str | None:
        """A hash of the address letter for letter, or None if the archive has masked its letters."""
        if re.search(_MASKED_AT, self.address):
            return None
        return digest(f"exact {self.plain_address or self.name.lower()}", 6)

    @property
    def literal_id(self) -> str | None:
        """The id that folders of format 1 have for this address, in which only an English "at" means @."""
        return _masked_hash(_AT.sub("@", self.address).lower() or self.name.lower())

    @property
    def mailbox(self) -> str | None:
        """The part before the @, shown for a sender who gives no name. None if the address is masked."""
        mailbox, *domain = self.plain_address.split("@")
        return self.address[: len(mailbox)] if len(domain) == 1 else None


def _masked_hash(spelling: str) -> str | None:
    return digest(spelling.translate(_MASK), 6) if spelling else None


def person_id(sender: Sender, seen: dict[str, list[str]]) -> str | None:
    """Return the sender's id, and record the address in `seen`, which maps each `id` to its `exact_id`s.

    Of the addresses that look alike when masked, the first has the id that a masked archive gives too.
    The others have their `exact_id`.
    """
    id, exact = sender.id, sender.exact_id
    if id is None or exact is None:
        return id
    alike = seen.setdefault(id, [])
    if exact not in alike:
        alike.append(exact)
    return id if exact == alike[0] else exact


def look_alike(name: str, other: str) -> bool:
    """Return whether two names have words that differ only in letters that masking hides, as Ian and Lan."""
    ours, theirs = set(name.lower().split()), set(other.lower().split())
    masked = {word.translate(_MASK) for word in ours - theirs}
    return any(word.translate(_MASK) in masked for word in theirs - ours)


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


def at_word(address: str) -> str | None:
    """Return the word that an archive has put in place of an address's @, if it has."""
    return address.split()[1] if _SPELLED_OUT.fullmatch(address) else None


def without_addresses(text: str, at: str | None = None) -> str:
    """Remove the addresses from a text. `at` is the archive's own word for @, as `at_word` gives it."""
    if at and at != "at":
        text = re.sub(rf"(?<![\w.+-])(?:mailto:)?[\w.+-]{{1,64}} {re.escape(at)} {_DOMAIN}", "", text)
    # The pattern is slow, and few lines need it.
    return "\n".join(_ADDRESS.sub("", line) if _has_at(line) else line for line in text.split("\n"))


def _has_at(line: str) -> bool:
    """Return whether a line has any spelling of @ that `_ADDRESS` knows."""
    lower = line.lower()
    return "@" in lower or " at " in lower or " using " in lower


def digest(text: str, size: int) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()
