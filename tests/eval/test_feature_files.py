"""The exported features are the router's own, know nothing of the future, and load in scikit-learn."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_svmlight_file

import askwho
from askwho.cli import main
from askwho.errors import InputError
from askwho.eval.features import KEYS, features, write_features
from askwho.retrieval.ltr.feature_frame import feature_frame
from askwho.retrieval.query import Query


@pytest.fixture(scope="module")
def frame(posts):
    return features(posts[:400])


def test_the_frame_holds_what_the_router_reranks(router):
    query = Query.from_row(
        router.index, router.index.history.question_rows.array[-1], router.index.clock + 60
    )
    reranked, found = router.cached.fitted.method().rerank(query), feature_frame(query)
    assert found["slot"].to_list() == reranked.candidates.slots.tolist()
    assert np.array_equal(found.drop("slot").to_numpy(), reranked.features)


def test_labels_mark_the_answerers(posts, frame):
    answered = set(posts[:400].select("parent_id", "author").iter_rows())
    assert frame["label"].sum() > 0
    assert frame["label"].to_list() == [pair in answered for pair in frame.select(KEYS[:2]).iter_rows()]


def test_later_posts_change_no_feature(posts):
    cut = posts["created_at"][300]
    short, long = (features(posts[:end], cut=cut).drop("label") for end in (350, 450))
    assert short.equals(long.filter(pl.col("question").is_in(short["question"].implode())))


def test_letor_loads_whatever_the_ids(frame, tmp_path):
    write_features(frame.with_columns(person=pl.col("person") + " #\n1 qid:9"), tmp_path / "f.letor")
    matrix, labels, qids = load_svmlight_file(tmp_path / "f.letor", query_id=True, dtype=np.float32)
    assert np.array_equal(matrix.toarray(), frame.drop(KEYS).to_numpy())
    assert labels.tolist() == frame["label"].to_list()
    assert qids.tolist() == (frame["question"].rle_id() + 1).to_list()


def test_the_command_writes_the_frame(posts, frame, tmp_path):
    askwho.write(posts[:400], tmp_path / "posts.parquet")
    main(["features", str(tmp_path / "posts.parquet"), "--out", str(tmp_path / "f.parquet")])
    assert pl.read_parquet(tmp_path / "f.parquet").equals(frame)


def test_an_unknown_extension_is_refused(frame, tmp_path):
    with pytest.raises(InputError, match=r"ends in .*\.letor"):
        write_features(frame, tmp_path / "f.xlsx")
