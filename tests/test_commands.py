"""The installed command, run as a user runs it."""

import csv
import json
import re

import pytest
import pytrec_eval
from threads import FIVE_THREADS, answer, question

import askwho
from askwho.cli import main
from askwho.sources.simulated import EXAMPLE_QUESTIONS

TITLE = EXAMPLE_QUESTIONS[0][0]


@pytest.fixture(scope="module")
def home(tmp_path_factory, posts, askwho_command):
    folder = tmp_path_factory.mktemp("commands")
    askwho.write(posts, folder / "posts.csv")
    askwho_command("convert", "posts.csv", "--out", "posts.parquet", cwd=folder)
    askwho_command("index", "posts.parquet", "--out", "index", cwd=folder)
    return folder


@pytest.fixture
def command(home, askwho_command):
    return lambda *arguments, **options: askwho_command(*arguments, cwd=home, **options)


def test_ask_prints_what_the_library_returns(command, router):
    printed = json.loads(
        command("ask", "index", TITLE, "--tags", "a,b", "--asker", "3", "-k", 4, "--json").stdout
    )
    assert printed == router.ask(TITLE, tags=["a", "b"], asker="3", k=4).as_json()
    assert {"id", "name", "score", "reasons"} <= set(printed["answerers"][0])


def test_experts_and_person_print(command, router):
    best = router.experts(TITLE)[0]
    assert best.name in command("experts", "index", TITLE).stdout
    assert json.loads(command("person", "index", best.name, "--json").stdout)["id"] == best.id


def test_eval_files_score_the_same_in_trec_eval_and_run_repeats_them(command, home):
    command(
        "eval",
        "posts.parquet",
        "--out",
        "frozen",
        "--protocol",
        "frozen",
        "--methods",
        "qrec,bm25",
        "--ablation",
    )
    out = home / "frozen"
    metrics = json.loads((out / "metrics.json").read_text())
    judge = pytrec_eval.RelevanceEvaluator(
        pytrec_eval.parse_qrel((out / "qrels.txt").read_text().splitlines()), {"recip_rank"}
    )
    judged = judge.evaluate(pytrec_eval.parse_run((out / "qrec.run").read_text().splitlines()))
    assert metrics["qrec"]["mrr"] == pytest.approx(
        sum(q["recip_rank"] for q in judged.values()) / len(judged)
    )
    assert metrics["qrec-no-content"] != metrics["qrec"]

    cut = json.loads((out / "details.json").read_text())["cut"]
    command("index", "posts.parquet", "--out", "past", "--until", cut)
    command("run", "past", "frozen/topics.txt", "--method", "qrec", "--out", "again.run")
    scored = json.loads(command("score", "frozen/qrels.txt", "again.run", "--json").stdout)
    assert scored["again"]["mrr"] == pytest.approx(metrics["qrec"]["mrr"], abs=1e-3)


def test_sampled_candidates_are_ranked_whole(posts):
    evaluation = askwho.evaluate(posts, ["active"], protocol="frozen", candidates=10, truth="accepted")
    assert evaluation["active"]["hit@10"] == 1
    assert (evaluation.runs["active"].lists[:, 10:] == -1).all()


def test_other_peoples_text_stays_text(command, home):
    hostile = [question("q6", "b", 10, "=1+1"), answer("r6", "q1", "x", 10, author_name="@x\x1b[2J")]
    askwho.Router.fit(FIVE_THREADS + hostile).save(home / "hostile")
    assert "\x1b" not in command("ask", "hostile", "stout").stdout
    command("run", "hostile", "--open", "--out", "open.csv")
    rows = list(csv.DictReader((home / "open.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert {row["question_id"] for row in rows} == {"q5", "q6"}
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row.values())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["index", "absent.7z", "--out", "x"], "absent.7z"),
        (["index", "posts.parquet", "--out", "."], "not an askwho index"),
        (["ask", "absent", "x"], "no index here"),
        (["ask", "index", "x", "--at", "soon"], "not a date"),
        (["ask", "index", "x", "-k", "0"], "above 0"),
        (["run", "index", "--out", "x.run"], "--open"),
        (["eval", "posts.parquet", "--out", "e", "--methods", "magic"], "unknown method"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, arguments, cause):
    failed = command(*arguments, status=2)
    assert failed.stdout == "" and len(failed.stderr.splitlines()) == 1 and cause in failed.stderr


def test_demo_says_it_is_simulated_and_evaluates(command):
    printed = command("demo").stdout
    assert "simulated" in printed and TITLE in printed and "MRR" in printed


def test_a_real_dump_routes_wine_to_people_who_answer_on_wine(command, shared_data):
    command("index", shared_data / "formats/stackexchange/beer.stackexchange.com.7z", "--out", "beer")
    found = json.loads(command("ask", "beer", "Which red wine ages well?", "-k", 2, "--json").stdout)
    assert all("wine" in " ".join(person["reasons"]).lower() for person in found["answerers"])


def test_serve_uses_the_defaults_that_its_help_states(monkeypatch, capsys, tmp_path):
    configs, folder = [], str(tmp_path / "index")
    askwho.Router.fit(FIVE_THREADS).save(folder)
    monkeypatch.setattr("askwho.service.server.run", configs.append)
    assert main(["serve", folder]) == main(["serve", folder, "--daily-cap", "7", "--wait", "2"]) == 0
    plain, changed = configs
    assert (changed.limits, changed.wait) == (askwho.Limits(daily_cap=7), 2)
    with pytest.raises(SystemExit):
        main(["serve", "--help"])
    described = " ".join(capsys.readouterr().out.split())
    stated = dict(re.findall(r"--([a-z-]+) [A-Z]+ (?:(?! --).)*?\(default: ([\d.]+)\)", described))
    used = vars(plain) | vars(plain.limits) | {"assign": plain.limits.per_question}
    assert stated.pop("host") == plain.host and {"assign", "daily-cap", "wait", "min-chance"} <= set(stated)
    assert {name: float(value) for name, value in stated.items()} == {
        name: used[name.replace("-", "_")] for name in stated
    }


def test_ask_imports_no_library_that_only_other_commands_need(command, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = {line.split("|")[-1].strip() for line in command("ask", "index", TITLE).stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {
        "polars",
        "lightgbm",
        "sklearn",
        "gensim",
        "faiss",
        "fastapi",
        "matplotlib",
        "jinja2",
    }
