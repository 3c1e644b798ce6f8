"""Turns Jira's two kinds of rich text, wiki markup and the Atlassian Document Format, into plain text."""

import re
from collections.abc import Mapping
from typing import Any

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
        # Mentions, emoji, statuses and link cards hold their text in attributes.
        return node.get("text") or attributes.get("text") or attributes.get("url") or ""
    text = "".join(_node_text(child, keep_quotes) for child in node["content"])
    return _fenced(text) if kind == "codeBlock" else text.rstrip("\n") + "\n"
