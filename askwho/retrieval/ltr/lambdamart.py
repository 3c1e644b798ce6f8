"""LambdaMART: trained by LightGBM, and evaluated by the QuickScorer algorithm.

The trees are kept as plain arrays, so that asking a question does not need to load LightGBM.
"""

from typing import Any, NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i64, inlined, kernel, u32
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.ltr.examples import Examples

LEAVES = 32
# So many rows fit the processor's cache.
_ROWS_AT_ONCE = 512
# Multiplying a power of two by this de Bruijn number gives each a different top five bits.
_DE_BRUIJN = 0x077CB531
_SETTINGS = {
    "objective": "lambdarank",
    "lambdarank_truncation_level": 15,
    "learning_rate": 0.07,
    "num_leaves": LEAVES,
    "max_depth": 6,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
    "max_bin": 63,
    "bin_construct_sample_cnt": 50_000,
    # On a busy machine, threads that spin while waiting for each other are tens of times slower than one.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


class _Splits(NamedTuple):
    """The split nodes of all trees. Each array is (trees, LEAVES), padded with splits that always go left."""

    columns: Array  # uint32: the feature that the split tests
    thresholds: Array  # float32: a row goes right if its value is above this
    masks: Array  # uint32: a bit for each leaf that is still possible after going right


@inlined
def _split(splits: _Splits, tree: int, number: int) -> tuple[int, float, int]:
    return splits.columns[tree, number], splits.thresholds[tree, number], splits.masks[tree, number]


@inlined
def _possible_leaves(split: tuple[int, float, int], by_column: Array, row: int) -> int:
    column, threshold, mask = split
    return mask if by_column[column, row] > threshold else u32(0xFFFFFFFF)


@kernel
def _predict(splits: _Splits, leaves: Array, features: Array) -> Array:
    """Return the sum of the trees' values for each row of a float32 feature matrix.

    Each split is tested on all rows at once, and clears the bits of the leaves that it rules out. `leaves` is
    float32 (trees, LEAVES), indexed by the de Bruijn hash of a leaf's bit.
    """
    # The rows are padded to fill whole vector registers, which is faster than handling a remainder.
    rows = -(-len(features) // 16) * 16
    by_column = np.zeros((features.shape[1], rows), np.float32)
    for row in range(len(features)):
        for column in range(features.shape[1]):
            by_column[column, row] = features[row, column]
    scores, possible = np.zeros(rows, np.float32), np.empty((LEAVES // 8, rows), np.uint32)
    for tree in range(len(leaves)):
        for group in range(LEAVES // 8):
            # One pass tests eight splits, because starting a pass costs more than testing a split.
            a, b = _split(splits, tree, 8 * group), _split(splits, tree, 8 * group + 1)
            c, d = _split(splits, tree, 8 * group + 2), _split(splits, tree, 8 * group + 3)
            e, f = _split(splits, tree, 8 * group + 4), _split(splits, tree, 8 * group + 5)
            g, h = _split(splits, tree, 8 * group + 6), _split(splits, tree, 8 * group + 7)
            for row in range(rows):
                possible[group, row] = (
                    _possible_leaves(a, by_column, row) & _possible_leaves(b, by_column, row)
                    & _possible_leaves(c, by_column, row) & _possible_leaves(d, by_column, row)
                    & _possible_leaves(e, by_column, row) & _possible_leaves(f, by_column, row)
                    & _possible_leaves(g, by_column, row) & _possible_leaves(h, by_column, row)
                )  # fmt: skip
        for row in range(rows):
            bits = possible[0, row] & possible[1, row] & possible[2, row] & possible[3, row]
            lowest_bit = u32(i64(bits) & -i64(bits))
            possible[0, row] = u32(i64(lowest_bit) * _DE_BRUIJN) >> 27
        for row in range(len(features)):
            scores[row] += leaves[tree, possible[0, row]]
    return scores[: len(features)]


def train_lambdamart(examples: Examples, initial_scores: Array, rounds: int, seed: int = 0) -> Any:
    """Train trees that correct `initial_scores`, which has a score for each example. Return the booster."""
    import lightgbm

    # Seed 0 gives LightGBM's own defaults. Its seeds are 32-bit signed integers.
    settings = _SETTINGS | {
        "data_random_seed": (seed + 1) % 2**31,
        "feature_fraction_seed": (seed + 2) % 2**31,
    }
    data = lightgbm.Dataset(
        examples.features, examples.labels, group=examples.sizes, init_score=initial_scores, params=settings
    )
    return lightgbm.train(settings, data, rounds)


class QuickScorer(Serialisable):
    """A LightGBM booster's trees, in the form that the QuickScorer algorithm evaluates.

    A tree's leaves are the bits of an integer, from left to right. Going right at a split rules out the
    leaves of its left subtree, and a row ends in the first leaf that no split rules out.
    """

    def __init__(self, columns: Array, thresholds: Array, masks: Array, leaves: Array) -> None:
        self.columns, self.thresholds, self.masks, self.leaves = columns, thresholds, masks, leaves

    @classmethod
    def of(cls, booster: Any) -> "QuickScorer":
        """Copy the trees of a LightGBM booster."""
        trees = booster.dump_model()["tree_info"]
        shape = len(trees), LEAVES
        scorer = cls(
            np.zeros(shape, np.uint32),
            np.full(shape, np.inf, np.float32),
            np.zeros(shape, np.uint32),
            np.zeros(shape, np.float32),
        )
        for number, tree in enumerate(trees):
            scorer._copy(number, tree["tree_structure"], 0)
        return scorer

    def reading(self, columns: Array) -> "QuickScorer":
        """Return the same trees for a matrix in which their n-th feature is in the column `columns[n]`."""
        return QuickScorer(columns[self.columns].astype(np.uint32), self.thresholds, self.masks, self.leaves)

    def _copy(self, tree: int, node: dict[str, Any], first: int) -> int:
        """Copy a subtree, numbering its leaves from `first`. Return the next free number."""
        if "leaf_value" in node:
            self.leaves[tree, (_DE_BRUIJN << first >> 27) % LEAVES] = node["leaf_value"]
            return first + 1
        middle, split = self._copy(tree, node["left_child"], first), node["split_index"]
        # Rounded down, a threshold divides 32-bit features exactly as the 64-bit one does.
        rounded = np.float32(node["threshold"])
        too_high = float(rounded) > node["threshold"]
        self.thresholds[tree, split] = np.nextafter(rounded, np.float32("-inf")) if too_high else rounded
        self.columns[tree, split] = node["split_feature"]
        self.masks[tree, split] = 0xFFFFFFFF ^ ((1 << middle) - (1 << first))
        return self._copy(tree, node["right_child"], middle)

    def predict(self, features: Array) -> Array:
        """Return the booster's raw score for each row of a float32 feature matrix."""
        splits = _Splits(self.columns, self.thresholds, self.masks)
        if len(features) <= _ROWS_AT_ONCE:
            return _predict(splits, self.leaves, features)
        parts = np.array_split(features, len(features) // _ROWS_AT_ONCE + 1)
        return np.concatenate([_predict(splits, self.leaves, part) for part in parts])
