"""The command for one's own test collection."""

from askwho.cli.options import METHODS, Commands, Options, add_command, add_index, add_json, positive
from askwho.cli.printing import print_json


def _cutoffs(text: str) -> list[int]:
    return [positive(part.strip()) for part in text.split(",")]


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "collection", collection)
    add_index(parser)
    add = parser.add_argument
    add("topics", metavar="TOPICS", help="TREC topics, or an id, a tab and the text on each line")
    add("qrels", metavar="QRELS", help="graded judgements of people, in TREC's format")
    add("--out", required=True, metavar="DIR", help="where the runs and measures go")
    add("--pools", metavar="RUN|judged", help="re-rank only the people in this run file, or the judged ones")
    add(
        "--methods",
        metavar="a,b",
        help=f"any of {METHODS.replace(' (the default)', '')} (default: experts,voting,bm25,tfidf)",
    )
    add("--depth", type=positive, metavar="N", help="people in each list (default: the pool, or 1000)")
    add("--cutoffs", type=_cutoffs, default=[5, 10], metavar="K,K", help="for P@k and nDCG@k (default: 5,10)")
    add("--min-grade", type=positive, default=1, metavar="N", help="the lowest relevant grade (default: 1)")
    add("--as-body", action="store_true", help="search titles as body text, as `askwho experts` does")
    add("--scores", action="store_true", help="write the methods' own scores into the runs, for fusion")
    add_json(parser)


def collection(options: Options) -> None:
    """Measure the methods on your own topics and qrels."""
    from askwho.eval.collection.experiment import evaluate_collection

    names = ("pools", "methods", "depth", "cutoffs", "min_grade", "as_body", "scores")
    chosen = {name: getattr(options, name) for name in names}
    evaluation = evaluate_collection(options.index, options.topics, options.qrels, **chosen)
    evaluation.write(options.out)
    if options.json:
        print_json(evaluation.metrics)
    else:
        print(evaluation.table())
