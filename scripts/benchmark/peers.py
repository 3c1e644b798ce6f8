"""The same jobs done with the libraries that a user would otherwise pick, each on its fastest path.

Imports are local, so that each peer's process holds its own library alone.
"""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inputs import Workload, all_at_once, building, one_by_one
from peer_models import MARKUP, AssembledQRec, Bm25s, text_of, words_of
from timing import Work

if TYPE_CHECKING:
    import polars as pl

RESTART = 0.15
# Enough for the top 100, though not for the last digits.
WALK_STEPS = 20
# Peers that take a good part of a second get only so many items a round.
SLOW_PEER_ITEMS = 2
_LUCENE_MAX_TERMS = 1024


def profiles_of(posts: "pl.DataFrame") -> "pl.DataFrame":
    """Return a row for each person, with the `texts` of the questions that they answered."""
    import polars as pl

    from askwho.sources.answers import counted_answers

    title, tags = pl.col("title"), pl.col("tags").list.join(" ")
    parts = [title, title, pl.col("body").str.replace_all(MARKUP, " "), tags, tags]
    texts = posts.filter(pl.col("parent_id").is_null()).select(
        question="id", texts=pl.concat_str(parts, separator=" ", ignore_nulls=True)
    )
    answers = counted_answers(posts).join(texts, on="question", maintain_order="left")
    return answers.group_by("person", maintain_order=True).agg("texts")


def _joined(profiles: "pl.DataFrame") -> list[str]:
    return profiles["texts"].list.join(" ").to_list()


def _past_profiles(workload: Workload) -> "pl.DataFrame":
    import polars as pl

    return profiles_of(pl.read_parquet(workload.past))


def bm25s_model(profiles: "pl.DataFrame") -> Any:
    import bm25s
    import Stemmer

    stemmer, model = Stemmer.Stemmer("english"), bm25s.BM25(csc_backend="scipy", auto_compile=False)
    tokens = bm25s.tokenize(_joined(profiles), stopwords="en", stemmer=stemmer, show_progress=False)
    model.index(tokens, show_progress=False)
    return model


def bm25s_index(workload: Workload) -> Work:
    return building(workload, lambda posts: bm25s_model(profiles_of(posts)))


def save_models(workload: Workload) -> None:
    import numpy as np
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    profiles, folder = _past_profiles(workload), workload.models
    bm25s_model(profiles).save(folder)
    np.save(folder / "people.npy", np.array(profiles["person"].to_list()))
    np.save(folder / "activity.npy", np.log1p(profiles["texts"].list.len().to_numpy(), dtype=np.float32))
    # Training is not timed, and its size does not change the cost of asking.
    training_texts = [
        words_of(text) for text in profiles["texts"].explode().unique(maintain_order=True).tail(10_000)
    ]
    dictionary = Dictionary(training_texts)
    dictionary.filter_extremes(no_below=3, no_above=1, keep_n=20_000)
    lda = LdaModel(
        list(map(dictionary.doc2bow, training_texts)), 50, dictionary, eval_every=None, random_state=0
    )
    latest = [dictionary.doc2bow(words_of(text)) for text in profiles["texts"].list.last()]
    topics = lda.inference(latest)[0]
    np.save(folder / "topics.npy", topics / np.linalg.norm(topics, axis=1, keepdims=True))
    lda.save(str(folder / "lda"))


def bm25s_singly(workload: Workload) -> Work:
    model = Bm25s(workload.models)
    return one_by_one(workload.listed("questions"), lambda question: model.top([question], 100))


def plain_bm25s_singly(workload: Workload) -> Work:
    """Search with bm25s and its own tokenizer, as its README shows."""
    import bm25s
    import Stemmer
    from peer_models import text_of

    model, stemmer = Bm25s(workload.models), Stemmer.Stemmer("english")

    def top(question: dict[str, Any]) -> Any:
        words = bm25s.tokenize(text_of(question), stemmer=stemmer, return_ids=False, show_progress=False)[0]
        return model.people[model.model.retrieve([words or [""]], k=100, show_progress=False).documents]

    return one_by_one(workload.listed("questions"), top)


def bm25s_batch(workload: Workload) -> Work:
    model = Bm25s(workload.models)
    return all_at_once(workload.listed("questions"), lambda asked: model.top(asked, 100, workload.threads))


def _bm25s_experts(workload: Workload, topics: str, depth: int | None) -> Work:
    """Index each answer with its question as a document. A person's score is the sum of their documents'.

    With `depth`, only the best so many documents count.
    """
    import bm25s
    import numpy as np
    import polars as pl

    from askwho.sources.answers import counted_answers

    posts = pl.read_parquet(workload.past)
    text = pl.concat_str(
        "title", pl.col("body").str.replace_all(MARKUP, " "), separator=" ", ignore_nulls=True
    )
    texts = dict(posts.select("id", text).iter_rows())
    answers = counted_answers(posts)
    people, authors = np.unique(answers["person"].to_list(), return_inverse=True)
    documents = [
        words_of(f"{texts[id]} {texts[question]}") for id, question in answers["id", "question"].rows()
    ]
    model = bm25s.BM25(backend="numba", csc_backend="scipy")
    model.index(documents, show_progress=False)

    def top(topic: str) -> Any:
        words = words_of(topic) or [""]
        if depth is None:
            sums = np.bincount(authors, model.get_scores(words))
        else:
            found, scores = model.retrieve([words], k=min(depth, len(authors)), show_progress=False)
            sums = np.bincount(authors[found[0]], scores[0], len(people))
        best = np.argpartition(-sums, 10)[:10]
        return people[best[np.argsort(-sums[best])]]

    return one_by_one(workload.listed(topics), top)


def bm25s_experts(topics: str) -> dict[str, Callable[[Workload], Work]]:
    """Return the two ways to search for experts with bm25s, for a list of the workload's."""
    return {
        "bm25s + NumPy, all documents": partial(_bm25s_experts, topics=topics, depth=None),
        "bm25s + NumPy, best 1,000": partial(_bm25s_experts, topics=topics, depth=1000),
    }


def _rank_bm25_model(profiles: "pl.DataFrame") -> Any:
    from rank_bm25 import BM25Okapi

    return BM25Okapi(map(words_of, _joined(profiles)))


def rank_bm25_index(workload: Workload) -> Work:
    return building(workload, lambda posts: _rank_bm25_model(profiles_of(posts)))


def rank_bm25_singly(workload: Workload) -> Work:
    profiles = _past_profiles(workload)
    model, people = _rank_bm25_model(profiles), profiles["person"].to_list()
    questions = workload.listed("questions")
    return one_by_one(
        questions, lambda asked: model.get_top_n(words_of(text_of(asked)), people, 100), SLOW_PEER_ITEMS
    )


def java_home() -> str:
    from askwho import InputError
    from askwho.retrieval.methods.lucene.anserini import require_lucene

    try:
        return require_lucene()
    except InputError as error:
        raise SystemExit(str(error)) from None


def _write_lucene(profiles: "pl.DataFrame", folder: Path | str, threads: int, merged: bool = False) -> None:
    from pyserini.index.lucene import LuceneIndexer
    from pyserini.pyclass import autoclass

    errors = autoclass("org.apache.logging.log4j.Level").ERROR
    autoclass("org.apache.logging.log4j.core.config.Configurator").setAllLevels("", errors)
    indexer = LuceneIndexer(str(folder), threads=threads)
    for part in profiles.iter_slices(2000):
        pairs = zip(part["person"], _joined(part), strict=True)
        indexer.add_batch_dict([{"id": person, "contents": text} for person, text in pairs])
    indexer.object.close(merged)


def lucene_index(workload: Workload) -> Work:
    def build(posts: "pl.DataFrame") -> None:
        with tempfile.TemporaryDirectory() as folder:
            _write_lucene(profiles_of(posts), folder, workload.threads)

    return building(workload, build)


def save_lucene(workload: Workload) -> None:
    _write_lucene(_past_profiles(workload), workload.lucene, workload.threads, merged=True)


def lucene_search(workload: Workload) -> Work:
    """Time Lucene's search alone: the query text is prepared beforehand, and the hits are not read."""
    from pyserini.pyclass import autoclass

    searcher = autoclass("io.anserini.search.SimpleSearcher")(str(workload.lucene))
    searcher.set_bm25(1.5, 0.75)
    analyse, analyser = autoclass("io.anserini.analysis.AnalyzerUtils").analyze, searcher.get_analyzer()

    def within_limit(text: str) -> str:
        while len(text) > 2 * _LUCENE_MAX_TERMS and len(set(analyse(analyser, text))) > _LUCENE_MAX_TERMS:
            text = text[: len(text) * 3 // 4]
        return text

    texts = [within_limit(text_of(question)) for question in workload.listed("questions")]
    return one_by_one(texts, lambda text: searcher.search(text, 100))


class Walks:
    """Personalised PageRank on the asker-answerer graph, in SciPy. `first` become the first nodes."""

    def __init__(self, links: Sequence[Sequence[str]], first: Sequence[str] = ()) -> None:
        import numpy as np
        from scipy import sparse

        answerers, askers = zip(*links, strict=True)
        self.node = {person: node for node, person in enumerate(dict.fromkeys([*first, *answerers, *askers]))}
        ends = [[self.node[person] for person in side] for side in (answerers, askers)]
        edges = sparse.coo_array((np.ones(len(askers)), ends), shape=(len(self.node),) * 2)
        edges = ((edges + edges.T) > 0).astype(float)
        self.step = (edges @ sparse.diags_array((1 - RESTART) / np.maximum(edges.sum(axis=0), 1))).tocsr()
        self.nobody = np.zeros(len(self.node))

    def _restarts(self, asker: str) -> Any:
        restarts = self.nobody.copy()
        restarts[self.node[asker]] = RESTART
        return restarts

    def iterated(self, asker: str, steps: int = WALK_STEPS) -> Any:
        shares = self._restarts(asker)
        for _ in range(steps):
            shares = self.step @ shares
            shares[self.node[asker]] += RESTART
        return shares

    def factored(self) -> Callable[[str], Any]:
        from scipy import sparse
        from scipy.sparse.linalg import splu

        system = (sparse.eye_array(len(self.node)) - self.step).tocsc()
        factors = splu(system, permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
        return lambda asker: factors.solve(self._restarts(asker))


def can_factor(workload: Workload) -> bool:
    """Try the LU factorisation. Call it under a time limit, as a large graph's factors become dense."""
    return Walks(workload.listed("links")).factored() is not None


def lu_walk(workload: Workload) -> Work:
    return one_by_one(workload.listed("askers"), Walks(workload.listed("links")).factored())


def iterated_walk(workload: Workload) -> Work:
    return one_by_one(workload.listed("askers"), Walks(workload.listed("links")).iterated, 50)


def networkx_walk(workload: Workload) -> Work:
    import networkx

    graph = networkx.Graph(map(tuple, workload.listed("links")))
    askers = workload.listed("askers")
    return one_by_one(askers, lambda asker: networkx.pagerank(graph, 1 - RESTART, {asker: 1}, weight=None), 1)


def _qrec(workload: Workload, factored: bool) -> Work:
    model = AssembledQRec(workload.models)
    people = model.content.people.tolist()
    walks = Walks(workload.listed("links"), people)
    walk = walks.factored() if factored else walks.iterated

    def top(question: dict[str, Any]) -> Any:
        asker = question["author"]
        return model.top(question, 100, walk(asker)[: len(people)] if asker in walks.node else 0.0)

    return one_by_one(workload.listed("questions"), top)


def lu_qrec(workload: Workload) -> Work:
    return _qrec(workload, factored=True)


def iterated_qrec(workload: Workload) -> Work:
    return _qrec(workload, factored=False)


def lxml_read(dump: Path) -> Work:
    from lxml import etree

    html = etree.HTMLParser(collect_ids=False)

    def work(_: int) -> int:
        posts = []
        for _, row in etree.iterparse(dump, tag="row", resolve_entities=False):
            page = etree.fromstring(body, html) if (body := row.get("Body")) else None
            text = "" if page is None else etree.tostring(page, method="text", encoding="unicode")
            posts.append(
                (*map(row.get, ("Id", "ParentId", "OwnerUserId", "CreationDate", "Title", "Tags")), text)
            )
            row.clear()
        return 1

    return work
