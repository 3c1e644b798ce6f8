import json

from askwho.sources import read


def message(number, name, content, **more):
    return {"id": number, "sender_full_name": name, "content": content, "timestamp": 17e8 + number} | more


def test_an_archived_topic_is_a_thread_that_its_first_person_opens(tmp_path):
    (tmp_path / "7-newusers").mkdir()
    index = {"streams": {"new users": {"id": 7, "topic_data": {"Is v1.2 out?": {}, "lost": {}}}}}
    (tmp_path / "stream_index.json").write_text(json.dumps(index))
    messages = [
        message(1, "Notification Bot", "<p>This topic was moved here</p>"),
        message(2, "Asker", "<p>Is it?</p>"),
        message(3, "Helper", "<blockquote><p>Is it?</p></blockquote><p>Since May</p>"),
    ]
    (tmp_path / "7-newusers" / "Is.20v1.2E2.20out.3F.json").write_text(json.dumps(messages))
    posts = read(tmp_path, site="chat.example.org")
    assert posts.sort("id").select("parent_id", "author", "title", "body").rows() == [
        ("2", None, None, None),
        (None, "Asker", "Is v1.2 out?", "<p>Is it?</p>"),
        ("2", "Helper", None, "<p>Since May</p>"),
    ]
    assert posts.filter(id="2").select("tags", "url").row(0) == (
        ["new users"],
        "https://chat.example.org/#narrow/stream/7/near/2",
    )
    assert any("stream_index.json" in note for note in posts.summary.noted)


def test_api_pages_join_by_topic_without_direct_messages(tmp_path):
    def sent(number, address, **more):
        where = {"type": "stream", "stream_id": 7, "display_recipient": "help", "subject": "✔ Login"}
        return message(number, "Name", "Words", sender_id=float(number), sender_email=address) | where | more

    pages = [
        [sent(3, "ci-bot@chat.example.org"), sent(4, "user4@chat.example.org", type="private")],
        [sent(1, "user1@chat.example.org"), sent(2, "user2@chat.example.org", subject="✔ login")],
    ]
    for number, page in enumerate(pages):
        (tmp_path / f"{number}.json").write_text(json.dumps({"found_newest": True, "messages": page}))
    posts = read(tmp_path)
    assert posts.select("parent_id", "author").rows() == [(None, "1"), ("1", "2"), ("1", None)]
    assert (posts["title"][0], posts["closed_at"][0]) == ("Login", posts["created_at"][2])
    assert posts.side.sites["site"].to_list() == ["chat.example.org"]


def test_a_resolved_topics_file_is_not_taken_for_a_hidden_one(tmp_path):
    (tmp_path / ".E2.9C.94.20Login.json").write_text(json.dumps([message(1, "Asker", "Words")]))
    posts = read(tmp_path)
    assert (posts["title"][0], posts["closed_at"][0]) == ("Login", posts["created_at"][0])


def test_api_messages_without_a_topic_a_renamed_channel_and_the_mail_gateway(tmp_path):
    def sent(number, subject, channel="help", address="ann@example.org"):
        where = {"type": "stream", "stream_id": 7, "display_recipient": channel, "subject": subject}
        return message(number, "Name", "Words", sender_id=number, sender_email=address) | where

    messages = [
        sent(1, "Login"),
        sent(2, "Login", "support"),
        sent(3, "Login", address="emailgateway@zulip.com"),
    ]
    messages += [sent(4, ""), sent(5, "general chat"), sent(6, "(no topic)")]
    (tmp_path / "1.json").write_text(json.dumps({"result": "success", "messages": messages}))
    posts = read(tmp_path)
    assert posts.select("parent_id", "author").rows() == [(None, "1"), ("1", "2"), ("1", None)]
    assert posts.summary.skipped["messages without a topic"].count == 3
