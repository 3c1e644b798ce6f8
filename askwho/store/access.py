"""Who may see a private repository's questions, and the removal of one that is no longer public."""

from collections.abc import Collection

from askwho.store.facts import Facts, fingerprint
from askwho.store.holds import take_out_threads
from askwho.store.schema import DOCUMENTS, POSTS, Changes

_STATE = "readers"


def set_readers(facts: Facts, prefix: str, accounts: Collection[str] | None) -> None:
    """Confine the questions whose ids begin with `prefix` to these accounts, or lift that with None.

    Only the accounts' fingerprints are stored, so that forgetting a person leaves no id here.
    """
    held = facts.state(_STATE, {})
    readers = {key: value for key, value in held.items() if key != prefix}
    if accounts is not None:
        readers[prefix] = sorted(map(fingerprint, accounts))
    if readers != held:
        facts.set_state(_STATE, readers)


def readers_of(facts: Facts, question: str) -> set[str] | None:
    """Return the fingerprints of the accounts that may see a question, or None if anybody may."""
    confined = facts.state(_STATE, {}).items()
    return next((set(readers) for prefix, readers in confined if question.startswith(prefix)), None)


def take_out_repository(facts: Facts, site_prefix: str, prefix: str, seen_at: int) -> Changes:
    """Remove the threads and documents whose ids on their site begin with `prefix`.

    It works as `take_out_threads` does. Documents' ids do not have the site's prefix.
    """
    begins = "absent = 0 AND instr(id, ?) = 1"
    questions = facts.select(POSTS, f"parent_id IS NULL AND {begins}", site_prefix + prefix)
    changes = take_out_threads(facts, [question.id for question in questions], seen_at)
    if documents := facts.select(DOCUMENTS, begins, prefix):
        changes[DOCUMENTS] = [
            DOCUMENTS.without_text(row)._replace(absent=1, as_of=seen_at) for row in documents
        ]
        facts.put(DOCUMENTS, changes[DOCUMENTS])
    set_readers(facts, site_prefix + prefix, None)
    return changes
