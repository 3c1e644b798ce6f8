"""Expert search and the expertise signal, against a plain-Python oracle and on small stories."""

import random
from collections import Counter, defaultdict
from math import log, sqrt

import numpy as np
import polars as pl
import pytest
from threads import answer, hour, question

import askwho
from askwho import Router
from askwho.index.build import build_index
from askwho.index.index import Index
from askwho.index.views import passages
from askwho.retrieval.methods.experts import Experts, ExpertSearch, Voting
from askwho.retrieval.query import Query
from askwho.retrieval.signals import expertise, passage_search
from askwho.retrieval.signals.expansion import expanded_cosines

WORDS = [f"w{number}" for number in range(300)]


def text(rng, size):
    return " ".join(rng.choices(WORDS, [1 / (rank + 1) for rank in range(len(WORDS))], k=size))


def index_of(posts, documents=None, start=None):
    frame = None if documents is None else pl.DataFrame(documents)
    return build_index(askwho.read(posts, documents=frame), start, language="none")


@pytest.fixture(scope="module")
def site():
    """An index, and its passages as (author, hour, own text, question's text or None)."""
    rng, posts, documents, plain = random.Random(0), [], [], []
    for number in range(4000):
        asked = text(rng, 6)
        posts.append(question(f"q{number}", "asker", 5 * number, None, body=asked))
        for author in rng.sample(range(30), 2):
            own = text(rng, rng.randint(25, 40))
            posts.append(answer(f"a{number}-{author}", f"q{number}", f"p{author}", 5 * number + 1, body=own))
            plain.append((f"p{author}", 5 * number + 1, own, asked))
        if number % 10 == 0:
            author, own = f"p{rng.randrange(25, 40)}", text(rng, 20)
            documents.append(
                {"id": f"d{number}", "author": author, "created_at": hour(5 * number), "body": own}
            )
            plain.append((author, 5 * number, own, None))
    return index_of(posts, documents), plain


def oracle(plain, asked):
    """Return each author's scores, recent scores, document scores and best match, by the documented rules."""
    bags = [Counter(f"{own} {parent or ''}".split()) for _, _, own, parent in plain]
    tfs = [{word: 1 + log(count) for word, count in bag.items()} for bag in bags]
    doc_freq, tf_sum = Counter(), Counter()
    for tf in tfs:
        doc_freq.update(tf.keys())
        tf_sum.update(tf)
    idf = {word: log((len(plain) + 2) / (doc_freq[word] + 1)) for word in [*WORDS, "unseen"]}
    burst = {word: (tf_sum[word] + 2) / (doc_freq[word] + 2) for word in doc_freq}
    counts = Counter(asked.split())
    base = {word: (1 + log(n)) * idf[word] * burst[word] for word, n in counts.items() if word in burst}
    keys = sorted(base, key=lambda word: -base[word] * burst[word])[:20]
    unseen = idf["unseen"] ** 2 * (len(counts) - len(base)) ** 2 / len(counts)
    norm = sqrt(sum((base[word] * burst[word]) ** 2 for word in keys) + unseen)
    full = sum(base[word] ** 2 for word in keys[:5]) + unseen
    now, found = max(when for _, when, _, _ in plain), defaultdict(lambda: [0, 0, 0, 0])
    for (author, when, own, parent), tf in zip(plain, tfs, strict=True):
        shared = [word for word in keys if word in tf]
        size = sqrt(sum((value * idf[word]) ** 2 for word, value in tf.items()))
        cosine = sum(base[word] * burst[word] * tf[word] * idf[word] for word in shared) / norm / size
        length, days = len(set(own.split())) + 1, (now - when) / 24
        vote = cosine**2 * length / (length + 5)
        slow = vote * (1 + 365 / (365 + days)) / 2
        sums = found[author]
        sums[0] += slow
        sums[1] += vote * 14 / (14 + days)
        sums[2] += slow * (parent is None)
        sums[3] = max(sums[3], min(sum(base[word] ** 2 for word in shared) / full, 1))
    return found


@pytest.mark.parametrize(
    "asked",
    ["w299", "w2", "w3 w150 w150 unseen", " ".join(WORDS[::7])],
    ids=["rare", "common", "mixed", "long"],
)
def test_expertise_equals_the_oracle(site, asked, monkeypatch):
    index, plain = site
    assert len(plain) > passage_search._WINDOW
    monkeypatch.setattr(expertise, "POSTINGS_READ", len(plain))
    found, expected = Query.from_text(index, "", asked).expertise, oracle(plain, asked)
    rows = np.array([expected[person] for person in index.history.ids_of(np.arange(index.slots))])
    ours = found.sums_of(np.arange(index.slots))
    np.testing.assert_allclose(ours, rows, rtol=1e-3, atol=1e-9)
    assert (
        found.has_evidence.tolist()
        == (rows[:, 3] >= (0.5 if len(set(asked.split())) < 11 else 0.35)).tolist()
    )
    assert [
        len(rows) > 0 for rows in found.best_rows(np.arange(index.slots), 2)
    ] == found.has_evidence.tolist()


def test_a_common_term_is_searched_in_its_latest_passages(site):
    index, plain = site
    hits = Query.from_text(index, "w0").expertise.hits
    hours = sorted(when for _, when, own, parent in plain if "w0" in f"{own} {parent}".split())
    times = index.passage_index.passages.array["time"][hits.passages]
    assert sorted(times) == [hour(when).timestamp() for when in hours[-expertise.POSTINGS_READ :]]


def test_a_budget_shortens_the_common_terms_and_spares_the_rare(site):
    index, _ = site
    postings, terms = index.passage_index.postings, Query.from_text(index, "w0 w299").expertise.key_terms
    rare, common = (postings[term].keys.tolist() for term in terms.terms)
    found = set(passage_search.search(postings.arrays, terms, 10**6, 1000, 0.0).passages.tolist())
    depth = 1000 - len(rare)
    assert len(rare) < depth * 7 // 8 and len(common) > 1000
    assert {*rare, *common[-(depth * 7 // 8) :]} <= found <= {*rare, *common[-depth:]}


def test_a_search_leaves_out_the_passages_that_cover_too_little(site):
    index, _ = site
    postings, terms = index.passage_index.postings, Query.from_text(index, "w9 w40 w99").expertise.key_terms
    every, some = (passage_search.search(postings.arrays, terms, 10**6, 10**6, least) for least in (0.0, 0.3))
    kept = every.coverages >= 0.3
    assert 0 < kept.sum() < len(kept)
    assert [column.tolist() for column in some] == [column[kept].tolist() for column in every]


def test_expansion_equals_rocchio_on_dense_vectors():
    rng = random.Random(1)
    texts = [text(rng, 30) for _ in range(200)]
    documents = [{"id": n, "author": "a", "created_at": hour(n), "body": own} for n, own in enumerate(texts)]
    index = index_of([question("q", "b", 0, "w0")], documents)
    tfs = np.array([[own.split().count(word) for word in WORDS] for own in texts], float)
    doc_freq, tfs = (tfs > 0).sum(axis=0), np.where(tfs, 1 + np.log(tfs.clip(1)), 0)
    vectors = tfs * np.log(202 / (doc_freq + 1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    found, query = Query.from_text(index, "w3 w20 w31").expertise, np.zeros(len(WORDS))
    query[[int(word[1:]) for word in index.history.analyser.terms.take(found.key_terms.terms)]] = (
        found.key_terms.weights
    )
    centroid = vectors[np.argsort(-vectors @ query)[:50]].sum(axis=0) * (tfs.sum(axis=0) + 2) / (doc_freq + 2)
    centroid[np.argsort(-centroid)[96:]] = 0
    query += 2 * centroid / np.linalg.norm(centroid)
    ours = expanded_cosines(index, found.key_terms, found.hits, found.hits.cosines)
    np.testing.assert_allclose(ours, vectors[found.hits.passages] @ query / np.linalg.norm(query), rtol=1e-4)


def test_a_refresh_keeps_only_each_terms_latest_postings():
    count = passages.POSTINGS_KEPT + 3
    documents = [{"id": f"d{n}", "author": "a", "created_at": hour(n), "body": "hops"} for n in range(count)]
    index = index_of([question("q", "b", 0, "malt")], documents)
    (term,) = index.history.analyser.analyse("hops").keys
    assert index.passage_index.postings[term].keys.tolist() == list(range(3, count))


def test_only_the_past_counts_however_the_index_advanced(site):
    history = site[0].history
    stepped, jumped = Index(history, 4000), Index(history, 4000)
    stepped.passage_index  # noqa: B018
    for position in range(4000, 4201, 8):
        stepped.advance(position, refresh=False)
    jumped.advance(4200, refresh=False)
    one, other = (Query.from_text(index, "w3 w150").expertise for index in (stepped, jumped))
    assert one.sums.any() and one.by_slot(expertise.SCORE).tolist() == other.by_slot(expertise.SCORE).tolist()
    rows = np.concatenate(one.best_rows(np.arange(stepped.slots), 1000))
    assert set(rows) <= set(stepped.events["row"])


BODY = "Keep the fermenter warm and steady for two weeks, then measure gravity before you package anything"


def brewing(**more):
    posts = []
    for number in range(12):
        posts.append(question(f"q{number}", "asker", number, f"Beer problem{number}"))
        posts.append(answer(f"a{number}", f"q{number}", f"regular{number % 3}", number, body=BODY))
    return [
        *posts,
        question("sour", "asker", 20, "Beer with lactobacillus", tags=["wild-yeast"]),
        answer("first", "sour", "early", 21, body=BODY, **more),
        answer("second", "sour", "late", 22, body=BODY),
    ]


def with_evidence(index, title):
    return set(index.history.ids_of(np.flatnonzero(Query.from_text(index, title).expertise.has_evidence)))


def test_common_words_are_evidence_only_for_a_generic_question():
    index = index_of(brewing())
    assert with_evidence(index, "beer lactobacillus") == {"early", "late"}
    assert with_evidence(index, "beer kveik") == set()
    assert len(with_evidence(index, "beer")) == index.slots == 5
    common, rare, unseen = (
        Query.from_text(index, word).expertise.specificity for word in ("beer", "lactobacillus", "kveik")
    )
    assert (common, rare, unseen) == pytest.approx((log(16 / 15) / log(16), log(16 / 3) / log(16), 1))


def test_a_questions_own_answers_are_no_evidence_for_it():
    index = index_of(brewing())
    query = Query.from_row(index, index.history.question_rows.array[-1])
    assert not query.expertise.has_evidence.any() and not Experts().scores(query).any()


@pytest.mark.parametrize("rating", [{"accepted": True}, {"score": 9}])
def test_ratings_count_in_live_search_but_not_in_evaluation(rating):
    plain, rated = Router.fit(brewing()), Router.fit(brewing(**rating))
    assert plain.experts("lactobacillus").ids == ["late", "early"]
    assert rated.experts("lactobacillus").ids == ["early", "late"]
    for method in (Experts(), Voting()):
        one, other = (method.scores(Query.from_text(each.index, "lactobacillus")) for each in (plain, rated))
        assert one.tolist() == other.tolist()


def test_a_tag_finds_its_answerers_and_strangers_are_not_listed():
    router = Router.fit(brewing())
    assert set(router.experts("wild yeast").ids) == {"early", "late"}
    nobody = router.experts("beer kveik")
    assert not nobody and "written on" in nobody.note


def test_edits_and_deletions_move_the_evidence():
    router = Router.fit(brewing())
    router.update([answer("second", "sour", "late", 22, body=BODY, deleted_at=hour(23))])
    assert router.experts("lactobacillus").ids == ["early"]
    router.update([question("sour", "asker", 20, "Beer with pediococcus")])
    assert router.experts("pediococcus").ids == ["early"]
    assert with_evidence(router.index, "lactobacillus") == set()


def test_feedback_finds_related_documents_after_those_on_the_subject():
    texts = {
        "exact": "parsing grammar treebank corpus annotation syntax",
        "related": "parsing corpus annotation syntax speech",
        "other": "robot arm motor torque",
        **{f"filler{n}": f"filler{n}" for n in range(20)},
    }
    documents = [{"id": name, "author": name, "body": body} for name, body in texts.items()]
    index = index_of([question("q", "asker", 0, "hello")], documents)
    query = Query.from_text(index, "", "parsing grammar treebank")
    scores = ExpertSearch(query).scores
    assert index.history.ids_of(np.argsort(-scores)[: np.count_nonzero(scores)]) == ["exact", "related"]
    assert index.history.ids_of(np.flatnonzero(query.expertise.has_evidence)) == ["exact"]


def test_coauthors_share_a_documents_vote():
    documents = [{"id": "joint", "author": name, "body": "treebank joint"} for name in "abc"]
    documents += [{"id": name, "author": name, "body": f"{name} joint"} for name in ("x", "y")]
    documents += [{"id": "alone", "author": "d", "body": "treebank alone"}]
    documents += [{"id": f"more{n}", "author": "e", "body": f"alone w{n}"} for n in range(4)]
    index = index_of([question("q", "asker", 0, "hello")], documents)
    scores = ExpertSearch(Query.from_text(index, "treebank")).scores
    alone, *joint = (scores[index.slot(index.person(name))] for name in "dabc")
    assert alone > 0 and joint == pytest.approx([alone / 3] * 3)


def test_voting_mixes_shares_of_votes_and_of_activity(site):
    index, plain = site
    votes, now, recent = oracle(plain, "w299"), max(when for _, when, _, _ in plain), Counter()
    for author, when, _, _ in plain:
        recent[author] += 2 ** ((when - now) / 24 / 3)
    all_votes = sum(sums[1] for sums in votes.values())
    expected = [
        votes[person][1] / all_votes + 0.7 * recent[person] / recent.total()
        for person in index.history.ids_of(np.arange(index.slots))
    ]
    np.testing.assert_allclose(Voting().scores(Query.from_text(index, "w299")), expected, rtol=1e-3)


def test_a_question_mark_after_a_tag_changes_nothing():
    posts = []
    for number, (title, tag) in enumerate([("Dark and roasty", "stout"), ("Stout or porter", "styles")] * 3):
        posts.append(question(f"q{number}", "asker", 2 * number, title, tags=[tag]))
        posts.append(answer(f"a{number}", f"q{number}", f"knows-{tag}", 2 * number + 1))
    router = Router.fit(posts)
    plain, asked = router.experts("stout"), router.experts("stout?")
    assert "knows-stout" in plain.ids
    assert [(each.id, each.score) for each in asked] == [(each.id, each.score) for each in plain]
