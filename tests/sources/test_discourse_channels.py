"""The Discourse channels, against a forum on loopback."""

import html
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from askwho.errors import InputError
from askwho.sources.formats.channels import channel_class
from askwho.sources.remote.channel import DeliveryError, Message, Recipient
from tests.support.discourse import KEY, SENDER, Discourse

NAMES = ["discourse-message", "discourse-whisper", "discourse-mention"]
MESSAGE = Message("n1", Recipient("2", "user2"), "Can you help?", "Somebody asks about kegs.", "t1")


@pytest.fixture
def forum():
    with Discourse("/community") as forum:
        topic = forum.ask(1, "Keg leaks")
        for _ in range(25):
            forum.reply(topic, 2, "Swap the ring.")
        yield forum


def channel(forum, name="discourse-whisper"):
    return channel_class(name)(forum.url, forum.environment)


def failure(channel, message=MESSAGE):
    with pytest.raises(DeliveryError) as error:
        channel.send(message)
    assert KEY not in str(error.value)
    return error.value


def test_each_channel_posts_in_its_own_way(forum):
    for name in NAMES:
        channel(forum, name).send(MESSAGE)
    (_, whisper), (_, mention), (private, message) = forum.sent()
    assert (whisper["post_type"], mention["post_type"]) == (4, 1)
    assert whisper["raw"].startswith("@user2 Somebody asks") and mention["raw"] == whisper["raw"]
    assert (private["archetype"], private["recipients"]) == ("private_message", ["user2"])
    assert (private["title"], message["raw"]) == (MESSAGE.subject, MESSAGE.body)
    assert channel(forum).own_account() == str(SENDER)
    assert [channel(forum, name).is_public for name in NAMES] == [False, True, True]


@pytest.mark.parametrize("name", NAMES)
def test_a_message_whose_answer_was_lost_is_found_again(forum, name):
    assert not channel(forum, name).was_delivered(MESSAGE)
    forum.loses_next_answer = True
    assert not failure(channel(forum, name)).is_final
    assert channel(forum, name).was_delivered(MESSAGE)
    assert not channel(forum, name).was_delivered(replace(MESSAGE, id="n2"))


@pytest.mark.parametrize("is_old", [False, True])
def test_nothing_is_posted_for_a_sender_who_may_not_whisper(forum, is_old):
    forum.is_old, forum.may_whisper = is_old, False
    assert "whispers_allowed_groups" in str(failure(channel(forum)))
    assert forum.sent() == []


def test_a_whisper_that_comes_out_public_is_deleted_and_is_the_last(forum):
    forum.ignores_whisper, whisper = True, channel(forum)
    assert failure(whisper).is_final and failure(whisper).is_final
    assert [bool(post["deleted_at"]) for _, post in forum.sent()] == [True]


@pytest.mark.parametrize("login", [None, "user1", "staff", "user2,user1", "user2 @all", "a@example.org"])
def test_a_name_that_is_not_the_persons_own_is_never_written_to(forum, login):
    message = replace(MESSAGE, recipient=Recipient("2", login))
    assert all(failure(channel(forum, name), message).is_final for name in NAMES)
    assert forum.sent() == []


def test_a_refusal_is_final_and_a_rate_limit_or_a_wrong_key_is_not(forum, monkeypatch):
    forum.topics[1]["closed"] = True
    assert failure(channel(forum)).is_final
    monkeypatch.setattr(forum, "post", lambda fields: (429, {"errors": ["Slow down."]}))
    error = failure(channel(forum))
    assert (error.is_final, error.retry_after) == (False, 0)
    forum.environment["ASKWHO_DISCOURSE_API_KEY"] = "revoked"
    assert not failure(channel(forum, "discourse-mention")).is_final


def test_a_missing_key_is_named(forum):
    with pytest.raises(InputError, match="ASKWHO_DISCOURSE_API_KEY"):
        channel_class("discourse-message")(forum.url, {})


@pytest.mark.parametrize(
    "text",
    [
        "@everyone and #staff, see [this](https://example.org) or www.example.org :tada:",
        "<img src=x> <!-- **bold** `code` _a_ ~~b~~ &amp; \\ $x$ [quote]",
        "1. one",
        "2) two",
        "- a\n\n# b\n\n    c",
        "> a | b",
        "---",
    ],
)
def test_users_text_stays_text(forum, text):
    escaped = channel(forum).escape(text)
    rendered = MarkdownIt("js-default", {"html": True}).render(escaped)
    shown = re.fullmatch(r"<p>([^<]*)</p>\n", rendered)[1]
    assert html.unescape(shown).replace("\u2060", "") == " ".join(text.split())
    assert not re.search(r"[@#]\w", html.unescape(shown)) and not re.search(r"\w://|\w\.\w|\[", escaped)
