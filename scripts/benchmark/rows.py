"""The rows of the benchmark: which systems each one compares, and the speed-up that askwho aims for."""

import json
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import ours
import peers
from inputs import WARM_UP_POSTS, Workload, write_repeated_dump
from timing import Cost, Work, command_cost, in_subprocess, in_turns, race

US = "askwho"
ASKWHO = Path(sysconfig.get_path("scripts"), "askwho")
SCRIPTS = Path(__file__).parent
SECONDS_TO_FACTOR = 40
MIN_OVERLAP = 0.95


class Row(NamedTuple):
    """One task's cost for each system. `target` is the speed-up over the fastest peer that is aimed for."""

    work: str
    costs: dict[str, Cost]
    target: float | None = None
    accurate: bool = True


class Bench:
    """One community's rows. An index is built when a row first needs it, unless `--keep` has it already."""

    def __init__(self, workload: Workload, source: Path, release: Path | None) -> None:
        """`source` is the community's own file, and `release` a checkout of version 0.1.0."""
        self.workload, self.source, self.release = workload, source, release

    def first(self) -> Iterator[Row]:
        source = self.source if self.source.is_file() else self.workload.whole
        script = [sys.executable, SCRIPTS / "peer_index.py"]
        title = self.workload.listed("titles")[0]
        costs = in_turns(
            {
                US: lambda _: _first_list(source, title),
                "bm25s": lambda _: command_cost([*script, "bm25s", self.workload.whole]),
            }
        )
        yield Row("`index` and a first `ask`, beside a profile index alone", costs, 0.4)
        qrec = command_cost([*script, "qrec", self.workload.whole])
        yield Row(
            "`index` and a first `ask`, beside QRec", {US: costs[US], "bm25s + gensim + SciPy": qrec}, 3
        )

    def eval(self) -> Iterator[Row]:
        with tempfile.TemporaryDirectory() as folder:
            early = in_subprocess(_write_early_posts, self.workload, folder)

            def cost(**environment: str) -> Cost:
                command = [sys.executable, "-P", "-m", "askwho", "eval", "--out", f"{folder}/results"]
                command_cost([*command, early], **environment)
                return command_cost([*command, self.workload.whole, "--sample", "2000"], **environment)

            costs = {US: cost()} | (
                {"askwho 0.1.0": cost(PYTHONPATH=str(self.release))} if self.release else {}
            )
        yield Row("`eval`, every method, 2,000 questions at most", costs, 3)

    @cached_property
    def rebuild(self) -> tuple[Cost, Cost]:
        """Index the posts before the cut, once. Returns the cost of the fit, and of the whole command."""
        workload = self.workload
        with tempfile.TemporaryDirectory() as folder:
            # Whatever numba has to compile, it does here.
            command_cost(
                [
                    ASKWHO,
                    "index",
                    in_subprocess(_write_early_posts, workload, folder),
                    "--out",
                    f"{folder}/index",
                ]
            )
            seconds = Path(folder, "seconds")
            script = SCRIPTS / "timed_index.py"
            whole = command_cost([sys.executable, script, seconds, workload.past, workload.index])
            return whole._replace(seconds=float(seconds.read_text())), whole

    def _saved(self, path: Path, save: Callable[[Workload], None]) -> None:
        if not (done := path.with_suffix(".done")).exists():
            in_subprocess(save, self.workload)
            done.touch()

    def _need_index(self) -> Path:
        if not self.workload.index.exists():
            _ = self.rebuild
        return self.workload.index

    def _need_models(self) -> Path:
        self._saved(self.workload.models, peers.save_models)
        return self.workload.models

    @cached_property
    def _can_factor(self) -> bool:
        return bool(in_subprocess(peers.can_factor, self.workload, limit=SECONDS_TO_FACTOR))

    def _race(
        self, us: Callable[[Workload], Work], others: dict[str, Callable[[Workload], Work]]
    ) -> dict[str, Cost]:
        self._need_index()
        return race({US: us, **others}, self.workload)

    def index(self) -> Iterator[Row]:
        others = {
            "bm25s": peers.bm25s_index,
            "Lucene": peers.lucene_index,
            "rank-bm25": peers.rank_bm25_index,
        }
        yield Row("text to a BM25 profile index", race({US: ours.index, **others}, self.workload), 3)

    def bm25(self) -> Iterator[Row]:
        self._need_models()
        others = {
            "bm25s": peers.bm25s_singly,
            "bm25s, own tokenizer": peers.plain_bm25s_singly,
            "rank-bm25": peers.rank_bm25_singly,
        }
        yield Row("BM25 top 100, singly", self._race(ours.bm25, others), 2)

    def batch(self) -> Iterator[Row]:
        self._need_models()
        yield Row("BM25 top 100, in batch", self._race(ours.batch, {"bm25s": peers.bm25s_batch}), 2)

    def experts(self) -> Iterator[Row]:
        for topics, work in (("titles", "a title"), ("texts", "a whole question")):
            costs = self._race(partial(ours.experts, topics=topics), peers.bm25s_experts(topics))
            yield Row(f"`experts`, {work} to ten people", costs, 2)

    def walk(self) -> Iterator[Row]:
        others = {"SciPy LU": peers.lu_walk} if self._can_factor else {}
        others |= {"SciPy iteration": peers.iterated_walk, "networkx": peers.networkx_walk}
        costs, overlap = self._race(ours.walk, others), in_subprocess(ours.walk_overlap, self.workload)
        note = "" if self._can_factor else f" (no LU factors in {SECONDS_TO_FACTOR} s)"
        yield Row(f"one walk, {overlap:.1%} of the exact top 100{note}", costs, 3, overlap >= MIN_OVERLAP)

    def qrec(self) -> Iterator[Row]:
        self._need_models()
        others = {"bm25s + gensim + LU": peers.lu_qrec} if self._can_factor else {}
        others["bm25s + gensim + iteration"] = peers.iterated_qrec
        yield Row("`qrec`, text to top 100", self._race(ours.qrec, others), 4)

    def router(self) -> Iterator[Row]:
        self._saved(self.workload.lucene, peers.save_lucene)
        costs = self._race(ours.router, {"Lucene's search": peers.lucene_search})
        yield Row("`router`, text to top 10 with reasons", costs, 2)

    def _ask_command(self, question: dict) -> list[str | Path]:
        given = {
            "body": question["body"],
            "tags": ",".join(question["tags"] or ()),
            "asker": question["author"],
        }
        options = [f"--{name}={value}" for name, value in given.items() if value]
        return [ASKWHO, "ask", *options, "--", self._need_index(), question["title"] or ""]

    def ask(self) -> Iterator[Row]:
        questions = self.workload.listed("questions")
        script = [sys.executable, SCRIPTS / "peer_models.py", self._need_models()]
        systems = {
            US: lambda number: command_cost(self._ask_command(questions[number])),
            "bm25s + gensim script": lambda number: command_cost([*script, json.dumps(questions[number])]),
        }
        yield Row("`askwho ask`, whole process", in_turns(systems), 2)

    def update(self) -> Iterator[Row]:
        (library, command), workload = self.rebuild, self.workload
        yield Row("one day's update, library", self._race(ours.update, {}) | {"our rebuild": library}, 100)
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copytree(workload.index, Path(folder, "index"))
            costs = in_turns(
                {US: lambda number: command_cost([ASKWHO, "update", copy, workload.day(number)])}
            )
        yield Row("one day's update, command", costs | {"our rebuild": command}, 100)

    def commands(self) -> Iterator[Row]:
        workload, index = self.workload, self._need_index()
        question, (person, _) = workload.listed("questions")[0], workload.listed("links")[0]
        topic = (question["tags"] or [question["title"]])[0]
        with tempfile.TemporaryDirectory() as folder:
            repeated = {
                "`run`, the held-out questions": [
                    "run",
                    index,
                    workload.asked,
                    "--out",
                    f"{folder}/lists.csv",
                ],
                "`experts`": ["experts", "--", index, topic],
                "`person`": ["person", "--", index, person],
                "`convert`": ["convert", workload.whole, "--out", f"{folder}/posts.parquet"],
            }
            for work, arguments in repeated.items():
                yield Row(work, in_turns({US: lambda _, given=arguments: command_cost([ASKWHO, *given])}))


def _first_list(source: Path, title: str, **environment: str) -> Cost:
    """Return the cost of indexing a source into a new folder and asking one question."""
    with tempfile.TemporaryDirectory() as folder:
        index = command_cost([ASKWHO, "index", source, "--out", f"{folder}/index"], **environment)
        ask = command_cost([ASKWHO, "ask", "--", f"{folder}/index", title], **environment)
    return Cost(index.seconds + ask.seconds, max(index.peak_bytes, ask.peak_bytes))


def _write_early_posts(workload: Workload, folder: str) -> Path:
    import polars as pl

    pl.read_parquet(workload.past).head(WARM_UP_POSTS).write_parquet(path := Path(folder, "early.parquet"))
    return path


def xml_rows(dump: Path, megabytes: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        in_subprocess(write_repeated_dump, dump, large := Path(folder, "Posts.xml"), megabytes * 10**6)
        costs = race({US: ours.read_xml, "lxml": peers.lxml_read}, large)
        yield Row(f"Posts.xml to clean text, {large.stat().st_size / 1e6:.0f} MB", costs, 2)


def install_rows(source: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as kernels:
        for work in ("straight after install", "once compiled"):
            cost = _first_list(source, "Which one should I choose?", NUMBA_CACHE_DIR=kernels)
            yield Row(f"`index` and a first `ask`, {work}", {US: cost})
