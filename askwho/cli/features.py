"""The command that writes the router's features."""

from askwho.cli.options import (
    Commands,
    Options,
    add_command,
    add_settings,
    add_sources_and_documents,
    add_test_questions,
    posts_of,
    settings_of,
)


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "features", features)
    add_sources_and_documents(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help="a .parquet or .csv table, or a .letor or .txt file")
    add_test_questions(parser)
    add_settings(parser)


def features(options: Options) -> None:
    """Write the router's features for each test question and candidate, for learning to rank."""
    from askwho._util.text import counted
    from askwho.eval import features as export
    from askwho.retrieval.settings import Settings

    # Check the options first, as reading the sources may take minutes.
    path, settings = export.features_path(options.out), vars(Settings(**settings_of(options)))
    posts = posts_of(options)
    frame = export.features(posts, cut=options.cut, sample=options.sample, after=options.after, **settings)
    export.write_features(frame, path)
    questions = counted(frame["question"].n_unique(), "question")
    print(f"Wrote {counted(frame.height, 'candidate')} for {questions} to {options.out}")
