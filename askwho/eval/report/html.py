"""The HTML report of an evaluation: one page that needs no other file."""

from askwho._util.html import render
from askwho.eval import significance
from askwho.eval.metrics import SHORT_LIST
from askwho.eval.report import charts, text
from askwho.eval.results import Results


def render_report(results: Results) -> str:
    """Return the text of report.html. Its layout and wording are in `templates/report.html`."""
    reference = next(iter(results))
    short = min(SHORT_LIST, results.depth)
    return render(
        "askwho.eval.report",
        "report.html",
        title=f"askwho evaluation: {results.community.name}",
        results=results,
        reference=reference,
        accuracy_metrics=[name for name in results[reference] if name == "mrr" or name.startswith("hit@")],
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
