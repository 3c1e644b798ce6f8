import numpy as np
import polars as pl
import pytest
from gensim.matutils import corpus2dense
from gensim.models import LdaModel, TfidfModel
from gensim.utils import FakeDict
from rank_bm25 import BM25Okapi
from threads import FIVE_THREADS

import askwho
from askwho.index.corpus.history import TOPICS
from askwho.sources import Posts, SideTables
from askwho.sources.answers import counted_answers

QUESTION = ("My bread dough will not rise, and the bike chain slips", "Bread again, with yeast.")


@pytest.fixture(scope="module")
def profiles(router, posts):
    """Each slot's terms, with repeats, put together without the index's event log."""
    analyse = router.index.history.analyser.analyse
    words = {
        row["id"]: analyse(row["title"], row["body"] or "", row["tags"] or ())
        for row in posts.filter(pl.col("parent_id").is_null()).iter_rows(named=True)
    }
    by_person = {person: [] for person in router.index.history.ids_of(np.arange(router.index.slots))}
    for asked, person in counted_answers(posts).select("question", "person").iter_rows():
        by_person[person] += np.repeat(words[asked].keys, words[asked].values.astype(int)).tolist()
    return list(by_person.values())


def test_bm25_equals_rank_bm25(router, profiles):
    class LuceneIdf(BM25Okapi):
        def _calc_idf(self, nd):
            self.idf = {term: np.log(1 + (self.corpus_size - n + 0.5) / (n + 0.5)) for term, n in nd.items()}

    query = router.index.history.analyser.analyse(*QUESTION)
    expected = LuceneIdf(profiles).get_scores(np.repeat(query.keys, query.values.astype(int)).tolist())
    assert expected.max() > 0
    np.testing.assert_allclose(router.index.question_profiles.bm25(query), expected, rtol=1e-4)


def test_tfidf_equals_gensim(router, profiles):
    bags = [list(zip(*np.unique(profile, return_counts=True), strict=True)) for profile in profiles]
    query = router.index.history.analyser.analyse(*QUESTION)
    weighted = TfidfModel(bags)[[*bags, list(zip(*query, strict=True))]]
    vectors = corpus2dense(weighted, len(router.index.history.analyser.terms))
    np.testing.assert_allclose(
        router.index.question_profiles.cosine(query), vectors[:, -1] @ vectors[:, :-1], atol=1e-5
    )


def test_topic_inference_repeats_and_agrees_with_gensim(router):
    topics, history = router.index.topics, router.index.history
    oracle = LdaModel(num_topics=TOPICS, id2word=FakeDict(len(topics.terms)), random_state=0)
    oracle.expElogbeta = topics.exp_elog_beta.T
    differences = []
    for number, row in enumerate(history.question_rows.array[:100]):
        words = history.texts[row]
        found = topics.infer(words)
        np.testing.assert_array_equal(found, topics.of_questions[number])
        bag = [(topics.word_of[term], n) for term, n in zip(*words, strict=True) if term in topics.terms]
        expected = oracle.inference([bag])[0][0]
        differences.append(np.abs(found.values - expected[found.keys] / expected.sum()).sum())
    assert np.mean(differences) < 0.1


def test_the_topic_model_fits_the_questions_as_well_as_gensims(router):
    topics, history = router.index.topics, router.index.history
    bags = [
        [
            (topics.word_of[term], n)
            for term, n in zip(*history.texts[row], strict=True)
            if term in topics.terms
        ]
        for row in history.question_rows.array
    ]

    def mean_log_likelihood(weights):
        """Give each text its best mixture of the topics, by EM. `weights` is P(word | topic)."""
        total = 0.0
        for words, counts in (np.array(bag).T for bag in bags[:200] if bag):
            rows, shares = weights[words.astype(int)], np.full(TOPICS, 1 / TOPICS)
            for _ in range(30):
                shares *= (counts / (rows @ shares)) @ rows / counts.sum()
            total += counts @ np.log(rows @ shares)
        return total / sum(n for bag in bags[:200] for _, n in bag)

    oracle = LdaModel(bags, TOPICS, FakeDict(len(topics.terms)), passes=10, eval_every=None, random_state=0)
    # Our rows are scaled to a maximum of 1, so both models are compared through the words' frequencies.
    frequencies = corpus2dense(bags, len(topics.terms)).sum(axis=1, keepdims=True)

    def as_probabilities(by_word):
        joint = frequencies * by_word / by_word.sum(axis=1, keepdims=True)
        return joint / joint.sum(axis=0)

    ours, theirs, untrained = (
        mean_log_likelihood(as_probabilities(by_word.astype(float)))
        for by_word in (
            topics.exp_elog_beta,
            oracle.expElogbeta.T + 1e-30,
            np.ones_like(topics.exp_elog_beta),
        )
    )
    assert ours - untrained > 0.95 * (theirs - untrained) > 0.3


def test_a_self_description_joins_the_profile():
    plain = askwho.read(FIVE_THREADS)
    people = pl.DataFrame({"id": ["a"], "about": ["<p>I keep bees and make mead.</p>"]})
    side = SideTables(people=pl.concat([SideTables().people, people], how="diagonal_relaxed"))
    described = askwho.Router.fit(Posts.wrap(plain, side, plain.summary, checked=True))
    assert described.ask("Honey for mead?", method="bm25")[0].id == "a"
    assert askwho.Router.fit(plain).ask("Honey for mead?", method="bm25")[0].id != "a"
