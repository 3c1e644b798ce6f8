"""Queries saved bm25s and gensim models. To ask one question: peer_models.py MODELS QUESTION_AS_JSON"""

import json
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

MARKUP = r"<[^>]*>"
_MARKUP, _WORD = re.compile(MARKUP), re.compile(r"\w\w+")


def text_of(question: dict[str, Any]) -> str:
    title, tags = question["title"] or "", " ".join(question["tags"] or ())
    return f"{title} {title} {_MARKUP.sub(' ', question['body'] or '')} {tags} {tags}"


@cache
def _analysis() -> tuple[Any, frozenset[str]]:
    import Stemmer
    from bm25s.stopwords import STOPWORDS_EN

    return Stemmer.Stemmer("english", 100_000).stemWords, frozenset(STOPWORDS_EN)


def words_of(text: str) -> list[str]:
    """Tokenize as `bm25s.tokenize` does, without the setup that it repeats in every call."""
    stem, stop_words = _analysis()
    return stem([word for word in _WORD.findall(text.lower()) if word not in stop_words])


class Bm25s:
    def __init__(self, folder: Path, backend: str = "numba") -> None:
        import bm25s
        import numpy as np

        chosen = {"backend": backend, "auto_compile": backend == "numba"}
        self.model = bm25s.BM25.load(folder, mmap=backend == "numpy", override_params=chosen)
        self.people = np.load(folder / "people.npy")

    def top(self, questions: list[dict[str, Any]], k: int, threads: int = 1) -> Any:
        words = [words_of(text_of(question)) or [""] for question in questions]
        k = min(k, len(self.people))
        return self.people[self.model.retrieve(words, k=k, show_progress=False, n_threads=threads).documents]


class AssembledQRec:
    """QRec built from bm25s for content and gensim for topics. The caller supplies the PageRank scores."""

    def __init__(self, folder: Path, backend: str = "numba") -> None:
        import numpy as np
        from gensim.models import LdaModel

        self.content = Bm25s(folder, backend)
        self.lda = LdaModel.load(str(folder / "lda"))
        self.topics, self.activity = np.load(folder / "topics.npy"), np.load(folder / "activity.npy")

    def top(self, question: dict[str, Any], k: int, proximity: Any = 0.0) -> Any:
        words = words_of(text_of(question))
        content = self.content.model.get_scores(words or [""])
        topical = self.topics @ self.lda.inference([self.lda.id2word.doc2bow(words)])[0][0]
        losses = -self.activity * (0.05 + content + topical + proximity)
        best = losses.argpartition(min(k, len(losses) - 1))[:k]
        return self.content.people[best[losses[best].argsort()]]


if __name__ == "__main__":
    # bm25s imports numba wherever it is installed, which one question does not repay.
    sys.modules["numba"] = None
    print(*AssembledQRec(Path(sys.argv[1]), "numpy").top(json.loads(sys.argv[2]), 10), sep="\n")
