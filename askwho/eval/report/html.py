"""report.html: an evaluation on one page that needs no other file."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from askwho.eval import significance
from askwho.eval.dataset_stats import CommunityStatistics
from askwho.eval.metrics import SHORT_LIST
from askwho.eval.report import charts
from askwho.eval.report.page import page, paragraph, table
from askwho.eval.report.text import ablation_rows, describe, label, show, show_interval, show_p

if TYPE_CHECKING:
    from askwho.eval.results import Evaluation

_PROTOCOLS = {
    "frozen": "Each method knew only the posts from before that date.",
    "replay": "Each method knew the posts from before the question that it was ranking for.",
}
_LOAD_COLUMNS = {
    "loss_of_anarchy": ("loss of anarchy", ".3f"),
    "overload": ("overload", ".2f"),
    "load_to_others": ("load to others", ".1%"),
    "busiest_share": ("busiest share", ".1%"),
    "load_gini": ("Gini", ".3f"),
    "load_slope": ("slope", ".2f"),
}
_COMMUNITY_ROWS = {
    "questions": ("questions", ","),
    "answered_share": ("answered by somebody else", ".1%"),
    "answers": ("answers that count", ","),
    "answerers": ("people who answered", ","),
    "median_answers_per_person": ("answers per person, median", "g"),
    "top_tenth_share": ("answers from the most active tenth", ".1%"),
    "median_question_words": ("words per question, median", "g"),
    "tags": ("tags", ","),
    "tags_per_question": ("tags per question", ".1f"),
    "answer_lift": ("answer lift", ".2f"),
}


def render_report(evaluation: "Evaluation") -> str:
    return page(
        "askwho evaluation",
        [
            paragraph(f"{describe(evaluation)}. {_PROTOCOLS.get(evaluation.protocol, '')}"),
            *_accuracy(evaluation),
            *_ablation(evaluation),
            *_workload(evaluation),
            *_load(evaluation),
            *_community(evaluation.community),
        ],
    )


def _accuracy(evaluation: "Evaluation") -> Iterable[str]:
    first = next(iter(evaluation))
    metrics = [metric for metric in evaluation[first] if metric == "mrr" or metric.startswith("hit@")]
    yield "<h2>Accuracy</h2>"
    yield paragraph(
        "MRR is the mean of 1 / rank of the first person listed who really answered; hit@k is the share of "
        "questions with such a person among the first k. Under each figure is its 95% confidence interval."
    )
    rows = [
        [escape(method), *(_estimate(evaluation, method, metric) for metric in metrics)]
        for method in evaluation
    ]
    header = ["method", *map(label, metrics)]
    if evaluation.p_values:
        header.insert(2, "p (MRR)")
        for method, row in zip(evaluation, rows, strict=True):
            row.insert(2, "" if method == first else escape(show_p(evaluation.p_values[method]["mrr"])))
    yield table(header, rows)
    if evaluation.p_values:
        yield paragraph(f"▲ ▼ Higher or lower than {first} at p < 0.05. Tests are {significance.TESTS}.")
    yield "<h3>Hit rate against the length of the list</h3>"
    yield charts.hit_rate_by_depth(
        {method: found.hit_curve for method, found in evaluation.measurements.items()}
    )


def _estimate(evaluation: "Evaluation", method: str, metric: str) -> str:
    value, reference = evaluation[method][metric], next(iter(evaluation.values()))[metric]
    p = evaluation.p_values.get(method, {}).get(metric)
    mark = ""
    if value is not None and reference is not None and p is not None and p < 0.05:
        mark = "▲ " if value > reference else "▼ "
    interval = evaluation.intervals[method][metric]
    return f"{mark}{show(value)}" + (f"<small>{show_interval(interval)}</small>" if interval else "")


def _ablation(evaluation: "Evaluation") -> Iterable[str]:
    if evaluation.ablation:
        header, *rows = ablation_rows(evaluation)
        yield "<h2>What each of QRec's signals adds</h2>"
        yield paragraph("The relative drop without the signal. Below zero, QRec did better without it.")
        yield table(header, rows)


def _workload(evaluation: "Evaluation") -> Iterable[str]:
    if not evaluation.simulations:
        return
    limits = next(iter(evaluation.simulations.values())).limits
    yield "<h2>Hit rate under a daily cap</h2>"
    yield paragraph(
        f"Every question after the cut, answered or not, was sent on arrival to at most "
        f"{limits.per_question} people. The hit rate is the share of test questions that reached somebody "
        f"who answered. The cap that was asked for is {limits.daily_cap} a day."
    )
    yield charts.hit_rate_by_cap(evaluation.capped_hits)
    caps = next(iter(evaluation.capped_hits.values()))
    yield table(
        ["method", *(f"{cap} a day" for cap in caps)],
        ([escape(method), *map(show, hits.values())] for method, hits in evaluation.capped_hits.items()),
    )


def _load(evaluation: "Evaluation") -> Iterable[str]:
    short = min(SHORT_LIST, evaluation.depth)
    yield "<h2>Effect on the community</h2>"
    yield paragraph(
        "Loss of anarchy is the share of the best answer's score that is lost if only the listed people "
        "answer. A person's load is their sum of 1 / rank over all lists. Overload compares it with the "
        "number of test questions they answered (0 is a match, -1 is never listed); load to others went to "
        "people who answered none. The last three columns show how unevenly the load falls."
    )
    for depth in sorted({short, evaluation.depth}):
        rows = [
            [
                escape(method),
                *(show(metrics[f"{name}@{depth}"], style) for name, (_, style) in _LOAD_COLUMNS.items()),
            ]
            for method, metrics in evaluation.items()
        ]
        yield f"<h3>With lists of {depth:,}</h3>"
        yield table(["method", *(heading for heading, _ in _LOAD_COLUMNS.values())], rows)
    loads = {method: found.loads[short] for method, found in evaluation.measurements.items()}
    if any(load.any() for load in loads.values()):
        yield f"<h3>Load distribution, with lists of {short}</h3>"
        yield charts.load_distribution(loads)
        yield f"<h3>Hit rate against load, with lists of {short}</h3>"
        yield paragraph("Towards the top left, a method finds answerers without leaning on one person.")
        points = {
            name: (row[f"busiest_share@{short}"], row[f"hit@{short}"]) for name, row in evaluation.items()
        }
        yield charts.hit_rate_by_load(points, short)


def _community(community: CommunityStatistics) -> Iterable[str]:
    summary = community.summary
    yield "<h2>The community</h2>"
    yield paragraph(
        "Over all posts, before and after the cut. Answer lift is how many times likelier a person is to "
        "answer a question if they have answered in its tag before; it needs tags."
    )
    yield '<div class="columns">'
    yield table(
        ["statistic", "value"],
        ([name, show(summary[key], style)] for key, (name, style) in _COMMUNITY_ROWS.items()),
    )
    if summary["tags"]:
        tags = ([escape(tag), f"{count:,}"] for tag, count in summary["top_tags"].items())
        yield table(["most used tags", "questions"], tags)
    yield '</div><div class="columns">'
    yield charts.tail(community.answers_per_person, "answers per person", "people")
    yield charts.histogram(community.words_per_question, "words per question", "questions")
    if summary["tags"]:
        yield charts.tail(community.questions_per_tag, "questions per tag", "tags")
    yield "</div>"
