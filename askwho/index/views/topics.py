"""A latent Dirichlet allocation (LDA) topic model of the questions.

It is trained by the online variational Bayes of Hoffman, Blei and Bach, with gensim's default settings.
Inference starts from a uniform distribution instead of a random one, so a text always gets the same topics.
"""

import numpy as np

from askwho._util.arrays import Array, Float32Array, Int32Array, Int64Array, UInt32Array
from askwho._util.jit import f32, fastmath_kernel, inlined, kernel, subroutine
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
MINIBATCH = 2000
_MAX_ITERATIONS = 30
_TOLERANCE = 0.002
_NO_SHARE = 1e-8


@inlined
def _exp_digamma(x: float) -> float:
    """Approximate exp(digamma(x)) by its asymptotic series, after two steps of the recurrence."""
    if x < 0.05:
        return f32(1e-9)
    y = x + f32(1.5)
    return (y + f32(1 / 24) / y) * np.exp(f32(-1) / x - f32(1) / (x + f32(1)))


@subroutine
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
    topics, size = exp_elog_beta.shape[1], len(words)
    prior = f32(1 / topics)
    # The words are padded to fill whole vector registers, which is faster than handling a remainder.
    padded = -(-size // 32) * 32
    by_topic = np.zeros((topics, padded), np.float32)
    weights, ratios = np.zeros(padded, np.float32), np.empty(padded, np.float32)
    for place in range(size):
        weights[place], word = counts[place], words[place]
        for topic in range(topics):
            by_topic[topic, place] = exp_elog_beta[word, topic]
    gamma, theta = np.empty(topics, np.float32), np.empty(topics, np.float32)
    for topic in range(topics):
        gamma[topic] = theta[topic] = 1
    # Most topics soon have no share of the text. They never regain one, so they are skipped from then on.
    for iteration in range(_MAX_ITERATIONS):
        for place in range(padded):
            ratios[place] = 1e-30
        for topic in range(topics):
            share = theta[topic]
            if share > _NO_SHARE:
                for place in range(padded):
                    ratios[place] += share * by_topic[topic, place]
        for place in range(padded):
            ratios[place] = weights[place] / ratios[place]
        change = total = f32(0)
        for topic in range(topics):
            gathered = f32(0)
            if theta[topic] > _NO_SHARE:
                for place in range(padded):
                    gathered += ratios[place] * by_topic[topic, place]
            updated = prior + theta[topic] * gathered
            change, total = change + abs(updated - gamma[topic]), total + updated
            gamma[topic] = updated
        if change < _TOLERANCE * total or iteration + 1 == _MAX_ITERATIONS:
            break
        for topic in range(topics):
            theta[topic] = _exp_digamma(gamma[topic])
    if len(sufficient_stats):
        for topic in range(topics):
            if theta[topic] > _NO_SHARE:
                for place in range(size):
                    sufficient_stats[words[place], topic] += (
                        theta[topic] * by_topic[topic, place] * ratios[place]
                    )
    return gamma


@fastmath_kernel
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


@kernel
def _m_step(expected: Float32Array, found: Float32Array, kept: float, weight: float) -> Array:
    """Blend a minibatch into the model, and return exp(E[log beta]).

    The topics' `expected` word counts become `kept` times themselves plus `weight` times those `found` in the
    minibatch. These arrays and the result have the shape (model words, topics). Each row of the result has
    a maximum of 1: the scale cancels in inference, and this one keeps 32-bit floats from underflowing.
    """
    words, topics = expected.shape
    prior, totals = f32(1 / topics), np.zeros(topics)
    for word in range(words):
        for topic in range(topics):
            expected[word, topic] = f32(kept) * expected[word, topic] + f32(weight) * found[word, topic]
            totals[topic] += prior + expected[word, topic]
    for topic in range(topics):
        totals[topic] = _exp_digamma(f32(totals[topic]))
    beta = np.empty((words, topics), np.float32)
    for word in range(words):
        highest = f32(0)
        for topic in range(topics):
            beta[word, topic] = _exp_digamma(prior + expected[word, topic]) / f32(totals[topic])
            highest = max(highest, beta[word, topic])
        for topic in range(topics):
            beta[word, topic] = max(beta[word, topic] / highest, f32(1e-12))
    return beta


def _train(
    texts: ForwardIndex, rows: Int32Array, word_of: Int32Array, words: int, topics: int, seed: int
) -> Array:
    """Train a model of `words` words on these rows of `texts`, and return its `exp_elog_beta`."""
    random = np.random.default_rng(seed)
    rows = random.permutation(rows)
    minibatches = np.split(rows, range(MINIBATCH, len(rows), MINIBATCH))
    expected = 1 + random.standard_normal((words, topics), np.float32) / 10
    exp_elog_beta = _m_step(expected, expected, 1.0, 0.0)
    for epoch in range(np.clip(MAX_TRAINING_TEXTS // len(rows), 1, 10)):
        for number, minibatch in enumerate(minibatches):
            found = np.zeros((words, topics), np.float32)
            _infer(exp_elog_beta, word_of, *_as_csr(texts, minibatch), found)
            rate = (1 + (epoch + len(minibatches) if epoch else number)) ** -0.5
            exp_elog_beta = _m_step(expected, found, 1 - rate, rate * len(rows) / len(minibatch))
    return exp_elog_beta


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
