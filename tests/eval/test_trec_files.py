import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.eval.trec import io as trec
from askwho.eval.trec.run import Run
from askwho.eval.trec_eval import score

TREC_EVAL_NAMES = {
    "mrr": "recip_rank",
    "map": "map",
    "ndcg": "ndcg",
    "ndcg@10": "ndcg_cut_10",
    **{f"hit@{k}": f"success_{k}" for k in (1, 5, 10)},
    **{f"p@{k}": f"P_{k}" for k in (5, 10, 20, 100)},
    **{f"recall@{k}": f"recall_{k}" for k in (10, 100, 1000)},
}


@given(st.text(min_size=1) | st.text(" %20\t\n\xa0", min_size=1))
def test_an_id_becomes_one_field_and_comes_back(text):
    field = trec.encode_id(text)
    assert field.split() == [field]
    assert trec.decode_id(field) == text


def test_run_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(trec, "_LINES_PER_BLOCK", 3)
    run = Run.from_ids([['a "b"', "5%"], [], ["é"]], depth=3)
    trec.write_run(tmp_path / "out.run", ["q 1", "q2", "q3"], run, "my tag")
    assert (tmp_path / "out.run").read_text(encoding="utf-8").splitlines() == [
        'q%201 Q0 a%20"b" 1 3 my%20tag',
        "q%201 Q0 5%25 2 2 my%20tag",
        "q3 Q0 é 1 3 my%20tag",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_scores_equal_pytrec_eval_with_ties_grades_and_missing_questions(tmp_path, seed):
    random = np.random.default_rng(seed)

    def draw(questions, values, most):
        return {
            f"q{question}": {
                f"p{person}": random.choice(values).item()
                for person in random.choice(40, random.integers(1, most), replace=False)
            }
            for question in questions
        }

    qrels = draw(range(8), [0, 0, 1, 2, 3], 25) | {"q8": {"p1": 0}, "q9": {"p1": -1, "p2": 1}}
    run = draw(range(2, 12), [-1.5, 0.0, -0.0, 1.0, 1 + 1e-9, 2.0, 3e5], 40)
    judged = [f"{q} 0 {p} {grade}\n" for q in qrels for p, grade in qrels[q].items()]
    listed = [f"{q}\tQ0  {p} 1 {value!r} tag\n" for q in run for p, value in run[q].items()]
    (tmp_path / "qrels").write_text("".join(judged))
    (tmp_path / "mine.run").write_text("".join(random.permutation(listed)))

    oracle = pytrec_eval.RelevanceEvaluator(qrels, set(TREC_EVAL_NAMES.values())).evaluate(run)
    for complete, count in ((False, 8), (True, 10)):
        ours = score(tmp_path / "qrels", [tmp_path / "mine.run"], complete=complete)["mine"]
        assert ours["questions"] == count
        for name, theirs in TREC_EVAL_NAMES.items():
            assert ours[name] == pytest.approx(sum(row[theirs] for row in oracle.values()) / count), name


@pytest.mark.parametrize(
    ("run", "output", "complete"),
    [("results.test", "out.test.a", False), ("results.trunc", "out.test.aqc", True)],
)
def test_scores_equal_nists_published_output(shared_data, run, output, complete):
    folder = shared_data / "trec_eval"
    rows = map(str.split, (folder / output).read_text().splitlines())
    published = {name: value for name, question, value in rows if question == "all"}
    ours = score(folder / "qrels.test", [folder / run], complete=complete)["results"]
    for name, theirs in TREC_EVAL_NAMES.items():
        assert f"{ours[name]:.4f}" == published[theirs], name


def test_runs_with_one_stem_are_named_by_path(tmp_path):
    (tmp_path / "qrels").write_bytes(b"\xef\xbb\xbf1 0 a 1\r\n\r\n")
    (tmp_path / "input.x").write_text("# a comment\n1 Q0 a 1 1 x\n")
    (tmp_path / "input.y").write_text("1 Q0 b 1 1 y")
    results = score(tmp_path / "qrels", [tmp_path / "input.x", tmp_path / "input.y"])
    assert {name: row["mrr"] for name, row in results.items()} == {
        str(tmp_path / "input.x"): 1,
        str(tmp_path / "input.y"): 0,
    }


@pytest.mark.parametrize(
    ("qrels", "run", "message"),
    [
        (b"1 0 a 1", b"1 Q0 a 1 2 t\n\n1 Q0 b 2", "run, line 3: 4 fields"),
        (b"1 0 a 1", b"1 Q0 a 1 0,5 t", "run, line 1: the score is '0,5'"),
        (b"1 0 a 1", b"1 Q0 a 1 NaN t", "run, line 1: the score is 'NaN'"),
        (b"1 0 a 1", b"1 Q0 a 1 2 t\n1 Q0 a 2 1 t", "run, line 2: a appears twice"),
        (b"1 0 a 1", b"2 Q0 a 1 2 t", "none of its questions"),
        (b"1 0 a 1", b"", "run: the file is empty"),
        (b"1 0 a 1", b"\x1f\x8b", "cannot be unpacked"),
        (b"1 0 a yes", b"1 Q0 a 1 2 t", "qrels, line 1: the relevance is 'yes'"),
        (b"1 Q0 a 1 2 t", b"1 0 a 1", "qrels, line 1: 6 fields"),
    ],
)
def test_bad_files_name_the_place(tmp_path, qrels, run, message):
    (tmp_path / "qrels").write_bytes(qrels)
    (tmp_path / "run").write_bytes(run)
    with pytest.raises(InputError, match=message):
        score(tmp_path / "qrels", [tmp_path / "run"])


def test_unusable_paths_are_input_errors(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        score(tmp_path / "absent", [])
    with pytest.raises(InputError, match="cannot be written"):
        trec.write_qrels(tmp_path, [], [])
