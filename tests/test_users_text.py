import json
import logging
import zipfile
from dataclasses import asdict

import polars as pl
import pytest

from askwho import InputError, Router, read
from askwho._util.progress import logger
from askwho._util.text import MAX_LINE, MAX_TITLE
from askwho.community.findings import Finding
from askwho.retrieval.people.profile import describe

LONG = " " + "x" * 100_000
ESCAPES = "\x1b]0;owned\x07\x1b[2J"


def longest(value):
    if isinstance(value, dict | list):
        return max(map(longest, value.values() if isinstance(value, dict) else value), default=0)
    return len(str(value))


def test_long_titles_and_names_are_shortened_wherever_they_are_shown():
    rows = []
    for n, drink in enumerate(["tea", "ale"] * 4):
        question = {"id": f"q{n}", "parent_id": None, "author": "asker", "created_at": f"2024-01-1{n}"}
        rows.append(question | {"title": drink + LONG, "tags": [drink]})
        rows.append(
            question | {"id": f"a{n}", "parent_id": f"q{n}", "author": drink, "author_name": drink + LONG}
        )
    router = Router.fit(rows)
    shown = [
        router.ask("tea", tags="tea").as_json(),
        router.experts("tea").as_json(),
        asdict(describe(router.index, "tea")),
        list(map(asdict, router.thin_topics())),
    ]
    assert 'answered \\"tea xxx' in json.dumps(shown[1])
    for each in shown:
        assert MAX_TITLE <= longest(each) < 3 * MAX_TITLE


def test_findings_are_shortened():
    finding = Finding("1", LONG, 1.0, None, [LONG])
    assert (len(finding.name), len(finding.reasons[0])) == (MAX_TITLE, MAX_LINE)


def test_an_error_is_one_short_line_that_keeps_its_advice():
    with pytest.raises(InputError, match=r"both mean id; remove one$") as error:
        read([{"id": "1", "id" + "_" * 100_000: "2"}])
    assert len(str(error.value)) <= MAX_LINE
    assert str(InputError(f"a{ESCAPES}\nb")).isprintable()


def test_an_archive_members_name_cannot_control_the_terminal(tmp_path, caplog):
    table = pl.DataFrame({"id": ["1"], "parent_id": [None], "author": [None], "created_at": ["2024-01-02"]})
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("posts.csv", table.write_csv())
        archive.writestr(f"{ESCAPES}\nforged.bin", "?")
    with caplog.at_level(logging.INFO, "askwho"):
        summary = read(tmp_path / "export.zip").summary
    for text in str(summary), caplog.messages[-1]:
        assert "owned" in text
        assert all(line.isprintable() and not line.startswith("forged") for line in text.split("\n"))
        assert "\n  skipped" in text


def test_log_arguments_and_tracebacks_are_harmless(caplog):
    try:
        raise ValueError(f"{ESCAPES}\nforged{LONG}")
    except ValueError as error:
        logger.exception("%d failed: %s", 1, error)
    assert "Traceback" in caplog.text
    for line in caplog.text.split("\n"):
        assert line.isprintable()
        assert len(line) < 2 * MAX_LINE
        assert not line.startswith("forged")
