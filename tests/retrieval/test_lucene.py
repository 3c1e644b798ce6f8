"""The export needs no Java. The rest runs against real Lucene, where Java 21 and pyserini are present."""

import json
from collections import Counter

import numpy as np
import pytest
from threads import FIVE_THREADS, answer, question

import askwho
from askwho import InputError, Router
from askwho.cli import main
from askwho.retrieval.methods.lucene import anserini
from askwho.retrieval.methods.lucene import export as lucene_text
from askwho.retrieval.methods.lucene.method import Lucene, QRecOverLucene
from askwho.retrieval.query import Query
from askwho.sources.simulated import EXAMPLE_QUESTIONS

TITLES = [title for title, _ in EXAMPLE_QUESTIONS]


@pytest.fixture(scope="module")
def java():
    try:
        return anserini.java()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def saved(router, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lucene") / "index"
    router.save(folder)
    return folder


@pytest.fixture(scope="module")
def loaded(saved):
    return Router.load(saved)


def assert_close_to_our_bm25(router, title, people, scores):
    """Lucene leaves out the factor k1 + 1, and rounds a profile's length to one byte."""
    ours = router.ask(title, k=10**6, method="bm25")
    score_of = dict(zip(ours.ids, ours.scores, strict=True))
    assert len(set(people[:10]) & set(ours.ids[:10])) >= 8
    assert 2.5 * np.array(scores[:10]) == pytest.approx([score_of[who] for who in people[:10]], rel=0.08)


@pytest.mark.parametrize("cells_at_once", [500, 10**6])
def test_profile_texts_hold_every_count_however_they_are_cut(router, monkeypatch, cells_at_once):
    monkeypatch.setattr(lucene_text, "CELLS_AT_ONCE", cells_at_once)
    terms = router.index.history.analyser.terms
    cells = zip(*(part.tolist() for part in router.index.question_profiles.postings.cells()), strict=True)
    texts = list(lucene_text.profile_texts(router.index))
    assert [slot for slot, _ in texts] == list(range(router.index.slots))
    assert Counter((slot, term) for slot, text in texts for term in text.split(" ")) == {
        (slot, terms[term]): count for term, slot, count in cells
    }


def test_export_keeps_ids_and_tags_in_one_piece(tmp_path):
    more = [question("q6", "b", 10, "Malt", tags=["home brew"]), answer("r6", "q6", "Ann Lee", 11)]
    Router.fit([*FIVE_THREADS, *more]).save(tmp_path / "index")
    assert main(["export", str(tmp_path / "index"), "--out", str(tmp_path)]) == 0
    last = json.loads((tmp_path / "profiles" / "profiles.jsonl").read_text().splitlines()[-1])
    assert last["id"] == "Ann%20Lee"
    assert Counter(last["contents"].split()) == {"malt": 2, "#home%20brew": 1, "home": 1, "brew": 1}


def test_export_refuses_a_file_or_the_index_as_its_folder(saved, tmp_path, capsys):
    (tmp_path / "file").touch()
    for out in (tmp_path / "file", saved):
        assert main(["export", str(saved), "--out", str(out)]) == 2
        assert "choose another --out" in capsys.readouterr().err


def test_the_error_names_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setattr(anserini, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'askwho\[lucene\]'.*found none.*openjdk=21"):
        anserini.require_lucene()
    monkeypatch.setattr(anserini, "_find_java", lambda: (17, ""))
    with pytest.raises(InputError, match="Java 21, and found Java 17"):
        anserini.require_lucene()


def test_plain_pyserini_reproduces_our_bm25_from_the_export(java, saved, loaded, tmp_path):
    from pyserini.query_iterator import DefaultQueryIterator

    asked = dict(zip(["007", "4.10", "new"], TITLES, strict=False))
    source, lucene = tmp_path / "asked.tsv", str(tmp_path / "lucene")
    source.write_text("".join(f"{name}\t{title}\n" for name, title in {**asked, "odd": "zxqv"}.items()))
    assert main(["export", str(saved), "--out", str(tmp_path), "--questions", str(source)]) == 0
    # What `python -m pyserini.index.lucene` calls.
    options = ["-collection", "JsonCollection", "-pretokenized", "-threads", "1", "-quiet"]
    java("io.anserini.index.IndexCollection").main(
        [*options, "-input", f"{tmp_path}/profiles", "-index", lucene]
    )
    searcher = java("io.anserini.search.SimpleSearcher")(lucene)
    searcher.set_analyzer(java("org.apache.lucene.analysis.core.WhitespaceAnalyzer")())
    searcher.set_bm25(1.5, 0.75)
    topics = dict(DefaultQueryIterator.from_topics(str(tmp_path / "topics.json")))
    assert topics.keys() == asked.keys()
    for name, text in topics.items():
        hits = searcher.search(text, 10)
        assert_close_to_our_bm25(
            loaded, asked[name], [hit.docid for hit in hits], [hit.score for hit in hits]
        )


@pytest.mark.parametrize("title", TITLES)
def test_lucene_agrees_with_our_bm25(java, loaded, title):
    found = loaded.ask(title, method="lucene")
    assert_close_to_our_bm25(loaded, title, found.ids, found.scores)


def test_qrec_reorders_lucenes_best_and_the_asker_takes_no_place(java, loaded):
    asked = {"title": TITLES[0], "asker": loaded.ask(TITLES[0], method="lucene").ids[0]}
    shortlist = loaded.ask(**asked, k=5, method="lucene").ids
    found = loaded.ask(**asked, k=6, method=QRecOverLucene(depth=5))
    assert found.ids[:5] == loaded.ask(**asked, only=shortlist, method="qrec").ids
    assert found.scores[4] > 0 == found.scores[5]


def test_an_allow_list_reaches_past_the_depth(java, loaded):
    eighth = loaded.ask(TITLES[0], method="lucene")[7]
    assert loaded.ask(TITLES[0], only=[eighth.id], method=Lucene(depth=2)).scores[0] == pytest.approx(
        eighth.score, rel=1e-3
    )


def test_questions_with_no_term_or_too_many_for_lucene(java):
    words = " ".join(f"w{number}" for number in range(1500))
    more = [question("q6", "b", 10, "Long", body=words), answer("r6", "q6", "reader", 11)]
    router = Router.fit([*FIVE_THREADS, *more])
    assert len(Query.from_text(router.index, "", words).words.keys) > lucene_text.MAX_QUERY_TERMS
    assert router.ask("", words, k=1, method="lucene").ids == ["reader"]
    assert list(router.ask("zxqv", k=2, method="lucene").scores) == [0, 0]


@pytest.mark.parametrize("protocol", ["frozen", "replay"])
def test_evaluation_under_both_protocols(java, posts, protocol):
    methods = ["bm25", "lucene", "qrec", "qrec-lucene"]
    metrics = askwho.evaluate(posts, methods, protocol=protocol, sample=60).metrics
    assert metrics["lucene"]["mrr"] == pytest.approx(metrics["bm25"]["mrr"], abs=0.05)
    assert metrics["qrec-lucene"]["mrr"] == pytest.approx(metrics["qrec"]["mrr"], abs=0.05)


def test_the_command_prints_only_its_json(java, saved, loaded, askwho_command):
    done = askwho_command("ask", saved, TITLES[0], "--method", "lucene", "--json")
    people = [person["id"] for person in json.loads(done.stdout)["answerers"]]
    assert people == loaded.ask(TITLES[0], method="lucene").ids
