"""The benchmark's inputs: one community, split into the posts to index and the questions and days after."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from peer_models import MARKUP
from timing import ROUNDS, Work

if TYPE_CHECKING:
    import polars as pl

Question = dict[str, Any]

SIMULATED = "simulated"
# The proportions of the dissertation's Stack Overflow sample.
SIMULATED_QUESTIONS, ANSWERS_PER_QUESTION, PEOPLE_PER_QUESTION, WORDS_PER_QUESTION = 100_000, 2.83, 2.6, 160
HELD_OUT = 3500
WARM_UP_POSTS = 3000
_DUMP_IDS = re.compile(rb'( (?:Id|ParentId|AcceptedAnswerId)=")(\d+)')


@dataclass(frozen=True)
class Workload:
    """The files of one community's benchmark. `folder` holds the inputs and each system's saved index."""

    name: str
    folder: Path
    threads: int

    @property
    def whole(self) -> Path:
        return self.folder / "whole.parquet"

    @property
    def past(self) -> Path:
        return self.folder / "past.parquet"

    @property
    def asked(self) -> Path:
        return self.folder / "asked.parquet"

    @property
    def index(self) -> Path:
        return self.folder / "askwho"

    @property
    def models(self) -> Path:
        return self.folder / "bm25s-and-gensim"

    @property
    def lucene(self) -> Path:
        return self.folder / "lucene"

    def day(self, number: int) -> Path:
        return self.folder / f"day-{number}.parquet"

    def listed(self, name: str) -> list[Any]:
        """Load a list: `questions`, their `titles`, `texts` or `askers` in the graph, or its `links`."""
        return json.loads((self.folder / f"{name}.json").read_text())


def share(items: Sequence[Any], number: int) -> Sequence[Any]:
    """Return the items of one round. No item is in two rounds, so caches cannot help. The warm-up gets
    double.
    """
    size = len(items) // (ROUNDS + 2)
    return items[(number + 1) * size if number else 0 : (number + 2) * size]


def one_by_one(items: Sequence[Any], do: Callable[[Any], object], most: int | None = None) -> Work:
    """Make the work of calling `do` on each of a round's items, or on the first `most` of them."""

    def work(number: int) -> int:
        for item in (chosen := share(items, number)[:most]):
            do(item)
        return len(chosen)

    return work


def all_at_once(items: Sequence[Any], do: Callable[[Any], object]) -> Work:
    """Make the work of calling `do` once, on all of a round's items."""

    def work(number: int) -> int:
        do(chosen := share(items, number))
        return len(chosen)

    return work


def building(workload: Workload, build: Callable[[Any], object]) -> Work:
    """Make the work of indexing the whole community from memory. The text of answers is left out."""
    import polars as pl

    import askwho

    table = pl.read_parquet(workload.whole).with_columns(pl.when(pl.col("parent_id").is_null()).then("body"))
    posts, few = askwho.read(table), askwho.read(table.head(WARM_UP_POSTS))

    def work(number: int) -> int:
        build(posts if number else few)
        return 1

    return work


def _posts(name: str, sources: Path, most: int | None) -> "pl.DataFrame":
    import polars as pl
    from simulated_site import simulate_site

    import askwho

    if name != SIMULATED:
        posts = askwho.read(sources / f"{name}.parquet")
        return posts if most is None else posts.head(most)
    questions = SIMULATED_QUESTIONS if most is None else int(most / (1 + ANSWERS_PER_QUESTION))
    answers, people = int(questions * ANSWERS_PER_QUESTION), int(questions * PEOPLE_PER_QUESTION)
    return askwho.read(pl.concat(simulate_site(questions, answers, people, WORDS_PER_QUESTION, 0)))


def links_of(posts: "pl.DataFrame") -> list[tuple[str, str]]:
    """Return the answerer and the asker of each answer that counts."""
    from askwho.sources.answers import counted_answers

    askers = posts.select(question="id", asker="author")
    return counted_answers(posts).join(askers, on="question").select("person", "asker").drop_nulls().rows()


def write_inputs(workload: Workload, sources: Path, most: int | None) -> str:
    """Write the workload's files, from the first `most` posts. Returns a description of their size."""
    import polars as pl

    posts, time = _posts(workload.name, sources, most), pl.col("created_at")
    questions = posts.filter(pl.col("parent_id").is_null())
    asked = questions.tail(min(HELD_OUT, len(questions) // 5))
    cut = asked["created_at"][0]
    past, later = posts.filter(time < cut), posts.filter(time >= cut)
    days = later.with_columns(day=(time - cut).dt.total_days()).partition_by("day", include_key=False)
    links = links_of(past)
    linked = {person for link in links for person in link}
    text = pl.concat_str(
        "title", pl.col("body").str.replace_all(MARKUP, " "), separator=" ", ignore_nulls=True
    )
    lists = {
        "questions": asked.select("title", "body", "tags", "author").to_dicts(),
        "askers": [asker for asker in asked["author"] if asker in linked],
        "links": links,
        "titles": asked["title"].drop_nulls().to_list(),
        "texts": asked.select(text).to_series().to_list(),
    }
    if min(len(days), len(lists["askers"])) < ROUNDS + 2:
        raise SystemExit(f"{workload.name}: too few posts to hold out a week and its askers: raise --posts")
    workload.folder.mkdir(parents=True, exist_ok=True)
    tables = {workload.whole: posts, workload.past: past, workload.asked: asked}
    for path, table in (tables | {workload.day(n): days[n] for n in range(ROUNDS + 1)}).items():
        table.write_parquet(path)
    for name, items in lists.items():
        (workload.folder / f"{name}.json").write_text(json.dumps(items))
    return f"{len(questions):,} questions and {len(posts) - len(questions):,} answers"


def write_repeated_dump(dump: Path, out: Path, size: int) -> None:
    """Write copies of a real Posts.xml's rows under new ids, until the file has about `size` bytes."""
    with dump.open("rb") as lines:
        rows = b"".join(line for line in lines if line.lstrip().startswith(b"<row "))
    if not rows:
        raise SystemExit(f"{dump}: holds no <row> lines: give --dump a Stack Exchange Posts.xml")
    step = max(int(number) for _, number in _DUMP_IDS.findall(rows))
    with out.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<posts>\n')
        for offset in count(0, step):
            file.write(_DUMP_IDS.sub(lambda found, by=offset: b"%s%d" % (found[1], int(found[2]) + by), rows))
            if file.tell() >= size:
                break
        file.write(b"</posts>")
