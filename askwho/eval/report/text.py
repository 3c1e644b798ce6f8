"""An evaluation's figures as text, for the terminal and for the report's cells."""

from typing import TYPE_CHECKING

from askwho.eval.metrics import SHORT_LIST

if TYPE_CHECKING:
    from askwho.eval.results import Evaluation

UNDEFINED = "-"


def show(value: float | None, style: str = ".3f") -> str:
    return UNDEFINED if value is None else format(value, style)


def show_interval(interval: tuple[float, float] | None) -> str:
    return UNDEFINED if interval is None else f"{interval[0]:.3f}-{interval[1]:.3f}"


def show_p(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else show(p)


def label(metric: str) -> str:
    return "MRR" if metric == "mrr" else metric.replace("_", " ")


def describe(evaluation: "Evaluation") -> str:
    """What was measured, in a line."""
    tests = evaluation.tests
    parts = [f"{len(tests):,} test question{'s' * (len(tests) != 1)} from {tests.cut:%Y-%m-%d}"]
    parts.append(f"{evaluation.protocol} protocol")
    if tests.sample == len(tests):
        parts.append(f"sampled with seed {tests.seed}")
    if tests.truth == "accepted":
        parts.append("accepted answerers only")
    if tests.candidates:
        parts.append(f"{tests.candidates} candidates each (far easier than ranking everybody)")
    return ", ".join(parts)


def ablation_rows(evaluation: "Evaluation") -> list[list[str]]:
    metrics = next(iter(evaluation.ablation.values()))
    return [
        ["without", *map(label, metrics)],
        *(
            [signal, *(show(drop, "z.1%") for drop in drops.values())]
            for signal, drops in evaluation.ablation.items()
        ),
    ]


def text_table(evaluation: "Evaluation") -> str:
    first, *others = evaluation
    short = min(SHORT_LIST, evaluation.depth)
    columns = {f"hit@{k}": (f"hit@{k}", ".3f") for k in (1, short, 100) if k <= evaluation.depth}
    columns[f"overload@{short}"] = (f"overload@{short}", ".2f")
    columns[f"load_to_others@{short}"] = ("to others", ".0%")
    if evaluation.simulations:
        columns["capped_hit"] = ("capped hit", ".3f")
    rows = [["method", "MRR", "95% interval", *["p"] * bool(others), *(name for name, _ in columns.values())]]
    for method, metrics in evaluation.items():
        p = "" if method == first else show_p(evaluation.p_values[method]["mrr"])
        interval = show_interval(evaluation.intervals[method]["mrr"])
        figures = (show(metrics[metric], style) for metric, (_, style) in columns.items())
        rows.append([method, show(metrics["mrr"]), interval, *[p] * bool(others), *figures])
    lines = [describe(evaluation), "", *align(rows), ""]
    if others:
        lines.append(f"p: MRR against {first}, by a paired t-test with Holm's correction.")
    lines.append("to others: share of the load sent to people who answered no test question.")
    if evaluation.ablation:
        lines += ["", "Relative drop when qrec loses a signal:", *align(ablation_rows(evaluation))]
    return "\n".join(lines)


def align(rows: list[list[str]]) -> list[str]:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]) for name, *cells in rows]
