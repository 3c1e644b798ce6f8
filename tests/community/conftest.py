import numpy as np
import polars as pl
import pytest

import askwho
from askwho.sources.simulated import simulate


@pytest.fixture(scope="session")
def judged():
    """A simulated community in which every task has something to find."""
    table, random = simulate(questions=2500), np.random.default_rng(0)
    is_question = table["parent_id"].is_null().to_numpy()
    careless = table["author"].cast(int).to_numpy() % 4 == 0
    sloppy = random.random(len(table)) < np.where(careless, 0.8, 0.05)
    answers = (
        table["id"].replace_strict(*table["parent_id"].drop_nulls().value_counts(), default=0).to_numpy()
    )
    sloppy_at = pl.Series(sloppy)
    return askwho.read(
        table.with_columns(
            body=pl.when(sloppy_at)
            .then(pl.lit("plz help!!! ") + pl.col("title").fill_null("idk"))
            .otherwise("body"),
            score=pl.when(sloppy_at).then(-1).otherwise(pl.col("score").clip(1)),
            accepted=pl.col("accepted") & ~sloppy_at,
            closed_at=pl.when(pl.Series(sloppy & is_question)).then(
                pl.col("created_at") + pl.duration(hours=5)
            ),
            views=pl.when(pl.Series(is_question)).then(pl.Series(random.poisson(4.0**answers))),
        )
    )
