"""An evaluation's figures as text, for the terminal and for the report's cells."""

from typing import TYPE_CHECKING

from askwho.eval.metrics import SHORT_LIST

if TYPE_CHECKING:
    from askwho.eval.results import Results

UNDEFINED = "-"


def show(value: float | None, style: str = ".3f") -> str:
    """Format a figure by a format specification, or as a dash if it is undefined."""
    return UNDEFINED if value is None else format(value, style)


def show_interval(interval: tuple[float, float] | None) -> str:
    return UNDEFINED if interval is None else f"{interval[0]:.3f}-{interval[1]:.3f}"


def show_p(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else show(p)


def label(metric: str) -> str:
    return "MRR" if metric == "mrr" else metric.replace("_", " ")


def describe(results: "Results") -> str:
    """Say in one line which questions were tested, and under which protocol."""
    tests = results.tests
    noun = "question" if len(tests) == 1 else "questions"
    parts = [f"{len(tests):,} test {noun} from {tests.cut:%Y-%m-%d}"]
    parts.append(f"{results.protocol} protocol")
    if tests.after is not None:
        parts.append(f"those still unanswered after {tests.after:g} hours, ranked as of then")
    if tests.sample == len(tests):
        parts.append(f"sampled with seed {tests.seed}")
    if tests.truth == "accepted":
        parts.append("accepted answerers only")
    if tests.candidates:
        parts.append(f"{tests.candidates} candidates each (far easier than ranking everybody)")
    return ", ".join(parts)


def ablation_rows(results: "Results") -> list[list[str]]:
    """Return the cells of the ablation table, header first."""
    metrics = next(iter(results.ablation.values()))
    return [
        ["without", *map(label, metrics)],
        *(
            [signal, *(show(drop, "z.1%") for drop in drops.values())]
            for signal, drops in results.ablation.items()
        ),
    ]


def text_table(results: "Results") -> str:
    """Return the table that `askwho eval` prints."""
    first, *others = results
    short = min(SHORT_LIST, results.depth)
    columns = {f"hit@{k}": (f"hit@{k}", ".3f") for k in (1, short, 100) if k <= results.depth}
    columns[f"overload@{short}"] = (f"overload@{short}", ".2f")
    columns[f"load_to_others@{short}"] = ("to others", ".0%")
    if results.simulations:
        columns["capped_hit"] = ("capped hit", ".3f")
    rows = [["method", "MRR", "95% interval", "p", *(name for name, _ in columns.values())]]
    for method, metrics in results.items():
        p = "" if method == first else show_p(results.p_values[method]["mrr"])
        interval = show_interval(results.intervals[method]["mrr"])
        figures = (show(metrics[metric], style) for metric, (_, style) in columns.items())
        rows.append([method, show(metrics["mrr"]), interval, p, *figures])
    if not others:
        for row in rows:
            del row[3]  # A single method has no p-value.
    lines = [describe(results), "", *align(rows), ""]
    if others:
        lines.append(f"p: MRR against {first}, by a paired t-test with Holm's correction.")
    lines.append("to others: share of the load sent to people who answered no test question.")
    if results.ablation:
        lines += ["", "Relative drop when qrec loses a signal:", *align(ablation_rows(results))]
    return "\n".join(lines)


def align(rows: list[list[str]]) -> list[str]:
    """Pad rows of cells into lines, with the first column aligned left and the others right."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]) for name, *cells in rows]
