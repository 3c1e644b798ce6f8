"""The command that says whether routing helps."""

from pathlib import Path

from askwho._util.progress import logger
from askwho._util.text import harmless
from askwho.cli.options import Commands, Options, add_command, add_index, add_json
from askwho.cli.printing import print_json, print_table
from askwho.errors import InputError

_ROWS_SHOWN = 10


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "impact", impact)
    add_index(parser)
    parser.add_argument("--out", metavar="FILE.html", help="also write a report with charts")
    add_json(parser)


def impact(options: Options) -> None:
    """Say whether routing helps, and what became of the invitations."""
    from askwho.impact.measure import measure_impact

    if options.out and Path(options.out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out is {options.out}: give a name that ends in .html, or use --json")
    result = measure_impact(options.index)
    if options.out:
        Path(options.out).write_text(result.html(), encoding="utf-8")
        logger.info("Wrote the report to %s", options.out)
    if options.json:
        print_json(result.as_json())
        return
    print(f"{harmless(result.community)}, posts up to {result.as_of[:10]}\n{result.summary}\n")
    if result.holdout_shares:
        print_table(result.arms_table())
        print("Waits run from when a question was due to be routed. Brackets are 95% intervals.\n")
    print(result.invitations_summary)
    for header, *rows in (result.people_table(), result.topics_table()):
        if rows:
            print()
            print_table([header, *rows[:_ROWS_SHOWN]])
        if len(rows) > _ROWS_SHOWN:
            print(f"and {len(rows) - _ROWS_SHOWN:,} more, which --json and --out list")
