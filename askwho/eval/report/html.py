"""The HTML report of an evaluation: one page that needs no other file."""

from askwho._util.html import render
from askwho.eval import significance
from askwho.eval.metrics import SHORT_LIST
from askwho.eval.question_groups import RARE_TAG_QUESTIONS
from askwho.eval.report import charts, text
from askwho.eval.results import Results

# The heading and the definition of each group of test questions.
_GROUPS = {
    "waiting": ("waiting", "the first answer came after more than 24 hours"),
    "rare_topic": (
        "rare topic",
        f"one of its tags had fewer than {RARE_TAG_QUESTIONS} questions before the cut",
    ),
    "outside_top_ten": ("outside top ten", "no answerer was among the ten most active before the cut"),
}


def render_report(results: Results) -> str:
    """Return the text of report.html. Its layout and wording are in `templates/report.html`."""
    reference = next(iter(results))
    short = min(SHORT_LIST, results.depth)
    sizes = dict(results.breakdown.select("group", "questions").iter_rows())
    return render(
        "askwho.eval.report",
        "report.html",
        title=f"askwho evaluation: {results.community.name}",
        results=results,
        reference=reference,
        accuracy_metrics=results.accuracy_metrics,
        groups={group: (*_GROUPS[group], sizes[group]) for group in _GROUPS if group in sizes},
        breakdown=results.breakdown.rows_by_key(["group", "method", "metric"], named=True, unique=True),
        level=significance.LEVEL,
        short=short,
        hit_curves={method: measured.hit_curve for method, measured in results.measurements.items()},
        loads={method: measured.loads[short] for method, measured in results.measurements.items()},
        load_and_hit_rate={
            method: (metrics[f"busiest_share@{short}"], metrics[f"hit@{short}"])
            for method, metrics in results.items()
        },
        test_names=significance.TESTS,
        charts=charts,
        text=text,
    )
