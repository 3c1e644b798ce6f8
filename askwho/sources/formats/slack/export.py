"""A Slack workspace export: lists of users and channels, and a file for each channel and day."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePath

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.files import json_file
from askwho.sources.files.file import File
from askwho.sources.formats import table
from askwho.sources.formats.builder import ExportBuilder, expecting
from askwho.sources.formats.slack.posts import Json, deletions_in, message_row, reason_to_skip
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export
from askwho.sources.summary import Summary

DESCRIPTION = "a Slack workspace export"

_USER_LISTS = ("users.json", "org_users.json")
_PUBLIC_LIST = "channels.json"
_CONVERSATION_LISTS = (_PUBLIC_LIST, "groups.json", "dms.json", "mpims.json")
_UNUSED_FILES = (
    "integration_logs.json",
    "canvases.json",
    "content_flags.json",
    "file_conversations.json",
    "huddle_transcripts.json",
)
_SLACK_ID = re.compile(rb'"id"\s*:\s*"[BCDGUW][A-Z0-9]+"')
_TIMESTAMP = re.compile(rb'"ts"\s*:\s*"\d{9,10}\.\d+"')


def claims(file: File) -> bool:
    if file.suffix != ".json":
        return False
    if file.basename in _UNUSED_FILES:
        return not file.given
    if file.basename in _USER_LISTS:
        has_profiles = json_file.peek(file.path) & {"team_id", "real_name", "profile", "is_bot"}
        return bool(has_profiles and _SLACK_ID.search(file.head()))
    if file.basename in _CONVERSATION_LISTS:
        return bool(_SLACK_ID.search(file.head()))
    return bool(_TIMESTAMP.search(file.head()) and json_file.peek(file.path) & {"type", "text"})


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    channels = {
        (file.folder, _composed(channel["name"])): channel
        for file in files
        if file.basename == _PUBLIC_LIST
        for channel in _listed(file, "name")
        if not channel.get("is_private")
    }
    days = [file for file in files if file.basename not in _USER_LISTS + _CONVERSATION_LISTS + _UNUSED_FILES]
    if not channels and (options.columns or not days):
        return table.load(files, options, summary)
    if not channels:
        raise InputError(
            f"{days[0].name}: Slack messages without the export's channels.json, which says what is public; "
            "give the whole zip or folder, or read the file as a table with --column"
        )
    users: dict[str, Json] = {}
    teams: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        for user in _listed(file, "id") if file.basename in _USER_LISTS else ():
            users[user["id"]] = user
            teams[file.folder].update([str(user["team_id"])] if user.get("team_id") else [])

    names = {channel["id"]: channel["name"] for channel in channels.values() if "id" in channel}
    deletions: dict[str, str] = {}
    workspaces: defaultdict[str, ExportBuilder] = defaultdict(ExportBuilder)
    for file in track(days, "Reading Slack files"):
        folder = PurePath(file.folder)
        root = str(folder.parent)
        if not (channel := channels.get((root, _composed(folder.name)))):
            summary.skip("files of private channels and direct messages", 1, file.name)
            continue
        for place, message in _items(file):
            with expecting("a Slack message", place):
                if reason := reason_to_skip(message, users):
                    summary.skip(reason, 1, place)
                    deletions |= deletions_in(message, channel)
                else:
                    workspaces[root].add(message_row(message, channel, users, names), place)
    for workspace in workspaces.values():
        for row in workspace.rows:
            if row["id"] in deletions:
                row.update(title=None, body=None, deleted_at=deletions[row["id"]])
    return [workspace.export(root, _site(teams[root])) for root, workspace in workspaces.items()]


def _site(teams: Counter[str]) -> str | None:
    """Name a workspace by the team of most of its users. An export does not hold its host name."""
    return f"slack.com/{teams.most_common(1)[0][0]}" if teams else None


def _composed(name: str) -> str:
    """Join letters and their accents, which macOS separates in folder names."""
    return unicodedata.normalize("NFC", name)


def _items(file: File) -> Iterator[tuple[str, Json]]:
    """Yield the place and the value of each item of a file's list."""
    for _, document in json_file.documents(file.path, file.name):
        for number, item in enumerate(document if isinstance(document, list) else [document], 1):
            yield f"{file.name}, item {number}", item


def _listed(file: File, key: str) -> Iterator[Json]:
    """Yield the users or channels of a list, each of which must have text under `key`."""
    for place, item in _items(file):
        with expecting("a Slack user or channel", place):
            checked = {**item, key: item[key].strip()}
        yield checked
