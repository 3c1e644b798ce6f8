"""A comparison of runs as a plain-text, Markdown or LaTeX table.

Each function takes a frame from `significance.summarise`, and how many questions each run lacks.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from askwho._util.text import harmless
from askwho.eval.report.text import align, show
from askwho.eval.significance import LEVEL, TESTS

_LABELS = {"mrr": "MRR", "map": "MAP", "ndcg": "nDCG", "p": "P"}
# Besides Markdown's own marks, these are the ones that start mathematics, an emoji or a bare link.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$^:{}]|(?<=www)\.|@(?=[^\d])", re.IGNORECASE)
_LATEX_SPECIAL = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # At the start of a row, [ and * would be read as arguments of the line break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


@dataclass(frozen=True)
class _Style:
    """How a format escapes text, and how it writes the best mean and the marks of significance."""

    escape: Callable[[str], str]
    best: str
    higher: str
    lower: str
    level: str = f"p < {LEVEL}"
    unmarked: str = ""


def plain(summary: pl.DataFrame, missing: Mapping[str, int]) -> str:
    """Return aligned columns, with the caption below them."""
    style = _Style(str, "%s", "+", "-", unmarked=" ")
    lines = [line.rstrip() for line in align(_cells(summary, missing, style))]
    return "\n".join([*lines, "", *_caption(summary, missing, style)])


def markdown(summary: pl.DataFrame, missing: Mapping[str, int]) -> str:
    """Return a table in GitHub's Markdown, with the caption below it."""
    style = _Style(lambda text: _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text), "**%s**", " ▲", " ▼")
    header, *rows = _cells(summary, missing, style)
    rule = [":--", *["--:"] * (len(header) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return "\n".join([*lines, "", " ".join(_caption(summary, missing, style))])


def latex(summary: pl.DataFrame, missing: Mapping[str, int]) -> str:
    """Return a `table` environment that uses the rules of booktabs."""
    style = _Style(
        _escape_latex,
        r"\textbf{%s}",
        r"$^\uparrow$",
        r"$^\downarrow$",
        f"$p < {LEVEL}$",
        r"\phantom{$^\uparrow$}",
    )
    cells = _cells(summary, missing, style)
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{' '.join(_caption(summary, missing, style))}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _escape_latex(text: str) -> str:
    # The empty group keeps doubled marks from becoming a dash or a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(_LATEX_SPECIAL))


def _name(name: str, style: _Style) -> str:
    return style.escape(harmless(" ".join(name.split())))


def _cells(summary: pl.DataFrame, missing: Mapping[str, int], style: _Style) -> list[list[str]]:
    """Return the table's cells, header first."""
    header = ["run"]
    rows = {name: [_name(name, style)] for name in missing}
    for (metric,), column in summary.group_by("metric", maintain_order=True):
        measure, at, depth = metric.partition("@")
        header.append(_LABELS.get(measure, measure) + at + depth)
        means = column["mean"].to_list()
        for name, mean, p in column.select("method", "mean", "p").iter_rows():
            is_best = len(means) > 1 and show(mean) == show(max(means))
            mark = style.unmarked
            if p is not None and p < LEVEL:
                mark = style.higher if mean > means[0] else style.lower
            rows[name].append((style.best if is_best else "%s") % show(mean) + mark)
    if any(missing.values()):
        header.append("missing")
        for name, count in missing.items():
            rows[name].append(f"{count:,}")
    return [header, *rows.values()]


def _caption(summary: pl.DataFrame, missing: Mapping[str, int], style: _Style) -> list[str]:
    """Return the sentences that explain the table."""
    count = summary["questions"][0]
    sentences = [f"Means over {count:,} judged {'question' if count == 1 else 'questions'}."]
    if any(missing.values()):
        sentences.append("Questions missing from a run count as 0.")
    if len(missing) > 1:
        marks = f"{style.higher.strip()} and {style.lower.strip()}"
        baseline = _name(summary["method"][0], style)
        sentences += [f"{marks}: higher or lower than {baseline} at {style.level}.", f"Tests are {TESTS}."]
    return sentences
