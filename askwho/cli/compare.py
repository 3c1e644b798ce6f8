"""The command that compares run files."""

from askwho.cli.options import ArgumentGroup, Commands, Options, add_command, add_json
from askwho.cli.printing import print_json


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "compare", compare)
    add = parser.add_argument
    add("qrels", metavar="QRELS", help="the relevance judgements, in TREC's format")
    add("runs", nargs="+", metavar="RUN", help="TREC run files")
    add("--baseline", metavar="NAME", help="the run to test the others against (default: the first)")
    add(
        "--metrics",
        metavar="a,b",
        help="any that `askwho score` prints, or all (default: mrr,hit@1,hit@10,map,p@10,ndcg@10)",
    )
    add("--per-question", metavar="FILE", help="save each question's figures as CSV, TSV, Parquet or JSONL")
    output: ArgumentGroup = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--format", choices=("text", "markdown", "latex"), help="of the table (default: text)"
    )
    add_json(output)


def compare(options: Options) -> None:
    """Compare TREC run files, with significance tests."""
    from askwho.eval import comparison
    from askwho.sources import write_table

    result = comparison.compare(
        options.qrels, options.runs, metrics=options.metrics, baseline=options.baseline
    )
    if options.per_question:
        write_table(result.per_question, options.per_question)
    if options.json:
        print_json([row | {"missing": result.missing[row["method"]]} for row in result.summary.to_dicts()])
    else:
        tables = {"text": result.table, "markdown": result.markdown, "latex": result.latex}
        print(tables[options.format or "text"]())
