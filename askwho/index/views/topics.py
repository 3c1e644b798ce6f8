"""LDA topics: trained by gensim, inferred by a compiled loop that gives one text one answer."""

from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, inlined, kernel
from askwho._util.parallel import spread
from askwho.index.cache.serialisable import Serialisable
from askwho.index.corpus.history import History
from askwho.index.structures.sparse import ROWS_AT_ONCE, ForwardIndex, Vector

TOPICS = 50
SMALLEST_SHARE = 0.03
# Shares are whole multiples of this, so that sums of them are exact and can be taken back.
SHARE_STEP = 1 / 256
MAX_TRAINING_TEXTS = 60_000
MAX_WORDS = 20_000
_ROUNDS = 30
_SETTLED = 0.002


@inlined
def _exp_digamma(x: float) -> float:
    """By the series for large arguments, after two steps of the recurrence."""
    if x < 0.05:
        return f32(1e-9)
    y = x + f32(1.5)
    return (y + f32(1 / 24) / y) * np.exp(f32(-1) / x - f32(1) / (x + f32(1)))


@kernel
def _settle(likelihoods: Array, words: Array, counts: Array, expected: Array) -> Array:
    """Variational inference for one text, from an even start. Returns each topic's pseudo-count.

    Given room in `expected`, it adds the counts by word and topic that training needs.
    """
    topics = likelihoods.shape[1]
    prior = f32(1 / topics)
    by_topic = np.empty((topics, len(words)), np.float32)
    for place in range(len(words)):
        for topic in range(topics):
            by_topic[topic, place] = likelihoods[words[place], topic]
    gamma = np.ones(topics, np.float32)
    theta = np.ones(topics, np.float32)
    gathered = np.empty(topics, np.float32)
    ratios = np.empty(len(words), np.float32)
    for _ in range(_ROUNDS):
        ratios[:] = 1e-30
        for topic in range(topics):
            share = theta[topic]
            if share > 1e-8:
                for place in range(len(words)):
                    ratios[place] += share * by_topic[topic, place]
        gathered[:] = 0
        for place in range(len(words)):
            ratios[place] = ratio = counts[place] / ratios[place]
            word = words[place]
            for topic in range(topics):
                gathered[topic] += ratio * likelihoods[word, topic]
        change = total = 0.0
        for topic in range(topics):
            updated = prior + (theta[topic] * gathered[topic] if theta[topic] > 1e-8 else f32(0))
            change, total = change + abs(updated - gamma[topic]), total + updated
            gamma[topic] = updated
        if change < _SETTLED * total:
            break
        for topic in range(topics):
            theta[topic] = _exp_digamma(gamma[topic])
    if len(expected):
        for place in range(len(words)):
            norm = f32(1e-30)
            for topic in range(topics):
                norm += theta[topic] * by_topic[topic, place]
            for topic in range(topics):
                expected[words[place], topic] += counts[place] * theta[topic] * by_topic[topic, place] / norm
    return gamma


@kernel
def _infer(
    likelihoods: Array, word_of: Array, ends: Array, terms: Array, counts: Array, expected: Array
) -> tuple[Array, Array, Array]:
    """Compressed rows of terms to compressed rows of topic shares."""
    share_ends = np.empty(len(ends), np.int64)
    keys = np.empty(len(ends) * int(1 / SMALLEST_SHARE), np.uint32)
    shares = np.empty(len(keys), np.float32)
    words = np.empty(len(terms), np.uint32)
    weights = np.empty(len(terms), np.float32)
    cells = start = 0
    for text in range(len(ends)):
        size = 0
        for cell in range(start, ends[text]):
            if terms[cell] < len(word_of) and word_of[terms[cell]] >= 0:
                words[size], weights[size] = word_of[terms[cell]], counts[cell]
                size += 1
        if size:
            gamma = _settle(likelihoods, words[:size], weights[:size], expected)
            # numba's own sum would import SciPy whenever this is loaded.
            total = f32(0)
            for pseudo_count in gamma:
                total += pseudo_count
            for topic in range(len(gamma)):
                if gamma[topic] >= SMALLEST_SHARE * total:
                    keys[cells] = topic
                    shares[cells] = np.rint(gamma[topic] / total / SHARE_STEP) * SHARE_STEP
                    cells += 1
        share_ends[text], start = cells, ends[text]
    return share_ends, keys[:cells], shares[:cells]


_NOT_TRAINING = np.zeros((0, 0), np.float32)


def _infer_many(
    likelihoods: Array, word_of: Array, texts: tuple[Array, Array, Array]
) -> tuple[Array, Array, Array]:
    return _infer(likelihoods, word_of, *texts, _NOT_TRAINING)


def _compressed(texts: ForwardIndex, rows: Array) -> tuple[Array, Array, Array]:
    owners, terms, counts = texts.cells(rows)
    return np.cumsum(np.bincount(owners, minlength=len(rows))), terms, counts


def _by_word(by_topic: Array) -> Array:
    """A word's scale cancels in inference; evening it out keeps 32-bit floats from underflowing."""
    by_word = np.ascontiguousarray(by_topic.T, np.float32)
    return np.maximum(by_word / np.maximum(by_word.max(axis=1, keepdims=True), 1e-30), f32(1e-12))


def _train(texts: ForwardIndex, rows: Array, word_of: Array, words: int) -> Array:
    import logging

    from gensim.models import LdaModel
    from gensim.utils import FakeDict

    class CompiledLda(LdaModel):
        """gensim's online LDA over row numbers, with our inference as its expectation step."""

        def inference(self, chunk: Any, collect_sstats: bool = False) -> tuple[Array, Array]:
            expected = np.zeros((words, TOPICS), np.float32)
            _infer(_by_word(self.expElogbeta), word_of, *_compressed(texts, np.array(chunk)), expected)
            return np.zeros((len(chunk), TOPICS), np.float32), expected.T

    logging.getLogger("gensim").setLevel(logging.ERROR)
    model = CompiledLda(
        np.random.default_rng(0).permutation(rows).tolist(),
        num_topics=TOPICS,
        id2word=FakeDict(words),
        passes=int(np.clip(MAX_TRAINING_TEXTS // len(rows), 1, 10)),
        eval_every=None,
        random_state=0,
    )
    return _by_word(model.expElogbeta)


class Topics(Serialisable):
    """A topic model, and the topics of every question by its number."""

    def __init__(self, history: History, question_rows: Array) -> None:
        texts, rows = history.texts, question_rows[-MAX_TRAINING_TEXTS:]
        uses = texts.doc_freq(rows, rows, len(history.analyser.terms))
        commonest = np.argsort(-uses, kind="stable")[:MAX_WORDS]
        self.terms = commonest[uses[commonest] >= (3 if len(rows) > 500 else 1)]
        self.word_of = np.full(self.terms.max(initial=0) + 1, -1, np.int32)
        self.word_of[self.terms] = np.arange(len(self.terms))
        self.exp_elog_beta = np.zeros((0, TOPICS), np.float32)
        if len(self.terms):
            self.exp_elog_beta = _train(texts, rows, self.word_of, len(self.terms))
        self.of_questions = ForwardIndex()

    def infer(self, words: Vector) -> Vector:
        ends = np.array([len(words.keys)])
        return Vector(*_infer(self.exp_elog_beta, self.word_of, ends, *words, _NOT_TRAINING)[1:])

    def cover(self, history: History) -> None:
        """Infer the topics of the questions that have none yet."""
        rows = history.question_rows.array[len(self.of_questions) :]
        parts = (
            _compressed(history.texts, rows[at : at + ROWS_AT_ONCE])
            for at in range(0, len(rows), ROWS_AT_ONCE)
        )
        for shares in spread(_infer_many, parts, self.exp_elog_beta, self.word_of):
            self.of_questions.extend(*shares)
