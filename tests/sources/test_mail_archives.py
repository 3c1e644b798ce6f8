from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.sources import read
from askwho.sources.formats.mail import splitting as mail_format
from askwho.sources.formats.mail.addresses import parse_sender, shown_name
from askwho.sources.formats.mail.messages import parse_mail
from askwho.sources.formats.mail.senders import writers
from askwho.sources.formats.mail.threads import parents
from askwho.sources.mail_links import Mail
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
        "_" * 40 + "\nBrewers mailing list",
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
    posts = archive(tmp_path, mail(1, Date="1 Jan 2037 10:00:00 +0000"), mail(2, Subject="=?x?q?=E9?="))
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
    *_, origin = parse_mail(raw, "Mon Jan 1 10:00:00 2024", "", Summary())
    (writer,) = writers([origin], [[]])
    assert writer is None or "@" not in (shown_name(writer.name) or "")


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


@pytest.mark.parametrize(
    "line", ["From - Tue Jan 02 2024 10:00:00", "From ", "From MAILER-DAEMON", "From a@b 2024-01-02T10:00Z"]
)
def test_a_separator_of_any_form_starts_a_mail(tmp_path, line):
    second = line + "\n" + mail(2, body="Second").partition("\n")[2]
    assert archive(tmp_path, mail(1), second)["body"].to_list() == ["Words", "Second"]
    assert archive(tmp_path, second)["body"].to_list() == ["Second"]


def test_a_pasted_patch_starts_no_mail(tmp_path):
    patch = "From 1a2b Mon Sep 17 00:00:00 2001\nFrom: a@example.org\nDate: 1 Jan 2024 12:00 +0000\n\nFix"
    assert archive(tmp_path, mail(1, body=patch)).height == 1


@pytest.mark.parametrize(
    ("sender", "headers"),
    [
        ("{} <notifications@github.com>", {"Reply_To": "repo <reply+abc@reply.github.com>"}),
        ('"{} (Jira)" <issues@example.org>', {}),
        ("{} via List <list@example.org>", {"X_Original_From": "<no-reply@example.org>"}),
        ("{} kautta List <list@example.org>", {"Reply_To": "{}@example.net"}),
        ("{} <list@example.org>", {"List_Post": "<mailto:list@example.org>"}),
    ],
)
def test_relayed_senders_stay_apart(tmp_path, sender, headers):
    mails = [
        mail(day, **{key: value.format(name) for key, value in (headers | {"From": sender}).items()})
        for day, name in enumerate(["One", "Two", "One"], 1)
    ]
    one, two, again = archive(tmp_path, *mails)["author"]
    assert one == again != two
    assert None not in (one, two)


def test_a_rewritten_sender_is_found_in_cc_and_a_list_is_nobody(tmp_path):
    copied = '"Else, Some" <else@example.org>, Member 1 <member1@example.org>'
    posts = archive(
        tmp_path,
        mail(1),
        mail(2, From="Member 1 via List <list@example.org>", Cc=copied),
        mail(3, From="list at example.org (Gardening)"),
    )
    assert posts["author"].to_list() == [posts["author"][0]] * 2 + [None]


@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        ("Größe €", "cp1252", "us-ascii"),
        ("Größe", "utf-8", "iso-8859-1"),
        ("שלום", "iso-8859-8", "iso-8859-8-i"),
        ("น้ำ", "cp874", "windows-874"),
        ("喆", "gbk", "gb2312"),
        ("水", "iso-2022-jp", "unknown-8bit"),
    ],
)
def test_text_and_raw_headers_are_decoded(tmp_path, text, codec, label):
    path = tmp_path / "list.mbox"
    path.write_bytes(mail(1, text, text, Content_Type=f"text/plain; charset={label}").encode(codec))
    assert read(path).select("title", "body").row(0) == (text, text)


def test_every_text_part_is_read():
    message = EmailMessage()
    message["From"] = "member@example.org"
    message.set_content("Before")
    message.add_attachment(b"x", "image", "png", disposition="inline")
    message.add_attachment("After", disposition="inline")
    assert parse_mail(bytes(message), "Mon Jan 1 10:00:00 2024", "", Summary())[1]["body"] == "Before\nAfter"


@pytest.mark.parametrize("rule", ["_" * 40, "-" * 40, "--"])
def test_text_below_a_rule_is_kept(tmp_path, rule):
    body = f"It prints\n{rule}\nerror 3\n{rule}\nand stops."
    assert archive(tmp_path, mail(1, body=body))["body"][0] == body


@pytest.mark.parametrize(
    "rest",
    [
        "_" * 32 + "\nVan: Member\nVerzonden: maandag\nquoted",
        "Saatja: Member <m@example.org>\nSaadetud: 1. jaanuar 10:00\nAdressaat: List\nTeema: x\n\nquoted",
        "Den 1 jan. 2024 skrev Member:\n> quoted",
        "2024年1月1日(月) 10:00 Member:\n> quoted",
        "-------------- volgend deel ------------\nEen HTML-bijlage is gescrubt...\nURL: <http://x.test/a>",
    ],
)
def test_quotes_in_other_languages_are_dropped(tmp_path, rest):
    assert archive(tmp_path, mail(1, body=f"Own words\n\n{rest}"))["body"][0] == "Own words"


def test_a_localised_archive_and_an_encoded_reference(tmp_path):
    reply = mail(
        2,
        "Other",
        "Mail member1 op example.org",
        From="member1 op example.org ()",
        In_Reply_To="=?utf-8?q?=3C1=40example?= =?utf-8?q?=2Eorg=3E?=",
    )
    posts = archive(tmp_path, mail(1), reply)
    assert posts.select("parent_id", "author", "body").row(1) == (posts["id"][0], posts["author"][0], "Mail")


def test_a_maildir_is_read_without_its_trash(tmp_path):
    for day, name in enumerate(["cur/1.host:2,S", "new/2.host", "cur/3.host:2,ST"], 1):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(mail(day).partition("\n")[2])
    posts = read(tmp_path)
    assert posts["parent_id"].to_list() == [None, posts["id"][0]]


def test_the_real_list(shared_data):
    posts = read(shared_data / "formats/mbox")
    assert posts.height == 1200
    busiest = posts["author_name"].mode()[0]
    assert posts.filter(pl.col("author_name") == busiest)["author"].n_unique() == 1
    assert not posts["author_name"].str.contains("@| at ").any()
