"""LambdaMART: trained by LightGBM, kept as plain arrays, so that asking need not load that library."""

from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import inlined, kernel, u32
from askwho.index.cache.serialisable import Serialisable
from askwho.retrieval.ltr.training import Examples

LEAVES = 32
# Multiplying a power of two by this de Bruijn number gives each a different top five bits.
_DE_BRUIJN = 0x077CB531
_SETTINGS = {
    "objective": "lambdarank",
    "lambdarank_truncation_level": 15,
    "learning_rate": 0.1,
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


@inlined
def _left_by(fork: tuple, by_column: Array, row: int) -> int:
    column, threshold, spared = fork
    return spared if by_column[column, row] > threshold else u32(0xFFFFFFFF)


@inlined
def _fork(forks: tuple, tree: int, number: int) -> tuple:
    return forks[0][tree, number], forks[1][tree, number], forks[2][tree, number]


@kernel
def _predict(forks: tuple, leaves: Array, features: Array) -> Array:
    """Every fork is tried on all rows at once. Going right rules out the leaves to its left."""
    # Whole vector registers are faster than a remainder of single rows.
    rows = -(-len(features) // 16) * 16
    by_column = np.zeros((features.shape[1], rows), np.float32)
    for row in range(len(features)):
        for column in range(features.shape[1]):
            by_column[column, row] = features[row, column]
    scores, possible = np.zeros(rows, np.float32), np.empty((LEAVES // 8, rows), np.uint32)
    for tree in range(len(leaves)):
        for group in range(LEAVES // 8):
            # Eight forks a pass, as starting a pass costs more than trying a fork.
            a, b = _fork(forks, tree, 8 * group), _fork(forks, tree, 8 * group + 1)
            c, d = _fork(forks, tree, 8 * group + 2), _fork(forks, tree, 8 * group + 3)
            e, f = _fork(forks, tree, 8 * group + 4), _fork(forks, tree, 8 * group + 5)
            g, h = _fork(forks, tree, 8 * group + 6), _fork(forks, tree, 8 * group + 7)
            for row in range(rows):
                possible[group, row] = (
                    _left_by(a, by_column, row) & _left_by(b, by_column, row)
                    & _left_by(c, by_column, row) & _left_by(d, by_column, row)
                    & _left_by(e, by_column, row) & _left_by(f, by_column, row)
                    & _left_by(g, by_column, row) & _left_by(h, by_column, row)
                )  # fmt: skip
        for row in range(rows):
            bits = possible[0, row] & possible[1, row] & possible[2, row] & possible[3, row]
            possible[0, row] = u32(u32(bits & -bits) * u32(_DE_BRUIJN)) >> 27
        for row in range(len(features)):
            scores[row] += leaves[tree, possible[0, row]]
    return scores[: len(features)]


def train_booster(examples: Examples, start: Array) -> Any:
    import lightgbm

    data = lightgbm.Dataset(
        examples.features, examples.labels, group=examples.sizes, init_score=start, params=_SETTINGS
    )
    return lightgbm.train(_SETTINGS, data, int(np.clip(np.sqrt(len(examples.sizes)), 10, 130)))


class Forest(Serialisable):
    """A tree's leaves are bits, from left to right. A row ends in the first leaf that no fork rules out."""

    def __init__(self, booster: Any) -> None:
        trees = booster.dump_model()["tree_info"]
        self.columns = np.zeros((len(trees), LEAVES), np.uint32)
        self.thresholds = np.full((len(trees), LEAVES), np.inf, np.float32)
        self.spared = np.zeros((len(trees), LEAVES), np.uint32)
        self.leaves = np.zeros((len(trees), LEAVES), np.float32)
        for number, tree in enumerate(trees):
            self._copy(number, tree["tree_structure"], 0)

    def _copy(self, tree: int, part: dict[str, Any], first: int) -> int:
        """Number this part's leaves from `first`. Returns the next number."""
        if "leaf_value" in part:
            self.leaves[tree, (_DE_BRUIJN << first >> 27) % LEAVES] = part["leaf_value"]
            return first + 1
        middle, fork = self._copy(tree, part["left_child"], first), part["split_index"]
        # Rounded down, a threshold divides 32-bit features exactly as the 64-bit one does.
        rounded = np.float32(part["threshold"])
        too_high = float(rounded) > part["threshold"]
        self.thresholds[tree, fork] = np.nextafter(rounded, np.float32("-inf")) if too_high else rounded
        self.columns[tree, fork] = part["split_feature"]
        self.spared[tree, fork] = 0xFFFFFFFF ^ ((1 << middle) - (1 << first))
        return self._copy(tree, part["right_child"], middle)

    def predict(self, features: Array) -> Array:
        return _predict((self.columns, self.thresholds, self.spared), self.leaves, features)
