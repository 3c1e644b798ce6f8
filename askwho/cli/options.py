"""Options that several commands share."""

import argparse
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from askwho.errors import InputError

if TYPE_CHECKING:
    from askwho.assignment.limits import Limits
    from askwho.sources import Posts

# argparse has no public types for what add_subparsers and add_argument_group return.
Commands = Any
ArgumentGroup = Any
Options = argparse.Namespace

METHODS = (
    "router (the default), qrec, experts, voting, tfidf, bm25, lda, white, plsa, active, recent or random "
    "(with Java, also lucene and qrec-lucene)"
)
_POLICY = ("needs_evidence", "active_days", "min_chance", "per_asker")
_SETTINGS = ("language", "truth", "walk", "activity", "shortlist", "seed", "k1", "b", "topics", "restart")


def add_command(commands: Commands, name: str, run: Callable[[Options], None]) -> argparse.ArgumentParser:
    """Add a command that calls `run`, and return its parser. The docstring of `run` is its help text."""
    parser: argparse.ArgumentParser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(command=run)
    return parser


def positive(text: str) -> int:
    """Parse an argument that must be a whole number above zero."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _column(text: str) -> tuple[str, str]:
    ours, sign, theirs = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"write {text!r} as ours=theirs, such as author=Member")
    return ours.strip(), theirs


def add_sources(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    sources = parser.add_argument(
        "sources",
        nargs="+",
        default=[],
        metavar="SOURCE",
        help="an export (a file, folder, glob or archive) or an index",
    )
    # With nargs="*", argparse would take no source that follows an option.
    sources.required = not optional
    add = parser.add_argument_group("reading").add_argument
    add(
        "--column",
        type=_column,
        action="append",
        default=[],
        metavar="OURS=THEIRS",
        help="what a table calls one of our columns, such as author=Member; repeat for more",
    )
    add("--pull-requests", action="store_true", help="read GitHub pull requests too")
    add("--site", metavar="NAME", help="the site of exports that do not name theirs")
    add_cluster(parser)


def add_sources_and_documents(parser: argparse.ArgumentParser) -> None:
    """As `add_sources`, with --documents, which makes the sources optional."""
    add_sources(parser, optional=True)
    parser.add_argument(
        "--documents",
        action="append",
        default=[],
        metavar="SOURCE",
        help="what else people wrote: a table, a git repository or GitHub pull requests; repeat for more",
    )


def add_test_questions(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose an experiment's test questions."""
    add = parser.add_argument_group("test questions").add_argument
    add("--cut", metavar="DATE", help="use the questions from this date on (default: the last fifth)")
    add("--sample", type=positive, metavar="N", help="use N of the questions, drawn at random")
    add("--after", type=float, metavar="HOURS", help="use questions still unanswered by then, as of then")


def add_cluster(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cluster", metavar="ADDRESS", help="share the work out through this Dask scheduler")


def posts_of(options: Options) -> "Posts":
    """Read the sources that the options of `add_sources` name."""
    from askwho.reading import read

    documents = getattr(options, "documents", None)
    if not options.sources and not documents:
        raise InputError("nothing to read: give a SOURCE, or --documents SOURCE")
    columns: dict[str, list[str]] = {}
    for ours, theirs in options.column:
        columns.setdefault(ours, []).append(theirs)
    return read(
        options.sources,
        columns=columns,
        pull_requests=options.pull_requests,
        site=options.site,
        documents=documents,
    )


def add_index(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", metavar="DIR", help="a folder made by `askwho index`")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("index settings")
    add = group.add_argument
    add("--language", help="for stop words and stemming, such as german, or none (default: detected)")
    add("--truth", choices=("any", "accepted"), help="whose answer to aim for (default: any)")
    add("--walk", choices=("push", "partition"), help="qrec's random-walk solver (default: push)")
    add("--activity", choices=("answers", "reputation"), help="qrec's activity level (default: answers)")
    add(
        "--shortlist",
        type=positive,
        metavar="N",
        help="qrec re-ranks each first stage's best N, not everybody",
    )
    add("--k1", type=float, metavar="X", help="BM25's term-frequency saturation (default: 1.5)")
    add("--b", type=float, metavar="X", help="BM25's length normalisation (default: 0.75)")
    add("--topics", type=int, metavar="N", help="the number of LDA topics and PLSA aspects (default: 50)")
    add("--restart", type=float, metavar="P", help="the restart probability of qrec's walk (default: 0.15)")
    add("--seed", type=int, metavar="N", help="for every model's training, and any sampling (default: 0)")


def settings_of(options: Options) -> dict[str, Any]:
    """Return the index settings that were given on the command line."""
    return {name: value for name in _SETTINGS if (value := getattr(options, name, None)) is not None}


def add_limits(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("workload")
    group.add_argument("--assign", type=positive, metavar="N", help="send each question to at most N people")
    add_daily_limits(group)
    group.add_argument(
        "--limits", metavar="FILE", help="a table of people's own caps, away dates, muted tags and opt-outs"
    )


def add_daily_limits(parser: argparse.ArgumentParser | ArgumentGroup) -> None:
    parser.add_argument(
        "--daily-cap",
        type=positive,
        metavar="N",
        help="most questions for one person in a UTC day (default: 3)",
    )
    parser.add_argument(
        "--newcomers",
        type=float,
        metavar="SHARE",
        help="keep this share, such as 0.1, for promising newcomers",
    )


def add_policy(parser: argparse.ArgumentParser | ArgumentGroup) -> None:
    """Add the options that say who may be asked. Each has the name of its field in `Limits`."""
    add = parser.add_argument
    add(
        "--needs-evidence",
        action=argparse.BooleanOptionalAction,
        help="ask only people who have written on the subject (default: yes)",
    )
    add(
        "--active-days",
        type=int,
        metavar="N",
        help="ask only people active in the community's last N days; 0 for anybody (default: 365)",
    )
    add(
        "--min-chance",
        type=float,
        metavar="P",
        help="ask only people with at least this chance of answering (default: 0.002)",
    )
    add(
        "--per-asker",
        type=int,
        metavar="N",
        help="route at most N questions of one account in a day; 0 for any number (default: 5)",
    )


def add_first_wait(parser: argparse.ArgumentParser | ArgumentGroup) -> None:
    parser.add_argument(
        "--first-wait",
        type=float,
        metavar="HOURS",
        help="how old a question must be before anybody is asked (default: `connect` chooses; otherwise 0)",
    )


def add_holdout(parser: argparse.ArgumentParser | ArgumentGroup) -> None:
    parser.add_argument(
        "--holdout",
        type=float,
        metavar="SHARE",
        help="leave this share of questions, such as 0.2, unrouted, for `askwho impact` to compare with",
    )


def limits_of(options: Options, saved: Mapping[str, Any] | None = None) -> "Limits | None":
    """Return the limits that the options of `add_limits` give, or None if --assign is absent.

    `saved` has a folder's routing options, which hold where the command line gives none.
    """
    from askwho.assignment.limits import Limits

    if options.assign is None:
        if given := [name for name in _POLICY if getattr(options, name, None) is not None]:
            raise InputError(f"--{given[0].replace('_', '-')} needs --assign N, the people for each question")
        if options.daily_cap or options.limits or options.newcomers:
            raise InputError(
                "--daily-cap, --limits and --newcomers need --assign N, the people for each question"
            )
        return None
    given_options = {name: value for name, value in vars(options).items() if value is not None}
    limits = Limits.from_options({**(saved or {}), **given_options})
    return limits.with_file(options.limits) if options.limits else limits
