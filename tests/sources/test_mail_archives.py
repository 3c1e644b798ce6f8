from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.sources import read
from askwho.sources.formats.mail import mbox as mail_format
from askwho.sources.formats.mail.addresses import parse_sender
from askwho.sources.formats.mail.messages import parse_mail
from askwho.sources.formats.mail.threads import Mail, parents
from askwho.sources.summary import Summary


def mail(day, subject="[List] Why so slow today", body="Words", **headers):
    headers = {
        "From": f"member{day} at example.org (Member {day})",
        "Date": f"{day} Jan 2024 10:00:00 +0100",
        "Subject": subject,
        "Message_ID": f"<{day}@example.org>",
    } | headers
    lines = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items())
    return f"From member at example.org  Mon Jan {day:2} 10:00:00 2024\n{lines}\n{body}\n\n"


def archive(folder, *mails):
    path = folder / "2024-January.txt"
    path.write_bytes("".join(mails).encode())
    return read(path)


def test_threads_follow_references_then_subjects(tmp_path):
    posts = archive(
        tmp_path,
        mail(1),
        mail(2, "Other words", In_Reply_To="<1@example.org>"),
        mail(3, "help", References="<9.ref@mail.yahoo.com>"),
        mail(4, "help"),
        mail(5, "[List] why so  slow today"),
        mail(30, "AW: Re: help"),
    )
    ids = posts["id"]
    assert posts["parent_id"].to_list() == [None, ids[0], None, None, ids[0], ids[3]]
    assert posts.select("title", "tags").row(0) == ("Why so slow today", ["list"])


def test_a_reply_read_alone_points_at_the_question_of_an_earlier_read(tmp_path):
    question = archive(tmp_path, mail(1))
    reply = archive(tmp_path, mail(3, References="<1 at example.org>\n <2@example.org>"))
    assert reply["parent_id"][0] == question["id"][0]


def test_a_repeated_mail_is_one_post_and_from_in_a_body_starts_none(tmp_path):
    posts = archive(tmp_path, *[mail(1, body="\nFrom here on\n>From there")] * 2)
    assert posts["body"].to_list() == ["From here on\nFrom there"]


def test_every_spelling_of_an_address_is_one_person():
    spellings = [
        "first.last at example.org (A)",
        '"A" <First.Last@Example.org>',
        "first.last@example.org",
        "fir@t@l@@t @ending from ex@mple@org (A)",
        "||r@t@|@@t @end|ng |rom ex@mp|e@org (A (B))",
    ]
    assert len({parse_sender(spelling).id for spelling in spellings}) == 1
    assert parse_sender("other@example.org").id != parse_sender(spellings[0]).id


def test_senders_that_the_list_rewrote_stay_apart(tmp_path):
    posts = archive(
        tmp_path,
        mail(1),
        mail(2, From="Member 1 via List <list@example.org>", Reply_To="member1@example.org"),
        mail(3, From="Member 3 via List <list@example.org>", Reply_To="list@example.org"),
    )
    assert posts["author_name"].to_list() == ["Member 1", "Member 1", "Member 3"]
    assert posts["author"].n_unique() == 2


def test_no_column_shows_an_address(tmp_path):
    posts = archive(
        tmp_path,
        mail(
            1, "Mail to a@example.org fails", "Ask b at example.org", From="c@example.org (c at example.org)"
        ),
        mail(2, From="d@example.org (=?utf-8?q?M=C3=A9mber?=)"),
    )
    assert "example" not in str(posts.rows())
    assert posts["author_name"].to_list() == ["c", "Mémber"]


@pytest.mark.parametrize(
    "rest",
    [
        "On 1 Jan 2024, Member 1 <\nmember1 at example.org> wrote:\n> quoted\n>> deeper",
        "    M1> quoted\n| quoted",
        "-- \nsignature",
        "-----Original Message-----\nquoted",
        "From: Member 1\nSent: Monday\nquoted",
        "_" * 40 + "\nlist footer",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_quotes_and_signatures_are_dropped(tmp_path, rest, newline):
    posts = archive(tmp_path, mail(1, body=f"Own words\n\n{rest}").replace("\n", newline))
    assert posts["body"].to_list() == ["Own words"]


def test_mime_gives_its_text_and_no_attachment():
    message = EmailMessage()
    message["From"] = "member@example.org"
    message.set_content("Café", charset="latin-1", cte="base64")
    message.add_alternative("<p>Café</p>", subtype="html")
    message.add_attachment("a log")
    assert parse_mail(bytes(message), "Mon Jan 1 10:00:00 2024", "", Summary())[1]["body"] == "Café"


def test_bad_dates_and_character_sets_are_counted(tmp_path):
    posts = archive(
        tmp_path, mail(1, Date="1 Jan 2037 10:00:00 +0000"), mail(2, Content_Type="text/plain; charset=x")
    )
    assert posts["created_at"][0] == datetime(2024, 1, 1, 10, tzinfo=UTC)
    assert [tally.count for tally in posts.summary.noted.values()] == [1, 1]


def test_giant_and_bottomless_mails_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="line 1: a mail with parts nested too deeply"):
        archive(
            tmp_path, mail(1, body="Content-Type: message/rfc822\n\n" * 2000, Content_Type="message/rfc822")
        )
    monkeypatch.setattr(mail_format, "MAX_MAIL_SIZE", 500)
    with pytest.raises(InputError, match="line 1: a mail of over 500 bytes"):
        archive(tmp_path, mail(1, body="x" * 600))


HEADER = st.lists(st.sampled_from([*'<>()@"\\é\0 a', " at ", " via ", "=?utf-8?b?", "=?x?q?", "?=", "/w=="]))


@given(HEADER, st.binary())
def test_any_headers_and_bytes_give_a_post_whose_name_is_no_address(pieces, body):
    header = "".join(pieces)
    raw = f"From: {header}\nSubject: {header}\nDate: {header}\n\n".encode() + body
    _, row = parse_mail(raw, "Mon Jan 1 10:00:00 2024", "", Summary())
    assert "@" not in (row["author_name"] or "")


@given(
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from(["a b c", "d"]), st.booleans(), st.integers(0, 9)))
)
def test_threading_makes_no_circle_whatever_the_clocks_say(drawn):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    mails = [
        Mail(str(n), start + timedelta(days=day), title, marked, (str(other),) if other < n else ())
        for n, (day, title, marked, other) in enumerate(drawn)
    ]
    found = parents(mails)
    assert found == parents(mails[::-1])
    ancestors = set(found)
    for _ in mails:
        ancestors = {found[each] for each in ancestors} - {None}
    assert not ancestors


def test_the_real_list(shared_data):
    posts = read(shared_data / "formats/mbox")
    assert posts.height == 1200
    busiest = posts["author_name"].mode()[0]
    assert posts.filter(pl.col("author_name") == busiest)["author"].n_unique() == 1
    assert not posts["author_name"].str.contains("@| at ").any()
