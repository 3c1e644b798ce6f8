"""The rerankers that ship with askwho, which each community's own training then corrects.

They are weights only, trained on public communities by `scripts/reproduce/starting_ranker.py`. They are
matched with features by name, so a new feature needs no new weights: communities learn it for themselves.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from askwho.retrieval.ltr.calibration import Calibration
from askwho.retrieval.ltr.features.schema import COLUMN_NAMES
from askwho.retrieval.ltr.lambdamart import QuickScorer
from askwho.retrieval.ltr.mlp import Mlp
from askwho.retrieval.ltr.reranker import Reranker
from askwho.retrieval.ltr.situation import SITUATIONS

PATH = Path(__file__).with_suffix(".npz")


def save_rerankers(rerankers: Mapping[str, Reranker], path: Path = PATH) -> None:
    """Write a reranker for each situation, with the names of the feature columns that they read."""
    arrays = {
        f"{situation}.{part}.{name}": array
        for situation, reranker in rerankers.items()
        for part in ("trees", "mlp", "calibration")
        for name, array in vars(getattr(reranker, part)).items()
    }
    np.savez_compressed(path, columns=np.array(COLUMN_NAMES), **arrays)


def load_rerankers(path: Path = PATH) -> dict[str, Reranker]:
    """Read the reranker of each situation, rearranged to read today's feature columns."""
    with np.load(path) as file:
        arrays = dict(file)
    saved_names = arrays["columns"].tolist()
    if missing := set(saved_names) - set(COLUMN_NAMES):
        raise ValueError(
            f"the starting ranker reads {min(missing)}, which is no longer a feature: rebuild it"
        )
    columns = np.array([COLUMN_NAMES.index(name) for name in saved_names])

    def fields(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    return {
        situation: Reranker(
            QuickScorer(**fields(f"{situation}.trees.")).reading(columns),
            Mlp(**fields(f"{situation}.mlp.")).reading(columns, len(COLUMN_NAMES)),
            Calibration(**fields(f"{situation}.calibration.")),
        )
        for situation in SITUATIONS
    }
