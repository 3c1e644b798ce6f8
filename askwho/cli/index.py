"""The commands that bring posts in or take them out: demo, download, convert, index, update and forget."""

from askwho.cli.linked_models import erase_deleted_in_models
from askwho.cli.options import (
    Commands,
    Options,
    add_command,
    add_index,
    add_settings,
    add_sources_and_documents,
    posts_of,
    settings_of,
)
from askwho.cli.printing import print_answerers


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "demo", demo)
    parser.add_argument("--out", metavar="DIR", help="keep its index here, to try the other commands on")

    parser = add_command(commands, "download", download)
    parser.add_argument("site", metavar="SITE", help="such as beer, or superuser.com")
    parser.add_argument("--out", default=".", metavar="DIR", help="where to put it (default: here)")
    parser.add_argument("--item", help="the Internet Archive item, for another release of the dumps")
    parser.add_argument("--base-url", metavar="URL", help="a mirror of the Internet Archive")

    parser = add_command(commands, "convert", convert)
    add_sources_and_documents(parser)
    parser.add_argument("--out", required=True, metavar="FILE", help="a .parquet, .csv or .jsonl file")

    parser = add_command(commands, "index", index)
    add_sources_and_documents(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="a new folder, or an index to replace")
    parser.add_argument("--until", metavar="DATE", help="use only the posts before this date")
    add_settings(parser)

    parser = add_command(commands, "update", update)
    add_index(parser)
    add_sources_and_documents(parser)

    parser = add_command(commands, "forget", forget)
    parser.add_argument("index", metavar="DIR", help="the folder of an index, or of a community model")
    parser.add_argument("person", metavar="PERSON", help="their id, name, login or mail address")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="DIR",
        help="a community model's folder too; repeat for more",
    )


def demo(options: Options) -> None:
    """Route a few questions in a small simulated community, and measure the methods on it."""
    from askwho import Router, evaluate, read
    from askwho.sources.simulated import EXAMPLE_QUESTIONS, simulate

    print("This community is simulated: its people, questions and figures are not real.", flush=True)
    posts = read(simulate())
    router = Router.fit(posts)
    if options.out:
        router.save(options.out)
    for title, tags in EXAMPLE_QUESTIONS:
        print(f"\n{title}  [{', '.join(tags)}]")
        print_answerers(router.ask(title, tags=tags, k=3))
    print(f"\n{evaluate(posts).table()}")
    print("\nNext, your own community: askwho index EXPORT --out my.index")


def download(options: Options) -> None:
    """Fetch a Stack Exchange site's public dump from the Internet Archive."""
    from askwho.sources.formats.stackexchange import download as dumps

    print(
        dumps.download(
            options.site, options.out, options.item or dumps.ITEM, options.base_url or dumps.ARCHIVE_URL
        )
    )


def convert(options: Options) -> None:
    """Write exports, or the posts that an index holds, as one posts table."""
    from pathlib import Path

    from askwho.sources import write
    from askwho.sources.files import side_path

    posts = posts_of(options)
    write(posts, options.out)
    print(f"Wrote {len(posts):,} posts to {options.out}")
    if documents := posts.side.documents["id"].n_unique():
        print(f"Wrote {documents:,} documents to {side_path(Path(options.out), 'documents')}")


def index(options: Options) -> None:
    """Build an index of a community."""
    from askwho import Router
    from askwho.persistence.importing import index_directory
    from askwho.retrieval.settings import Settings
    from askwho.store.directory import Directory

    Directory(options.out).require_index_or_nothing()
    settings = Settings(**settings_of(options))
    router = Router(index_directory(options.out, posts_of(options), options.until, settings))
    erase_deleted_in_models(options.out)
    router.warm_up()
    print(f"{options.out}: {router}")


def update(options: Options) -> None:
    """Take new, edited and deleted posts, and documents, into an index."""
    from askwho import Router
    from askwho.persistence.importing import update_directory
    from askwho.store.directory import Directory

    Directory(options.index).require_index()
    counts, cached = update_directory(options.index, posts_of(options))
    erase_deleted_in_models(options.index)
    print(f"{counts}\n{options.index}: {Router(cached)}")


def forget(options: Options) -> None:
    """Remove a person's data from an index or a community model, and keep it out of later imports."""
    from askwho import forget

    for folder in forget(options.index, options.person, models=options.model):
        print(f"{folder}: that person is forgotten")
