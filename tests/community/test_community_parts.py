import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk_metrics
from sklearn.feature_extraction.text import CountVectorizer

import askwho
from askwho.community.data.dataset import Dataset
from askwho.community.data.ego_network import ContactGraph
from askwho.community.data.event_counter import EventCounter
from askwho.community.data.hashed_text import HashedTexts, QuestionPostings, cosines
from askwho.community.evaluation import metrics
from askwho.community.features import readability
from askwho.community.tasks.stars import arima_forecast


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-5, 5), st.integers(-3, 3))), st.integers(-6, 6))
def test_an_event_counter_sums_what_came_strictly_before(events, timestamp):
    owners, times, amounts = np.array(events, int).reshape(-1, 3).T
    sums = EventCounter(owners, times * 1.0, amount=amounts).before(np.arange(-1, 5), timestamp)
    for position, owner in enumerate(range(-1, 5)):
        own = (owners == owner) & (times < timestamp) & (owner >= 0)
        assert sums["amount"][position] == amounts[own].sum()
        np.testing.assert_equal(sums["last"][position], times[own].max() if own.any() else np.nan)


@pytest.mark.parametrize("seed", range(3))
def test_network_measures_match_networkx(seed):
    graph = networkx.powerlaw_cluster_graph(60, 3, 0.5, seed)
    ones, others = np.array([*graph.edges, *graph.edges, (4, 4)]).T
    found = ContactGraph(ones, others, np.arange(len(ones)) * 1.0).measures(
        np.arange(60), np.full(60, np.inf)
    )
    clustering = networkx.clustering(graph)
    for person in graph:
        ego = networkx.ego_graph(graph, person)
        assert [values[person] for values in found.values()] == pytest.approx(
            [
                graph.degree[person],
                clustering[person],
                networkx.average_neighbor_degree(graph, nodes=[person])[person],
                np.mean([clustering[other] for other in graph[person]]),
                ego.number_of_edges(),
                networkx.cut_size(graph, ego),
                len(networkx.node_boundary(graph, ego)),
            ]
        )


def test_the_network_holds_no_link_from_the_query_time_on():
    contacts = ContactGraph(np.zeros(3, int), np.arange(1, 4), np.array([1.0, 2.0, 3.0]))
    assert contacts.measures(np.zeros(4, int), np.arange(1.0, 5.0))["contacts"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(3))
def test_metrics_match_scikit_learn_with_ties(seed):
    random = np.random.default_rng(seed)
    labels = (random.random(400) < 0.2).astype(int)
    scores = (labels / 4 + random.random(400)).round(1)
    found = metrics.ranking(labels, scores) | metrics.classification(labels, scores)
    assert found["auc"] == pytest.approx(sk_metrics.roc_auc_score(labels, scores))
    assert found["average_precision"] == pytest.approx(sk_metrics.average_precision_score(labels, scores))
    assert found["f1"] == pytest.approx(sk_metrics.f1_score(labels, scores >= 0.5))
    assert found["confusion"] == sk_metrics.confusion_matrix(labels, scores >= 0.5).tolist()
    assert found["auc_interval"][0] < found["auc"] < found["auc_interval"][1] < found["auc"] + 0.1


def test_readability_follows_its_formulas_and_ignores_markup():
    found = readability.measure(
        ["<p>The cat sat on a table.</p><pre>x = 1. y</pre> Why is it late?", "$x^2$", None]
    )
    assert (found["words"][0], found["sentences"][0]) == (10, 2)
    assert found["reading grade (ARI)"][0] == pytest.approx(4.71 * 28 / 10 + 0.5 * 5 - 21.43)
    assert found["reading ease (Flesch)"][0] == pytest.approx(206.835 - 1.015 * 5 - 84.6 * 1.1, abs=8.5)
    np.testing.assert_equal(found["has LaTeX"], [0, 1, np.nan])
    assert not readability.measure(["It costs $5, or $10 by post."])["has LaTeX"][0]


def test_cosines_match_word_counts():
    ones, others = ["red red fish", "blue", ""], ["red fish blue fish", "green", "fish"]
    counts = CountVectorizer().fit(ones + others)
    expected = sk_metrics.pairwise.cosine_similarity(
        counts.transform(ones), counts.transform(others)
    ).diagonal()
    assert cosines(
        *(HashedTexts.of([None] * 3, texts).term_counts() for texts in (ones, others))
    ) == pytest.approx(expected)


def test_a_question_is_compared_with_earlier_ones_alone():
    words = HashedTexts.of(["visa for peru", "cheap trains", "visa for peru"], [None] * 3)
    past = QuestionPostings(words, np.arange(3.0), np.array([10, 11, 12])).compare_with_earlier(
        words, np.arange(3.0)
    )
    assert past["row"].tolist() == [-1, -1, 10]
    assert past["similarity"] == pytest.approx([0, 0, 1])


def test_arima_continues_the_least_squares_fit():
    steps = np.random.default_rng(0).poisson(3, (5, 14)) * 1.0
    for series, forecast in zip(steps, arima_forecast(steps, np.full(5, 30)), strict=True):
        line, later = np.polyfit(series[:-1], series[1:], 1), [series[-1]]
        for _ in range(30):
            later.append(np.polyval(line, later[-1]))
        assert forecast == pytest.approx(series.sum() + sum(later[1:]))


@pytest.mark.parametrize(
    "notice",
    [
        "<blockquote>\n  <p><strong>Possible Duplicate:</strong><br>\n  Hops</p>\n</blockquote>\n",
        "> **Possible Duplicate:**  \n> [Hops](/q/1)  \n\n<!-- End of automatically inserted text -->\n\n",
    ],
)
def test_a_notice_added_on_closing_is_not_read(notice):
    post = {"id": "2", "parent_id": None, "author": "1", "created_at": "2020-01-01", "body": notice + "Why?"}
    assert Dataset(askwho.read(post)).texts("body", np.array([0])) == ["Why?"]
