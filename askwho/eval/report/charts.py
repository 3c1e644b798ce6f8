"""The charts of the reports. Each function returns an SVG element that a template can include as it is."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from askwho.eval.metrics import log_histogram

_COLOURS = [
    "#1f5fbf",
    "#e8710a",
    "#1a9850",
    "#d7263d",
    "#8e5cc2",
    "#8c564b",
    "#e377c2",
    "#555555",
    "#b0a300",
    "#17b0c4",
]
_MARKERS = "osD^vPX<>*h"  # one more than the colours, so that pairs do not repeat
# In inches. A chart of this width keeps its labels at 10 px on a phone.
_WIDTH = 4.2
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
}


def hit_rate_by_depth(curves: Mapping[str, np.ndarray]) -> Markup:
    """Plot each method's hit@k, given for k from 1 to the depth."""

    def draw(axes: Axes) -> None:
        for place, curve in enumerate(curves.values()):
            marked = (np.unique(np.geomspace(1, len(curve), 7).round()).astype(int) - 1).tolist()
            axes.plot(np.arange(1, len(curve) + 1), curve, markevery=marked, **_series_style(place))
        _logarithmic(axes, "x")
        _percentages(axes)

    return _chart(draw, "people listed (k)", "questions with a true answerer listed", list(curves))


def load_distribution(loads: Mapping[str, np.ndarray]) -> Markup:
    """Plot a log-log histogram of the people's loads under each method."""

    def draw(axes: Axes) -> None:
        for place, load in enumerate(loads.values()):
            axes.plot(*log_histogram(load), **_series_style(place))
        _logarithmic(axes, "xy")

    return _chart(draw, "a person's load (sum of 1 / rank)", "people per unit of load", list(loads))


def hit_rate_by_load(points: Mapping[str, tuple[float | None, float | None]], depth: int) -> Markup:
    """Plot each method as a point: (the busiest person's share of the load, hit@depth)."""

    def draw(axes: Axes) -> None:
        for place, (busiest, hit) in enumerate(points.values()):
            axes.plot(
                busiest or 0, hit or 0, linestyle="", markersize=8, clip_on=False, **_series_style(place)
            )
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _percentages(axes)

    return _chart(draw, "the busiest person's share of the load", f"hit@{depth}", list(points))


def hit_rate_by_cap(curves: Mapping[str, Mapping[int, float]]) -> Markup:
    """Plot each method's hit rate against the daily cap."""

    def draw(axes: Axes) -> None:
        for place, curve in enumerate(curves.values()):
            axes.plot(list(curve), list(curve.values()), **_series_style(place))
        _logarithmic(axes, "x")
        _percentages(axes)

    return _chart(
        draw, "most questions for one person in a day", "questions sent to an answerer", list(curves)
    )


def tail(counts: np.ndarray, counted: str, items: str) -> Markup:
    """Plot how many items have at least each count, on log-log axes. The two strings label the axes."""

    def draw(axes: Axes) -> None:
        values, frequencies = np.unique(counts, return_counts=True)
        axes.plot(
            values,
            frequencies[::-1].cumsum()[::-1],
            marker="." if len(values) < 30 else "",
            color=_COLOURS[0],
        )
        _logarithmic(axes, "xy")

    return _chart(draw, counted, f"{items} with at least as many")


def histogram(counts: np.ndarray, counted: str, items: str) -> Markup:
    """Plot a histogram of whole numbers up to their 99th percentile. The two strings label the axes."""

    def draw(axes: Axes) -> None:
        top = int(np.percentile(counts, 99)) + 1
        width = top // 40 + 1
        axes.hist(counts, bins=(np.arange(0, top + width + 1, width) - 0.5).tolist(), color=_COLOURS[0])

    return _chart(draw, counted, items)


def roc(curves: Mapping[str, Sequence[float]]) -> Markup:
    """Plot ROC curves, each given as true positive rates at evenly spaced false positive rates."""

    def draw(axes: Axes) -> None:
        for colour, (name, curve) in zip(_COLOURS, curves.items(), strict=False):
            axes.plot(np.linspace(0, 1, len(curve)), curve, color=colour, label=name)
        axes.plot([0, 1], [0, 1], color="#888888", linestyle=":", label="chance")
        axes.legend(loc="lower right")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _percentages(axes)

    return _chart(draw, "negative cases flagged", "positive cases found")


def answered_over_time(curves: Mapping[str, Sequence[np.ndarray]]) -> Markup:
    """Plot step curves with their bands. Each is four arrays: hours, shares, and lower and upper bounds."""

    def draw(axes: Axes) -> None:
        for colour, line, (name, curve) in zip(_COLOURS, ("-", "--"), curves.items(), strict=False):
            # More steps than this cannot be seen, and would only make the file large.
            shown = np.unique(np.linspace(0, len(curve[0]) - 1, 300).round().astype(int))
            hours, shares, low, high = (values[shown] for values in curve)
            axes.step(hours / 24, shares, where="post", color=colour, linestyle=line, label=name)
            axes.fill_between(hours / 24, low, high, step="post", color=colour, alpha=0.15, linewidth=0)
        axes.legend(loc="lower right")
        axes.margins(x=0)
        axes.set_ylim(top=1)
        _percentages(axes)

    return _chart(draw, "days since the question was due to be routed", "questions answered")


def bars(shares: Mapping[str, float], measured: str, size: tuple[float, float] = (_WIDTH, 3.4)) -> Markup:
    """Plot a horizontal bar for each named share. `measured` labels the axis, and `size` is in inches."""

    def draw(axes: Axes) -> None:
        labels = [textwrap.fill(name, 28) for name in shares]
        axes.barh(labels[::-1], list(shares.values())[::-1], color=_COLOURS[0])
        axes.grid(axis="y", visible=False)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    return _chart(draw, measured, "", size=size)


def _series_style(place: int) -> dict[str, Any]:
    return {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}


def _percentages(axes: Axes) -> None:
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _logarithmic(axes: Axes, which: str) -> None:
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        if high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        # The default labels are mathtext, which is switched off.
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(NullFormatter())


def _chart(
    draw: Callable[[Axes], None],
    x: str,
    y: str,
    legend: list[str] | None = None,
    size: tuple[float, float] = (3.6, 2.8),
) -> Markup:
    svg = io.StringIO()
    # The salt keeps element ids repeatable, and different between the charts of one page.
    with matplotlib.rc_context({**_STYLE, "svg.hashsalt": x}), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing"
        )  # the browser draws the text, with its own fonts
        columns = 2 if max(map(len, legend or [""])) <= 22 else 1
        if legend:
            size = _WIDTH, 3.2 + 0.19 * len(legend) / columns
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.add_subplot(xlabel=x, ylabel=y)
        draw(axes)
        if legend:
            figure.legend(axes.lines, legend, loc="outside lower center", ncols=columns)
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = svg.getvalue()
    return Markup(text[text.index("<svg") :])
