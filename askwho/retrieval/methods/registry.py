"""The built-in methods, by name."""

from collections.abc import Callable
from functools import partial

from askwho.errors import InputError
from askwho.retrieval.base import Method
from askwho.retrieval.ltr.pipeline import LearningToRank
from askwho.retrieval.methods.baselines import Active, Bm25, Lda, Random, Recent, TfIdf, White
from askwho.retrieval.methods.experts import Experts, Voting
from askwho.retrieval.methods.plsa import Plsa
from askwho.retrieval.methods.qrec import SIGNALS, QRec
from askwho.retrieval.settings import Settings

DEFAULT = "router"
NAMES = (
    "router",
    "qrec",
    "experts",
    "voting",
    "tfidf",
    "bm25",
    "lda",
    "white",
    "plsa",
    "active",
    "recent",
    "random",
)
# These are fitted when an index is built, and saved with it. The others are fitted on first use.
SAVED = ("router", "qrec")


def _qrec(settings: Settings, without: str | None = None) -> Method:
    return QRec(
        without,
        settings.walk,
        settings.activity == "reputation",
        settings.shortlist,
        settings.restart,
        settings.k1,
        settings.b,
    )


def _lucene(settings: Settings, reranked: bool = False) -> Method:
    from askwho.retrieval.methods.lucene.method import SHORTLIST, Lucene, QRecOverLucene

    if not reranked:
        return Lucene(k1=settings.k1, b=settings.b)
    return QRecOverLucene(
        settings.walk,
        settings.activity == "reputation",
        settings.shortlist or SHORTLIST,
        settings.restart,
        settings.k1,
        settings.b,
    )


_MAKERS: dict[str, Callable[[Settings], Method]] = {
    "router": lambda settings: LearningToRank(settings.truth == "accepted", settings.seed),
    "qrec": _qrec,
    "experts": lambda _: Experts(),
    "voting": lambda _: Voting(),
    "tfidf": lambda _: TfIdf(),
    "bm25": lambda settings: Bm25(settings.k1, settings.b),
    "lda": lambda _: Lda(),
    "white": lambda _: White(),
    "plsa": lambda settings: Plsa(settings.topics, settings.seed),
    "active": lambda _: Active(),
    "recent": lambda _: Recent(),
    "random": lambda settings: Random(settings.seed),
    "lucene": _lucene,
    "qrec-lucene": partial(_lucene, reranked=True),
    **{f"qrec-no-{signal}": partial(_qrec, without=signal) for signal in SIGNALS},
}


def make_method(name: str, settings: Settings) -> Method:
    """Make the built-in method of this name, not yet fitted.

    Raises:
        InputError: There is no such method, or it needs Lucene and that is not installed.
    """
    if name not in _MAKERS:
        raise InputError(f"unknown method {name!r}: choose from {', '.join(_MAKERS)}")
    return _MAKERS[name](settings)
