from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from askwho.index.structures.sparse import MutablePostings
from askwho.index.structures.string_pool import ABSENT, StringPool, pack
from askwho.retrieval.topk import NO_TIE_BREAK, top


@given(st.lists(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=4)), max_size=5))
def test_strings_are_numbered_in_order_of_arrival(batches):
    strings, expected = StringPool(), {}
    for batch in [*batches, [str(number) for number in range(700)]]:
        numbers = [expected.setdefault(text, len(expected)) if text else ABSENT for text in batch]
        assert strings.add(pack(batch)).tolist() == numbers
    assert strings.since(0) == list(expected)
    assert strings.number("never added") == ABSENT


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30), st.sampled_from([-1, 1, 2])), min_size=1))
def test_sparse_rows_add_like_a_counter(cells):
    rows, expected, before = MutablePostings(), Counter(), []
    rows.spans.grow_to(4)
    for row, key, amount in cells:
        before.append(expected[row, key])
        expected[row, key] += amount
    assert rows.add(*np.array(cells).T).tolist() == before
    assert list(zip(*rows.cells(), strict=True)) == sorted((*at, sum) for at, sum in expected.items() if sum)


@given(st.integers(0, 9000), st.integers(1, 1200), st.sampled_from([2, 50, 10**6]), st.integers(0, 99))
def test_top_is_a_stable_sort(size, k, distinct, seed):
    scores = (np.random.default_rng(seed).integers(-distinct, distinct, size) / 7).astype(np.float32)
    scores[::5] = -np.inf
    expected = [place for place in np.argsort(-scores, kind="stable")[:k] if scores[place] > -np.inf]
    assert top(scores, k, -np.inf, NO_TIE_BREAK).tolist() == expected


def test_long_rows_with_tails_add_like_a_counter():
    random = np.random.default_rng(0)
    keys, amounts = random.integers(20_000, size=60_000), random.choice([1, 1, -1], 60_000)
    rows = MutablePostings(tails=True)
    rows.spans.grow_to(1)
    rows.add(np.zeros(len(keys)), keys, amounts)
    found = np.zeros(20_000)
    found[rows[0].keys] = rows[0].values
    assert (np.diff(rows[0].keys.astype(int)) < 0).sum() == 1 and rows[0].values.all()
    np.testing.assert_array_equal(found, np.bincount(keys, amounts))
