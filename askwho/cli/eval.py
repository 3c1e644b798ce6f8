"""The evaluation commands: eval and score."""

from askwho._util.progress import logger
from askwho.cli.options import (
    METHODS,
    Commands,
    Options,
    add_command,
    add_json,
    add_limits,
    add_settings,
    add_sources_and_documents,
    add_test_questions,
    limits_of,
    positive,
    posts_of,
    settings_of,
)
from askwho.cli.printing import print_json, print_table


def _candidates(text: str) -> int | None:
    return None if text == "all" else positive(text)


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "eval", evaluate)
    add_sources_and_documents(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="where the runs, metrics and report go")
    add_test_questions(parser)
    add(
        "--protocol",
        choices=("replay", "frozen"),
        default="replay",
        help="frozen knows no post after the cut",
    )
    add(
        "--methods",
        metavar="a,b",
        help=f"any of {METHODS.replace(' (the default)', '')} (default: all that need no Java)",
    )
    add(
        "--no-retraining", dest="retraining", action="store_false", help="replay without the refresh schedule"
    )
    add("--last-edit", action="store_true", help="use the test questions as last edited, not as first asked")
    add("--ablation", action="store_true", help="also run qrec without each of its three signals")
    add("--candidates", type=_candidates, metavar="all|N", help="rank everybody (the default) or N people")
    add("--depth", type=positive, default=1000, metavar="N", help="people in each list (default: 1000)")
    add("--scores", action="store_true", help="write the methods' own scores in the runs, for fusion")
    add(
        "--memory",
        type=float,
        default=4,
        metavar="GB",
        help="more is faster on millions of posts (default: 4)",
    )
    add_limits(parser)
    add_settings(parser)

    parser = add_command(commands, "score", score)
    parser.add_argument("qrels", metavar="QRELS", help="who answered, in TREC's format")
    parser.add_argument("runs", nargs="+", metavar="RUN", help="TREC run files")
    parser.add_argument("--complete", action="store_true", help="count a question that a run lacks as a miss")
    add_json(parser)


def evaluate(options: Options) -> None:
    """Measure the methods on a community's own history."""
    from pathlib import Path

    from askwho.eval.experiment import Experiment, resolve_methods
    from askwho.retrieval.settings import Settings

    # Check the methods' names first, as reading the sources may take minutes.
    resolve_methods(options.methods, options.ablation, Settings())
    Path(options.out).mkdir(parents=True, exist_ok=True)
    names = ("cut", "protocol", "ablation", "retraining", "candidates", "sample", "depth", "after", "scores")
    chosen = {name: getattr(options, name) for name in (*names, "last_edit", "memory")}
    chosen |= {"limits": limits_of(options), **settings_of(options)}
    evaluation = Experiment(lambda: posts_of(options), options.methods, **chosen).run()
    evaluation.write(options.out)
    print(evaluation.table())
    logger.info("The report is %s", Path(options.out, "report.html"))


def score(options: Options) -> None:
    """Score TREC run files as trec_eval does."""
    from askwho.eval import trec_eval

    scores = trec_eval.score(options.qrels, options.runs, options.complete)
    if options.json:
        print_json(scores)
        return
    rows = [
        [measure, *(f"{run[measure]:.{0 if measure == 'questions' else 4}f}" for run in scores.values())]
        for measure in next(iter(scores.values()))
    ]
    print_table([["", *scores], *rows])
