"""Turns Jira's two kinds of rich text, wiki markup and the Atlassian Document Format, into plain text."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

_BLOCK_CARDS = ("blockCard", "embedCard")
_WIKI = re.compile(
    r"\{(?P<fence>code|noformat)(?::[^{}\n]*)?\}(?P<code>.*?)(?:\{(?P=fence)\}|\Z)"
    r"|\{quote\}(?P<quote>.*?)\{quote\}|^bq\. (?P<line>[^\n]*)"
    r"|\[~(?:accountid:)?(?P<mention>[^\[\]\n]+)\]"
    r"|\[(?P<label>[^\[\]|\n]*)\|(?P<link>https?://[^\[\]|\s]+)[^\[\]\n]{0,40}\]"
    r"|\{(?:color|panel)(?::[^{}\n]*)?\}|^h[1-6]\. |![^!|\n]{1,200}\.(?:png|jpe?g|gif)(?:\|[^!\n]{0,200})?!",
    re.DOTALL | re.MULTILINE,
)


def plain_text(body: str | Mapping[str, Any] | None, keep_quotes: bool) -> str | None:
    """Return the text of a description or comment, with code between Markdown fences."""

    def unmarked(match: re.Match[str]) -> str:
        if match["fence"]:
            return _fenced(match["code"])
        if match["mention"]:
            return f"@{match['mention']}"
        if match["link"]:
            return f"{match['label']} ({match['link']})"
        return (match["quote"] or match["line"] or "") if keep_quotes else ""

    if not body:
        return None
    if isinstance(body, str):
        return _WIKI.sub(unmarked, body.replace("\r\n", "\n")).strip()
    return _node_text(body, keep_quotes).strip()


def _fenced(code: str) -> str:
    return f"\n```\n{code.strip()}\n```\n"


def _node_text(node: Mapping[str, Any], keep_quotes: bool) -> str:
    """Return the text of one node of a document, with that of the nodes inside it."""
    kind, attributes = node["type"], node.get("attrs") or {}
    if kind == "hardBreak":
        return "\n"
    if kind == "blockquote" and not keep_quotes:
        return ""
    if "content" not in node:
        return _leaf_text(node, attributes) + ("\n" if kind in _BLOCK_CARDS else "")
    text = "".join(_node_text(child, keep_quotes) for child in node["content"])
    if kind == "codeBlock":
        return _fenced(text)
    # A section that can be expanded has a title.
    return (f"{attributes['title']}\n" if attributes.get("title") else "") + text.rstrip("\n") + "\n"


def _leaf_text(node: Mapping[str, Any], attributes: Mapping[str, Any]) -> str:
    """Return the text of a node that has none inside it. All but plain text hold it in their attributes."""
    match node["type"]:
        case "text":
            links = [mark["attrs"]["href"] for mark in node.get("marks") or () if mark["type"] == "link"]
            text = node.get("text") or ""
            return text + "".join(f" ({link})" for link in links if link != text)
        case "mention":
            return attributes.get("text") or f"@{attributes.get('id', '')}"
        case "date" if str(attributes.get("timestamp")).isdecimal():
            # Atlassian documents milliseconds in one place, and shows seconds in another.
            stamp = int(attributes["timestamp"])
            return f"{datetime.fromtimestamp(stamp / 1000 if stamp >= 10**11 else stamp, UTC):%Y-%m-%d}"
        case "placeholder":
            return ""
    link = attributes.get("url") or (attributes.get("data") or {}).get("url")
    return attributes.get("text") or attributes.get("shortName") or link or ""
