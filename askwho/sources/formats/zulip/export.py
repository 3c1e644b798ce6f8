"""Zulip JSON: the folders of zulip-archive, with a file for each topic, and pages of the messages API."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from urllib.parse import unquote

from askwho._util.progress import track
from askwho.sources.files import json_file
from askwho.sources.files.file import File, uncompressed_name
from askwho.sources.formats.builder import ExportBuilder, Row, expecting, host_of, whole_number
from askwho.sources.formats.zulip.posts import Json, Topic, message_row, threaded
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export
from askwho.sources.summary import Summary

DESCRIPTION = "Zulip messages as JSON"

_STREAM_INDEX = "stream_index.json"
_STREAM_FOLDER = re.compile(r"(\d+)-(.*)")
_ESCAPE = re.compile(r"\.(?=[0-9A-F]{2})")
# Zulip hides a member's address behind one on the organisation's host.
_HIDDEN_ADDRESS = re.compile(rb'"sender_email"\s*:\s*"user\d+@([\w.-]+)"')
# All of a stream's messages without a topic share one of these names, but are not one thread.
_NO_TOPIC = ("", "general chat", "(no topic)")
_MISSING = "streams with topics that stream_index.json lists but that were not read"


def claims(file: File) -> bool:
    if file.suffix not in json_file.SUFFIXES:
        return False
    keys = json_file.peek(file.path)
    if file.basename == _STREAM_INDEX:
        return "streams" in keys
    return {"sender_full_name", "content"} <= keys or {"found_newest", "messages"} <= keys


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    listed = _listed_streams([file for file in files if file.basename == _STREAM_INDEX])
    hosts = {
        file.folder: match[1].decode().lower()
        for file in files
        if (match := _HIDDEN_ADDRESS.search(file.head()))
    }
    topics: dict[Topic, tuple[Topic, list[Row], list[str]]] = {}
    for file in track([file for file in files if file.basename != _STREAM_INDEX], "Reading Zulip files"):
        host = hosts.get(file.folder) or host_of(options.site)
        for place, message in _messages(file):
            with expecting("a Zulip message", place):
                if message.get("type") == "private":
                    summary.skip("direct messages", 1, place)
                    continue
                topic = _topic(message, file, host, listed)
                if topic.name in _NO_TOPIC:
                    summary.skip("messages without a topic", 1, place)
                    continue
                # Zulip ignores case in topic names, and a stream may be renamed between two pages.
                key = topic._replace(name=topic.name.lower(), stream=topic.stream_id or topic.stream)
                _, rows, places = topics.setdefault(key, (topic, [], []))
                rows.append(message_row(message, topic))
                places.append(place)

    sites: defaultdict[str | None, ExportBuilder] = defaultdict(ExportBuilder)
    found: defaultdict[str | None, set[str]] = defaultdict(set)
    for key, (topic, rows, places) in topics.items():
        found[topic.stream_id].add(key.name)
        for row, place in zip(threaded(rows, topic), places, strict=True):
            sites[topic.host].add(row, place)
    for stream_id, (name, wanted) in listed.items():
        if stream_id in found and not wanted <= found[stream_id]:
            summary.note(_MISSING, 1, name)
    return [site.export(files[0].name, host) for host, site in sites.items()]


def _listed_streams(indexes: list[File]) -> dict[str, tuple[str, set[str]]]:
    """Read each stream's name and its topics' names in lower case, by the stream's id."""
    streams = {}
    for file in indexes:
        for line, document in json_file.documents(file.path, file.name):
            with expecting("zulip-archive's list of streams", f"{file.name}, line {line}"):
                # A renamed stream is listed under each of its names, and the last one used is current.
                by_age = sorted(document["streams"].items(), key=lambda item: item[1].get("latest_id", 0))
                for name, stream in by_age:
                    streams[str(stream["id"])] = (
                        name,
                        set(map(str.lower, stream.get("topic_data", ()))) - set(_NO_TOPIC),
                    )
    return streams


def _messages(file: File) -> Iterator[tuple[str, Json]]:
    """Yield the place and the value of each message in a file."""
    for line, document in json_file.documents(file.path, file.name):
        start = f"{file.name}, line {line}"
        with expecting("a list of Zulip messages", start):
            messages = document if isinstance(document, list) else list(document.get("messages", [document]))
        yield from ((f"{start}, message {number}", each) for number, each in enumerate(messages, 1))


def _topic(message: Json, file: File, host: str | None, listed: dict[str, tuple[str, set[str]]]) -> Topic:
    """Find a message's topic. The API names it in the message, and zulip-archive in the file's path."""
    if "subject" in message:
        stream_id = str(whole_number(message["stream_id"])) if "stream_id" in message else None
        return Topic(host, stream_id, message["display_recipient"], message["subject"])
    # The file's name is percent-encoded, with dots in place of the percent signs.
    name = unquote(_ESCAPE.sub("%", uncompressed_name(file.name).rpartition(".")[0]))
    if not (folder := _STREAM_FOLDER.fullmatch(PurePath(file.folder).name)):
        return Topic(host, None, None, name)
    return Topic(host, folder[1], listed[folder[1]][0] if folder[1] in listed else folder[2], name)
