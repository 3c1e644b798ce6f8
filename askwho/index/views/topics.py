"""A latent Dirichlet allocation (LDA) topic model of the questions.

gensim's online variational Bayes trains it. Inference is a kernel that starts from a uniform distribution
instead of a random one, so the same text always gets the same topics.
"""

from typing import Any

import numpy as np

from askwho._util.arrays import Array, Float32Array, Int32Array, Int64Array, UInt32Array
from askwho._util.jit import f32, inlined, kernel
from askwho._util.parallel import spread
from askwho.index.corpus.event_log import ASKED
from askwho.index.structures.sparse import ROWS_AT_ONCE, ForwardIndex, Vector
from askwho.index.views.base import EventBatch, IndexState, View

# A topic with a smaller share of a text is left out of the text's vector.
SMALLEST_SHARE = 0.03
# Shares are whole multiples of this, so that sums of them are exact and can be retracted.
SHARE_STEP = 1 / 256
MAX_TRAINING_TEXTS = 60_000
MAX_WORDS = 20_000
_MAX_ITERATIONS = 30
_TOLERANCE = 0.002


@inlined
def _exp_digamma(x: float) -> float:
    """Approximate exp(digamma(x)) by its asymptotic series, after two steps of the recurrence."""
    if x < 0.05:
        return f32(1e-9)
    y = x + f32(1.5)
    return (y + f32(1 / 24) / y) * np.exp(f32(-1) / x - f32(1) / (x + f32(1)))


@kernel
def _e_step(
    exp_elog_beta: Float32Array, words: UInt32Array, counts: Float32Array, sufficient_stats: Float32Array
) -> Array:
    """Run LDA's variational E-step for one text, and return gamma, with one float32 for each topic.

    Args:
        exp_elog_beta: exp(E[log beta]), of shape (model words, topics).
        words: The text's distinct words, numbered as in the model.
        counts: How often each of them occurs.
        sufficient_stats: In training, an array like `exp_elog_beta`, to which the expected counts are added.
            Otherwise it is empty.
    """
    topics = exp_elog_beta.shape[1]
    prior = f32(1 / topics)
    by_topic = np.empty((topics, len(words)), np.float32)
    for place in range(len(words)):
        for topic in range(topics):
            by_topic[topic, place] = exp_elog_beta[words[place], topic]
    gamma = np.ones(topics, np.float32)
    theta = np.ones(topics, np.float32)
    gathered = np.empty(topics, np.float32)
    ratios = np.empty(len(words), np.float32)
    for _ in range(_MAX_ITERATIONS):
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
                gathered[topic] += ratio * exp_elog_beta[word, topic]
        change = total = 0.0
        for topic in range(topics):
            updated = prior + (theta[topic] * gathered[topic] if theta[topic] > 1e-8 else f32(0))
            change, total = change + abs(updated - gamma[topic]), total + updated
            gamma[topic] = updated
        if change < _TOLERANCE * total:
            break
        for topic in range(topics):
            theta[topic] = _exp_digamma(gamma[topic])
    if len(sufficient_stats):
        for place in range(len(words)):
            norm = f32(1e-30)
            for topic in range(topics):
                norm += theta[topic] * by_topic[topic, place]
            for topic in range(topics):
                sufficient_stats[words[place], topic] += (
                    counts[place] * theta[topic] * by_topic[topic, place] / norm
                )
    return gamma


@kernel
def _infer(
    exp_elog_beta: Float32Array,
    word_of: Int32Array,
    ends: Int64Array,
    terms: UInt32Array,
    counts: Float32Array,
    sufficient_stats: Float32Array,
) -> tuple[Array, Array, Array]:
    """Infer the topics of many texts, and return their shares as CSR arrays (row ends, topics, shares).

    `ends`, `terms` and `counts` are the texts as CSR arrays. `word_of` is as in `Topics`, and the other
    arguments are as in `_e_step`.
    """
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
            gamma = _e_step(exp_elog_beta, words[:size], weights[:size], sufficient_stats)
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
    exp_elog_beta: Float32Array, word_of: Int32Array, texts: tuple[Array, Array, Array]
) -> tuple[Array, Array, Array]:
    return _infer(exp_elog_beta, word_of, *texts, _NOT_TRAINING)


def _as_csr(texts: ForwardIndex, rows: Int32Array) -> tuple[Array, Array, Array]:
    owners, terms, counts = texts.cells(rows)
    return np.cumsum(np.bincount(owners, minlength=len(rows))), terms, counts


def _by_word(by_topic: Float32Array) -> Array:
    """Transpose gensim's (topics, words) matrix, and scale each word's row to a maximum of 1.

    The scale cancels in inference, and this one keeps 32-bit floats from underflowing.
    """
    by_word = np.ascontiguousarray(by_topic.T, np.float32)
    return np.maximum(by_word / np.maximum(by_word.max(axis=1, keepdims=True), 1e-30), f32(1e-12))


def _train(
    texts: ForwardIndex, rows: Int32Array, word_of: Int32Array, words: int, topics: int, seed: int
) -> Array:
    """Train a model of `words` words on these rows of `texts`, and return its `exp_elog_beta`."""
    import logging

    from gensim.models import LdaModel
    from gensim.utils import FakeDict

    class CompiledLda(LdaModel):
        """gensim's online LDA over row numbers, with our inference as its expectation step."""

        def inference(self, chunk: Any, collect_sstats: bool = False) -> tuple[Array, Array]:
            sufficient_stats = np.zeros((words, topics), np.float32)
            _infer(_by_word(self.expElogbeta), word_of, *_as_csr(texts, np.array(chunk)), sufficient_stats)
            return np.zeros((len(chunk), topics), np.float32), sufficient_stats.T

    logging.getLogger("gensim").setLevel(logging.ERROR)
    model = CompiledLda(
        np.random.default_rng(seed).permutation(rows).tolist(),
        num_topics=topics,
        id2word=FakeDict(words),
        passes=int(np.clip(MAX_TRAINING_TEXTS // len(rows), 1, 10)),
        eval_every=None,
        random_state=seed % 2**32,
    )
    return _by_word(model.expElogbeta)


class Topics(View):
    """A topic model that is trained at each refresh, and the topics of every question.

    Attributes:
        terms: The model's vocabulary, which is the commonest terms of the index.
        word_of: For each term of the index, its position in `terms`, or -1.
        exp_elog_beta: The topics' word weights, as float32 of shape (len(terms), topics).
        of_questions: Each question's topic shares, by its number.
    """

    built_at_refresh = True

    def __init__(self, index: IndexState) -> None:
        texts, topics, seed = index.history.texts, index.history.topic_count, index.history.topic_seed
        rows = index.live_at_refresh(ASKED, "row")["row"][-MAX_TRAINING_TEXTS:]
        doc_freq = texts.doc_freq(rows, rows, index.vocabulary_size)
        commonest = np.argsort(-doc_freq, kind="stable")[:MAX_WORDS]
        self.terms = commonest[doc_freq[commonest] >= (3 if len(rows) > 500 else 1)]
        self.word_of = np.full(self.terms.max(initial=0) + 1, -1, np.int32)
        self.word_of[self.terms] = np.arange(len(self.terms))
        self.exp_elog_beta = np.zeros((0, topics), np.float32)
        if len(self.terms):
            self.exp_elog_beta = _train(texts, rows, self.word_of, len(self.terms), topics, seed)
        self.of_questions = ForwardIndex()

    def infer(self, words: Vector) -> Vector:
        """Return the topic shares of a text, given its term counts."""
        ends = np.array([len(words.keys)])
        return Vector(*_infer(self.exp_elog_beta, self.word_of, ends, *words, _NOT_TRAINING)[1:])

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        """Infer the topics of all the history's questions that have none yet, whatever the batch holds."""
        history = index.history
        rows = history.question_rows.array[len(self.of_questions) :]
        chunks = (
            _as_csr(history.texts, rows[at : at + ROWS_AT_ONCE]) for at in range(0, len(rows), ROWS_AT_ONCE)
        )
        for shares in spread(_infer_many, chunks, self.exp_elog_beta, self.word_of):
            self.of_questions.extend(*shares)
