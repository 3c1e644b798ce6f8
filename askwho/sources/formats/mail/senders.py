"""Finds who wrote each mail, where a list or a service such as GitHub has put its own address in From."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from askwho.sources.formats.mail.addresses import Sender, parse_sender, shown_name
from askwho.sources.formats.mail.charsets import Decoder

MAX_HEADER_SIZE = 1000

# For DMARC a list sends as "A via the list", in its own language. Services add their name in brackets.
_RELAYED_NAME = re.compile(
    r"(.+) (?:via|über|vía|a través de|através de|tramite|przez|přes|через|通过|経由) .+"
    r"|(.+?) \((?i:via .+|jira|github|gitlab|code review|gerrit|@[\w.-]+)\)"
)
_SERVICE = re.compile(
    r"(?:.*[+._-])?(?:no[_-]?reply|do[_-]?not[_-]?reply)(?:[+._-].*)?@.*"
    r"|(?:notifications?|jira|gitlab|bugzilla(?:-daemon)?|(?:reply|replies|incoming)\+.*)@.*|.*@reply\..*"
)
_LIST_HOST = re.compile(r".*@(?:(?:lists?|listserv|mailman|groups)\..*|googlegroups\.com)")
_LIST_NAME = re.compile(r"\b(?:list[aes]?|mailing ?liste?|group|digest|anonymous)\b", re.IGNORECASE)
# Groups.io rewrites a@b.org as a=b.org@groups.io.
_EMBEDDED = re.compile(r"([^=@]+)=([\w-]+(?:\.[\w-]+)+)@.+")
_CONTACT = re.compile(r'(?:"[^"]*"|\([^()]*\)|[^,])+')
_LIST_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]+")


class Origin(NamedTuple):
    """What one mail's headers say of its writer."""

    sender: Sender
    # The writer's name, if From marks the mail as relayed.
    relayed_name: str | None
    # The addresses that may be the writer's own, the likeliest first.
    originals: tuple[Sender, ...]
    # The addresses of the list that carried it.
    lists: tuple[str, ...]
    is_automatic: bool


def origin_of(headers: dict[str, str], decoder: Decoder) -> Origin:
    """Read the headers, whose names are in lower case, that say who wrote a mail."""

    def contact(text: str) -> Sender:
        found = parse_sender(text[:MAX_HEADER_SIZE].strip())
        if found.address.startswith("=?") and not found.name:
            return parse_sender(decoder.header(found.address))
        return Sender(found.address, decoder.header(found.name).strip("\"' "))

    def contacts(*names: str) -> list[Sender]:
        values = (headers.get(name, "")[:MAX_HEADER_SIZE] for name in names)
        return [contact(text) for value in values for text in _CONTACT.findall(value)]

    sender = contact(headers["from"])
    marked = _RELAYED_NAME.fullmatch(sender.name)
    name = (marked[1] or marked[2]).strip("\"' ") if marked else None
    originals = [
        contact(headers.get(each, "")) for each in ("x-original-from", "x-original-sender", "x-mailfrom")
    ]
    if embedded := _EMBEDDED.fullmatch(sender.plain_address):
        originals.append(Sender(f"{embedded[1]}@{embedded[2]}", ""))
    recipients = {each.plain_address for each in contacts("to")}
    originals += [each for each in contacts("reply-to") if each.plain_address not in recipients]
    originals += [each for each in contacts("cc") if each.name and each.name == (name or sender.name)]
    if login := headers.get("x-github-sender"):
        originals.append(Sender(f"{login}@users.noreply.github.com", ""))
    lists = " ".join(headers.get(each, "")[:MAX_HEADER_SIZE] for each in ("list-post", "x-beenthere"))
    return Origin(
        sender,
        name,
        tuple(each for each in originals if "@" in each.plain_address and each.id != sender.id),
        tuple(_LIST_ADDRESS.findall(lists.lower())),
        headers.get("auto-submitted", "").lower().startswith("auto-replied"),
    )


def writers(origins: Sequence[Origin], tags: Sequence[Sequence[str]]) -> Iterator[Sender | None]:
    """Yield each mail's writer, or None where the list hides them. `tags` are those of each subject.

    A writer whose address is unknown has only a name.
    """
    lists = _list_addresses(origins, tags)
    names, replies = defaultdict(set), defaultdict(set)
    for origin in origins:
        if not origin.relayed_name:
            names[origin.sender.plain_address].add(origin.sender.name)
            if origin.originals and origin.sender.name:
                replies[origin.sender.plain_address].add(
                    (origin.sender.name.split()[0], origin.originals[0].id)
                )
    # In any language, an address is a relay if several names use it, each with a reply address of its own.
    relays = {address for address, pairs in replies.items() if len(pairs) > 1 and _is_one_to_one(pairs)}
    for origin in origins:
        address, name = origin.sender.plain_address, origin.relayed_name or origin.sender.name
        if not (origin.relayed_name or address in lists or address in relays or _SERVICE.fullmatch(address)):
            yield origin.sender
            continue
        personal = (each for each in origin.originals if each.plain_address not in lists)
        original = next((each for each in personal if not _SERVICE.fullmatch(each.plain_address)), None)
        is_lists_name = address in lists and (len(names[address]) < 2 or _LIST_NAME.search(name))
        if not origin.relayed_name and (is_lists_name or address in relays):
            yield original and Sender(original.address, original.name or ("" if is_lists_name else name))
        elif original:
            yield Sender(original.address, name)
        else:
            yield Sender("", name) if shown_name(name) else None


def _is_one_to_one(pairs: set[tuple[str, str | None]]) -> bool:
    return all(len(set(column)) == len(pairs) for column in zip(*pairs, strict=True))


def _list_addresses(origins: Sequence[Origin], tags: Sequence[Sequence[str]]) -> set[str]:
    """Return the lists' own addresses. Pipermail keeps no header that gives them, so names tell too."""
    counts = Counter(each[0] for each in tags if each)
    list_tags = {tag for tag, count in counts.items() if count > max(1, len(tags) / 2)}
    lists = {address for origin in origins for address in origin.lists}
    for sender in {origin.sender for origin in origins if not origin.relayed_name}:
        mailbox = (sender.mailbox or "").lower()
        is_named_so = sender.name.lower() in ("", mailbox) or _LIST_NAME.search(sender.name)
        if mailbox in list_tags or (is_named_so and _LIST_HOST.fullmatch(sender.plain_address)):
            lists.add(sender.plain_address)
    return lists
