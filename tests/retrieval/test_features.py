"""Every router feature on a small community, against a computation in plain Python."""

from collections import Counter
from math import log, log1p, sqrt

import networkx
import numpy as np
import pytest
from threads import START, answer, question

from askwho import Router
from askwho.retrieval import query as query_module
from askwho.retrieval.ltr import first_stage, voting
from askwho.retrieval.ltr.features import expertise, text_match, waiting
from askwho.retrieval.ltr.features.extract import extract_features
from askwho.retrieval.ltr.features.schema import FEATURES, ROW
from askwho.retrieval.query import Query

# test_waiting.py has the values of these.
TESTED_ELSEWHERE = expertise.expertise.features + expertise.documents.features + waiting.waiting.features
HOUR, DAY = 3600, 86400
# Each thread is its asker, hour, title and tag, and its replies as (author, hour). Every reply says "yeast".
THREADS = [
    ("ann", 0, "flat stout", "fizz", [("bob", 0.5), ("cat", 3)]),
    ("bob", 26, "flat ale", "fizz", [("cat", 27.5), ("bob", 30)]),
    ("dan", 50, "red wine", "grape", [("bob", 52), ("ann", 57)]),
    ("dan", 74, "stout malt", "grain", []),
    ("ann", 121, "ale malt", "grain", [("bob", 121.25)]),
    ("cat", 170, "sour wine", "grape", [("bob", 171)]),
    ("dan", 200, "sour stout", "fizz", [("eve", 200.5), ("bob", 203)]),
]
NOW = 218.5  # Wednesday, 02:30
ANSWERS = [(who, at, n) for n, t in enumerate(THREADS) for who, at in t[4] if who != t[0]]
# Bob's posts as (hour, thread), newest first.
POSTS = [(203, 6), (171, 5), (121.25, 4), (52, 2), (30, 1), (26, 1), (0.5, 0)]
BOBS = [(at, n) for who, at, n in reversed(ANSWERS) if who == "bob"]


@pytest.fixture(scope="module")
def index():
    posts = []
    for n, (asker, hour, title, tag, replies) in enumerate(THREADS):
        posts.append(question(f"q{n}", asker, hour, title, tags=[tag]))
        posts += [answer(f"{who}{n}", f"q{n}", who, at, body="yeast") for who, at in replies]
    return Router.fit(posts).index


def ask(index):
    time = START.timestamp() + NOW * HOUR
    query = Query.from_text(index, "flat stout yeast", tags=["fizz"], asker="ann", time=time)
    return query, first_stage.select_candidates(query, time)


def decayed(hours, half_life_days):
    return sum(2 ** (-(NOW - hour) / 24 / half_life_days) for hour in hours)


def share(days, smoothing=0.0):
    return decayed([at for at, _ in BOBS], days) / (decayed([a[1] for a in ANSWERS], days) + smoothing)


def expected_votes(cosines):
    shares, sums, totals, priors = [], [], [], []
    for kind, power, half_life, mixture_weight in voting.VARIANTS:
        similarities = {
            voting.TAGS: dict.fromkeys([0, 1, 6], log(8 / 3)),
            voting.ASKER: dict.fromkeys([0, 2, 4], 1),
        }.get(kind, dict(enumerate(cosines)))
        weights = {n: s**power * decayed([THREADS[n][1]], half_life / DAY) for n, s in similarities.items()}
        sums.append(sum(weights.get(n, 0) for _, n in BOBS))
        totals.append(sum(weights.get(n, 0) for _, _, n in ANSWERS))
        shares.append(sums[-1] / totals[-1])
        priors.append(0.25 * mixture_weight * shares[-1])
    return priors, {
        "votes": shares[:13],
        "asker_votes": sums[13:],
        "vote_lifts": [
            (shares[v] + 0.003) / (share(days) + 0.003)
            for v, days in ((0, np.inf), (2, 180), (6, 30), (10, 180))
        ],
        "best_vote": max(cosines[n] ** 2 for _, n in BOBS),
        "best_recent_vote": max(cosines[n] ** 2 * decayed([THREADS[n][1]], 60) for _, n in BOBS),
        "vote_count": 2,
        "vote_totals": [totals[3], totals[7], totals[11]],
        "answered_share": 1 - cosines[3] ** 2 / sum(cosine**2 for cosine in cosines),
    }


def expected_match(profiles, vector, slot, smoothing):
    by_slot = [Counter() for _ in profiles.lengths.array]
    for term, owner, count in zip(*(part.tolist() for part in profiles.postings.cells()), strict=True):
        by_slot[owner][term] = count
    own, everybody = by_slot[slot], sum(by_slot, Counter())
    length, total, people = own.total(), everybody.total(), profiles.people
    terms = {t: c for t, c in zip(vector.keys.tolist(), vector.values.tolist(), strict=True) if everybody[t]}
    df = profiles.doc_freq.array.tolist()
    idf = {t: log(people / max(df[t], 1)) for t in everybody}
    bounds = {t: c * log(1 + (people - df[t] + 0.5) / (df[t] + 0.5)) for t, c in terms.items()}
    norm = 1.5 * (0.25 + 0.75 * length * len(by_slot) / total)
    bm25 = sum(bounds[t] * own[t] / (own[t] + norm) for t in terms) / sum(bounds.values())
    squares = sum((c * idf[t]) ** 2 for t, c in terms.items()) * sum(
        (c * idf[t]) ** 2 for t, c in own.items()
    )
    cosine = sum(c * own[t] * idf[t] ** 2 for t, c in terms.items()) / sqrt(squares + 1e-12)
    mu, weights = smoothing * total / len(ANSWERS) + 1, {t: sqrt(c) for t, c in terms.items()}
    likelihood = sum(
        w * log((own[t] * total / everybody[t] + mu) / (length + mu)) for t, w in weights.items()
    )
    used = sum(w * idf[t] * own[t] / (everybody[t] + 2) for t, w in weights.items())
    used /= sum(w * idf[t] for t, w in weights.items()) + 1e-9
    return [
        bm25,
        cosine,
        likelihood / sqrt(sum(weights.values()) + 1),
        used,
        used * (total + 1) / (length + 1),
    ]


def expected_habits(index, traits):
    def means(value, prior=2):
        """Return Bob's mean of value(answer's hour, thread) after shrinkage, and the community's mean."""
        weighted = [(who, decayed([at], 120), value(at, n)) for who, at, n in ANSWERS]
        mean = sum(w * v for _, w, v in weighted) / sum(w for _, w, _ in weighted)
        own = [(w, v) for who, w, v in weighted if who == "bob"]
        return (sum(w * v for w, v in own) + prior * mean) / (sum(w for w, _ in own) + prior), mean

    def lift(value, prior=2):
        own, mean = means(value, prior)
        return own / mean

    def hours(of, first, last):
        return lambda at, n: (int(of(at, n)) - int(NOW) - first) % 24 <= last - first

    def asked(at, n):
        return THREADS[n][1]

    def posted(at, n):
        return at

    styles = [
        lambda at, n: log1p((at - asked(at, n)) * 60),
        lambda at, n: at - asked(at, n) < 1,
        lambda at, n: at == THREADS[n][4][0][1],
        lambda at, n: log1p(1),
    ]
    past, mean_traits, fits = index.activity.traits.array.tolist(), [], []
    for t, trait in enumerate(traits):
        own, mean = means(lambda at, n, t=t: past[n][t], 4)
        own_square, square = means(lambda at, n, t=t: past[n][t] ** 2, 4)
        own_variance, variance = own_square - own**2 + 0.02, square - mean**2 + 0.02
        mean_traits.append(own - mean)
        fits.append(
            (trait - mean) ** 2 / variance - (trait - own) ** 2 / own_variance + log(variance / own_variance)
        )
    windows = [
        (asked, -1, 1),
        (asked, -3, 3),
        (posted, 0, 1),
        (posted, 0, 4),
        (posted, 5, 11),
        (posted, -3, -1),
    ]
    weight = decayed([at for at, _ in BOBS], 120)
    return {
        "hour_lifts": [lift(hours(*w)) if means(hours(*w))[1] else 2 / (weight + 2) for w in windows],
        "day_lift": lift(lambda at, n: asked(at, n) // 24 % 7 == 2, 6),
        "weekend_lift": lift(lambda at, n: asked(at, n) // 24 % 7 < 5, 4),
        "answer_style": [np.subtract(*means(style)) for style in styles],
        "mean_traits": mean_traits,
        "trait_fit": fits,
    }


@pytest.fixture(scope="module")
def actual_and_expected(index):
    query, candidates = ask(index)
    slot = index.slot(index.person("bob"))
    row = np.frombuffer(extract_features(query, candidates), ROW)[candidates.position_of[slot]]
    cosines = query.similar.cosines.tolist()
    # The first stage's own parts are normalised over everybody, so their sum is one.
    total = first_stage.ACTIVITY_WEIGHTS[-1] / candidates.activity_weights[-1] / len(ANSWERS)
    assert (candidates.scores - candidates.evidence_scores).sum() == pytest.approx(1)
    priors, votes = expected_votes(cosines)
    half_lives = [1 / 24, 1 / 4, 1, 3, 10, 30, 180, np.inf]
    shares = [share(days, 0.3) for days in half_lives]
    times, days = [at for at, _ in POSTS], {(NOW - at) // 24 for at, _ in POSTS}
    traits = [0, log1p(2), log1p(1), log1p(query.length)]
    graph = networkx.Graph((who, THREADS[n][0]) for who, _, n in ANSWERS)
    weights = [1 / (11 + age) for age in range(5)]

    def visits(*hours):
        return sum(2 ** (-((NOW - hour) // 24) / 14) for hour in hours)

    return row, {
        **votes,
        **expected_habits(index, traits),
        "text_prior": sum(priors[:13]) / total,
        "asker_prior": sum(priors[13:]) / total,
        "activity_prior": first_stage.ACTIVITY_WEIGHTS @ [share(days) for days in half_lives] / total,
        "word_match": expected_match(index.question_profiles, query.words, slot, 40),
        "topic_match": expected_match(index.topic_profiles, query.topics, slot, 10),
        "answer_match": expected_match(index.answer_profiles, query.words, slot, 40),
        "answer_shares": shares,
        "answer_counts": [decayed([at for at, _ in BOBS], 30), 5],
        "trends": [(shares[3] + 0.002) / (shares[5] + 0.002), (shares[4] + 0.001) / (shares[6] + 0.001)],
        "presence": [decayed(times, days) for days in (1 / 96, 1 / 12, 1, 30)]
        + [decayed([30], days) for days in (7, 180)]
        + [decayed([26], days) for days in (7, 180, np.inf)],
        "since": [(NOW - hour) * HOUR for hour in (0.5, 203, 0.5, 203)],
        "last_answers_cosine": cosines[6],
        "answers_cosine": np.dot(weights, [cosines[n] for _, n in BOBS]) / (sum(weights) + 0.2),
        "own_questions_cosine": cosines[1],
        "comments_cosine": cosines[1] * 2 ** (-7 / 60),
        "since_second_answer": (NOW - 171) * HOUR,
        "since_fifth_answer": (NOW - 0.5) * HOUR,
        "days_this_week": sum(2 ** (-day / 4) for day in days),
        "days_this_month": sum(2 ** (-day / 20) for day in days),
        "overdue": (NOW - 203 + 1) * 7 / (203 - 0.5 + 24),
        "questions_missed": 1,
        "last_role": 2,
        "last_delay": 3 * HOUR,
        "visits_at_this_hour": visits(171, 52, 26),
        "visits_in_coming_hours": visits(171, 52, 30),
        "visits_on_this_day": visits(52),
        "pagerank": networkx.pagerank(graph, 0.85, {"ann": 1})["bob"],
        "exchanges": 2,
        "quiet": (NOW - 203) * HOUR,
        "answers_per_question": [
            decayed([at for _, at, _ in ANSWERS], days) / (decayed([t[1] for t in THREADS], days) + 1)
            for days in (30, 180)
        ],
        "hour": 2.5,
        "weekday": 2,
        "traits": traits,
        "asker_absence": (NOW - 121) * HOUR,
    }


@pytest.mark.parametrize("name", [feature.name for feature in FEATURES if feature not in TESTED_ELSEWHERE])
def test_a_feature_has_its_value(actual_and_expected, name):
    row, expected = actual_and_expected
    # Votes decay in steps of 2%.
    tolerance = 0.025 if "vote" in name or name in ("text_prior", "asker_prior") else 0.01
    assert row[name].tolist() == pytest.approx(expected[name], rel=tolerance, abs=1e-5)


def test_seeking_in_long_posting_lists_gives_the_same_matches(index, monkeypatch):
    scanned = extract_features(*ask(index))
    monkeypatch.setattr(text_match, "SEEK_FROM", 0)
    np.testing.assert_array_equal(extract_features(*ask(index)), scanned)


def test_a_large_site_scores_only_people_with_a_vote_or_a_late_post(index, monkeypatch):
    def scores():
        found = first_stage.select_candidates(Query.from_text(index, "red"), index.clock)
        return dict(zip(index.history.ids_of(found.slots), found.scores[found.slots], strict=True))

    everybody = scores()
    monkeypatch.setattr(first_stage, "MAX_POOL", 2)
    monkeypatch.setattr(first_stage, "LATEST_EVENTS", 2)
    assert list(scores()) == [person for person in everybody if person != "cat"] and len(everybody) == 4


def test_only_a_terms_latest_postings_are_read(index, monkeypatch):
    assert Query.from_text(index, "stout").similar.cosines.nonzero()[0].tolist() == [0, 3, 6]
    monkeypatch.setattr(query_module, "POSTINGS_READ", 2)
    assert Query.from_text(index, "stout").similar.cosines.nonzero()[0].tolist() == [3, 6]
