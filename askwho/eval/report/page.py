"""The parts of a report page."""

from collections.abc import Iterable, Sequence
from html import escape

from askwho._util.html import web_link

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2330; background: #fff; max-width: 62rem;
       margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin: 2.5rem 0 .3rem } h3 { margin: 1.6rem 0 .2rem }
p { color: #4d5666; margin: .3rem 0 .8rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; text-align: right; vertical-align: top; border-bottom: 1px solid #e3e6eb }
thead th { border-bottom: 2px solid #9aa3b2; vertical-align: bottom }
td { white-space: nowrap } tr > :first-child { text-align: left }
small { display: block; color: #667085; font-size: .75rem }
svg { width: 100%; height: auto }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(17rem, 1fr)); gap: 1rem 2rem;
           margin-bottom: 1.5rem }
.columns svg { max-width: 24rem }
.pair { display: flex; flex-wrap: wrap; gap: 1rem 2rem; margin-top: 1rem }
.pair svg { width: auto; max-width: 100% }
.list td, .list th { white-space: normal; overflow-wrap: anywhere }
.list tr > :last-child { text-align: left }
.list tr > :nth-child(2) { white-space: nowrap } .list tr > :first-child { width: 45% }
a { color: #1f5fbf } summary { color: #4d5666; cursor: pointer }
"""


def page(title: str, parts: Iterable[str]) -> str:
    head = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{title}</h1>",
    )
    return "\n".join([*head, *parts, "</body></html>"])


def link(text: str, url: str | None) -> str:
    return f'<a href="{escape(href)}">{escape(text)}</a>' if (href := web_link(url)) else escape(text)


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    """Cells are HTML."""
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "\n".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    whole = f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table>"
    return f'<div class="scroll {kind}">{whole}</div>'
