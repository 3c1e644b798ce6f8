import pytest

from askwho.errors import InputError
from askwho.sources import read

EXPORTS = [
    ("Discord", "a.json", '{"guild": {}, "channel": {}, "messages": [{"id": "1"}]}'),
    ("Teams", "a.json", '{"value": [{"replyToId": null, "createdDateTime": "2024-01-01"}]}'),
    ("Mattermost", "a.jsonl", '{"type": "version", "version": 1}'),
    ("Telegram", "result.json", '{"messages": [{"id": 1, "from_id": "user1"}]}'),
    ("WhatsApp", "_chat.txt", "[31/01/2024, 09:30:00] Asker: Hello"),
    ("Google Chat", "a.json", '{"messages": [{"creator": {}, "created_date": "", "topic_id": "x"}]}'),
    ("phpBB", "a.sql", "CREATE TABLE phpbb_posts ();"),
    ("XenForo", "a.sql", "CREATE TABLE `xf_post` ();"),
    ("Zendesk", "a.json", '{"tickets": [{"requester_id": 1}]}'),
    ("GitLab", "issues.ndjson", '{"iid": 1, "project_id": 2}'),
    ("Bugzilla", "a.xml", '<?xml version="1.0"?><bugzilla version="5"></bugzilla>'),
    ("Outlook", "a.pst", "!BDN"),
]


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize(("platform", "name", "text"), EXPORTS)
def test_a_known_export_is_named(tmp_path, platform, name, text, in_folder):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{platform}[^/]*, which askwho does not read"):
        read(tmp_path if in_folder else tmp_path / name)


def test_a_table_with_a_platforms_columns_is_still_read(tmp_path):
    path = tmp_path / "a.json"
    row = '[{"iid": 1, "project_id": 2, "id": 1, "%s": null, "author": "a", "created_at": "2024-01-01"}]'
    path.write_text(row % "parent_id")
    assert read(path).height == 1
    path.write_text(row % "above")
    assert read(path, columns={"parent_id": "above"}).height == 1
