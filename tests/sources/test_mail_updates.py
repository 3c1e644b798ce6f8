import gzip

import pytest

from askwho.persistence.importing import import_whole, publish_import, stage_update
from askwho.retrieval.settings import Settings
from askwho.sources import read
from askwho.sources.formats.mail.addresses import Sender
from askwho.store.database import Database
from askwho.store.facts import ADDRESS_OWNERS, Facts, fingerprint
from askwho.store.schema import POSTS

IAN, LAN = "ian@example.org", "lan@example.org"
SHARED = Sender(IAN, "").id


def mail(day, sender, subject="Re: Why so slow", extra=""):
    return (
        f"From x Mon Jan {day} 10:00:00 2024\nFrom: {sender}\nDate: {day} Jan 2024 10:00:00 +0000\n"
        f"Subject: {subject}\nMessage-ID: <{day}@example.org>\n{extra}\nWords of day {day}\n\n"
    )


QUESTION = mail(1, "asker@example.org", "Why so slow")


@pytest.fixture
def month(tmp_path):
    def posts(*mails):
        path = tmp_path / "month.mbox.gz"
        path.write_bytes(gzip.compress("".join(mails).encode()))
        return read(path)

    return posts


def indexed(posts, facts=None):
    facts = facts or Facts(Database())
    import_whole(facts, posts, None, Settings())
    return facts


def update(facts, posts):
    counts, _ = stage_update(facts, posts)
    publish_import(facts)
    return counts


def column(facts, name):
    return [getattr(post, name) for post in sorted(facts.current_rows(POSTS), key=lambda p: p.created_at)]


def test_an_update_joins_threads_by_subject_and_by_any_reference(month):
    facts = indexed(month(QUESTION, mail(2, IAN)))
    later = month(
        mail(3, IAN),
        mail(4, IAN, "Other", "In-Reply-To: <3@example.org>\n"),
        mail(5, IAN, "Third", "References: <lost@example.org> <2@example.org>\n"),
        mail(30, IAN, "A new question"),
    )
    update(facts, later)
    assert column(facts, "parent_id") == [None, *[column(facts, "id")[0]] * 4, None]
    assert update(facts, later).repeated == 4


def test_an_empty_month_changes_nothing(month):
    facts = indexed(month(QUESTION, mail(2, IAN)))
    assert update(facts, month()).new == 0
    assert len(column(facts, "id")) == 2


def test_addresses_that_look_alike_keep_their_ids_in_any_order(month):
    facts = indexed(month(QUESTION, mail(2, IAN)))
    update(facts, month(mail(3, LAN), mail(4, IAN), mail(5, "|@n @end|ng |rom ex@mp|e@org")))
    _, ian, lan, again, masked = column(facts, "author")
    assert SHARED == ian == again == masked != lan
    indexed(month(QUESTION, mail(3, LAN), mail(4, IAN), mail(5, IAN)), facts)
    assert column(facts, "author")[1:] == [lan, ian, ian]


def test_people_who_were_one_both_keep_their_limits(month):
    facts = indexed(month(QUESTION, mail(2, IAN), mail(3, IAN), mail(4, IAN)))
    facts.set_state(ADDRESS_OWNERS, {})
    facts.database.put_checked("limits", SHARED, '{"opt_out": true}')
    indexed(month(QUESTION, mail(2, LAN), mail(3, IAN), mail(4, IAN)), facts)
    _, lan, ian, _ = column(facts, "author")
    assert SHARED == ian != lan
    assert set(facts.database.run("SELECT person FROM limits")) == {(ian,), (lan,)}


def test_somebody_forgotten_under_a_localised_address_stays_forgotten(month):
    facts = indexed(month(QUESTION, mail(2, IAN)))
    address = "member en example.org"
    facts.database.put_checked("forgotten", fingerprint(Sender(address, "").literal_id))
    assert update(facts, month(mail(3, address))).ignored == 1


def test_a_nameless_sender_keeps_the_id_of_a_localised_address(month):
    address = "member en example.org"
    former = Sender(address, "").literal_id
    held = month(QUESTION, mail(2, address)).to_dicts()
    facts = indexed(read([held[0], held[1] | {"author": former, "author_name": None}]))
    update(facts, month(QUESTION, mail(2, address), mail(3, address)))
    assert column(facts, "author")[1:] == [former, former]


def test_a_reference_to_a_held_mail_counts_for_more_than_a_shared_subject(month):
    facts = indexed(month(QUESTION, mail(2, "bo@example.org", "Another question"), mail(3, IAN)))
    update(facts, month(*(mail(3 + n, IAN, "Thanks", f"In-Reply-To: <{n}@example.org>\n") for n in (1, 2))))
    assert column(facts, "parent_id")[3:] == column(facts, "id")[:2]
