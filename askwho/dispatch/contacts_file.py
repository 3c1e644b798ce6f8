"""Reads the operator's table of e-mail addresses and Slack ids."""

import re

from askwho._util.addresses import is_mail_address
from askwho._util.progress import logger
from askwho._util.text import counted
from askwho.errors import InputError, UnknownPersonError
from askwho.router import Router
from askwho.sources.small_tables import read_contact_table
from askwho.store.contacts import Contact
from askwho.store.directory import Directory

SLACK_ID = r"[UWCG][A-Z0-9]{2,}"


def read_contacts(path: str, directory: Directory) -> dict[str, Contact]:
    """Return the contacts in a table, by the ids that the folder has for those people.

    Rows for people whom the folder does not know are left out, with a note.

    Raises:
        InputError: A value is not an address or a Slack id, or a person has two different rows.
    """
    table, people = read_contact_table(path), Router.load(directory.path).people
    contacts, unknown = dict[str, Contact](), list[str]()
    for person, address, slack_id in table.iter_rows():
        if address and not is_mail_address(address):
            raise InputError(f"{path}: {address!r} is not one e-mail address; write it as name@example.org")
        if slack_id and not re.fullmatch(SLACK_ID, slack_id):
            raise InputError(f"{path}: {slack_id!r} is not a Slack id; use the member ID, such as U012AB3CD")
        try:
            id = people.resolve(person)
        except UnknownPersonError:
            unknown.append(person)
            continue
        contact = Contact(address or None, slack_id or None)
        if contacts.setdefault(id, contact) != contact:
            raise InputError(f"{path}: {person!r} has two different rows; keep one")
    if unknown:
        rows = counted(len(unknown), "row")
        logger.warning("%s: left out %s naming nobody in the index, such as %r", path, rows, unknown[0])
    return contacts
