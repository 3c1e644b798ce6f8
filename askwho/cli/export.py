"""The command that hands an index to other search engines."""

from pathlib import Path

from askwho._util.progress import logger
from askwho.cli.options import Commands, Options, add_command, add_index
from askwho.errors import InputError


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "export", export)
    add_index(parser)
    parser.add_argument("--out", required=True, metavar="FOLDER", help="for profiles/ and topics.json")
    parser.add_argument("--questions", metavar="SOURCE", help="any source, or a TREC topic file")


def export(options: Options) -> None:
    """Write the profiles, and questions as topics, for pyserini."""
    from askwho import Router
    from askwho.batch_search.lists import questions_from
    from askwho.eval.trec.io import encode_id
    from askwho.retrieval.methods.lucene.export import write_profiles, write_queries

    router = Router.load(options.index)
    index = router.index
    questions = [] if options.questions is None else questions_from(router, options.questions)
    profiles, topics = Path(options.out, "profiles"), Path(options.out, "topics.json")
    if Path(options.out).resolve().is_relative_to(Path(options.index).resolve()):
        raise InputError(f"{options.out}: an index's folder holds nothing else: choose another --out")
    try:
        profiles.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{profiles}: cannot be made ({error.strerror}): choose another --out") from None
    with open(profiles / "profiles.jsonl", "w", encoding="utf-8") as file:
        print(f"Wrote {write_profiles(file, index, encode_id):,} profiles to {profiles}")
    if not questions:
        return
    with open(topics, "w", encoding="utf-8") as file:
        written = write_queries(file, ((encode_id(asked.id), asked.query(index)) for asked in questions))
    print(f"Wrote {written:,} topics to {topics}")
    if written < len(questions):
        logger.info(
            "Questions left out, as the index knows none of their words: %s", len(questions) - written
        )
