"""Removes quoted text from a post, so that only its author's own words are indexed."""

import re

_ATTRIBUTION_END = re.compile(
    r"(?:wrote|writes|a écrit|escribió|escreveu|scritto|va escriure|a scris|kirjoitti|írta|yazdı|έγραψε"
    r"|(?:napisał|napsal|napísal|написал)\S{0,3}|pisze|пишет|пише|写道|寫道|書きました|작성|menulis|đã viết"
    r"|schrieb.{0,120}|(?:\d.{0,12} (?:skrev|schreef) .{1,120})|skrev|schreef|geschreven)\s?[:\uff1a]$"
)
_ATTRIBUTION_START = re.compile(r"(?:On|Am|Le|El|Em|Il|Op|Den|På|W dniu|Dne) .*\d")


def without_elements(html: str, tag: str) -> str:
    """Remove each `tag` element with all that it contains. An element that never closes is kept."""
    kept, resume, depth = [], 0, 0
    for match in re.finditer(rf"<(/?){tag}\b[^<>]*>", html, re.IGNORECASE):
        if not match[1]:
            if not depth:
                kept.append(html[resume : match.start()])
                resume = match.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                resume = match.end()
    return " ".join([*kept, html[resume:]])


def without_attributions(lines: list[str]) -> list[str]:
    """Remove lines such as "On Monday, A wrote:", even where they wrap over two lines."""
    kept: list[str] = []
    for line in lines:
        end = line.rstrip()[-140:]
        # The pattern is slow, and few lines end in a colon.
        if not (end.endswith((":", "\uff1a")) and _ATTRIBUTION_END.search(end)):
            kept.append(line)
        elif kept and not _ATTRIBUTION_START.match(line) and _ATTRIBUTION_START.match(kept[-1]):
            kept.pop()
    return kept
