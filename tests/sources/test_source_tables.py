import csv
from datetime import datetime

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from askwho.errors import InputError
from askwho.sources import read, write, write_table
from askwho.sources.files import lines, parquet_file
from askwho.sources.tabular.coerce import NULL_WORDS

HEADER = "id,parent_id,author,created_at"
CLEAN = f'{HEADER},body,views\n1,,7,2024-01-02,"Flat\nstout",1200\n2,1,,2024-01-20,Wait,\n'
EXTENSIONS = [".parquet", ".csv", ".tsv", ".jsonl"]


@pytest.fixture
def read_text(tmp_path):
    def reader(text, name="posts.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path / name)

    return reader


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Forum export, January\n\n" + CLEAN + ",,,,,\n\nTotal\n",
        CLEAN + CLEAN,
        CLEAN.replace("1200", "1.2E+03"),
        CLEAN.replace(HEADER, "ID, Parent ID ,Author,Created-At"),
        CLEAN.replace("2,1,", "2,1.0,").replace(",7,", ",7.0,").replace("1200", '"1,200"'),
        CLEAN.replace(",,", ",NULL,").replace("Wait,", "Wait,NULL"),
        CLEAN.replace("2024-01-02", "02/01/2024").replace("2024-01-20", "20/01/2024"),
    ],
)
def test_csv_as_people_save_it(read_text, saved):
    assert_frame_equal(read_text(saved), read_text(CLEAN))


def test_ids_are_text(read_text):
    ids = ["4", "4.0", "4.1", "4.10", "007"]
    posts = read_text(HEADER + "".join(f"\n{id},,NA,2024-01-01" for id in ids))
    assert posts["id"].to_list() == ids
    assert set(posts["author"]) == {"NA"}
    row = '{"id": %s, "parent_id": null, "author": 3.0, "created_at": 1704067200}\n'
    posts = read_text(row % "4.1" + "\n" + row % "4.10", "posts.jsonl")
    assert posts.select("id", "author").rows() == [("4.1", "3"), ("4.10", "3")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.csv", CLEAN + "3,1,8,someday,,\n", "line 5: created_at 'someday'"),
        ("p.csv", CLEAN + "3,1,8,2024-02-01,one, two,5\n", "line 5: 7 cells"),
        ("p.csv", CLEAN + '3,1,8,2024-02-01,"never closed\n4,1', "line 5: broken CSV"),
        ("p.csv", CLEAN + "1.23457E+17,1,8,2024-02-01", "line 5: .*scientific notation"),
        ("p.csv", CLEAN.replace("Wait", "Café").encode("cp1252"), "line 4: not UTF-8"),
        ("p.csv", "", "empty"),
        ("p.csv", "a,b\n1,2\n", "no column id.*found: 'a', 'b'"),
        ("p.jsonl", '{"a": 1}\n', "no column id"),
        ("p.jsonl", '{"id": 1}\n\n{"id": ', "line 3: not JSON"),
        ("p.jsonl", "[1]", "line 1, item 1: not a JSON object"),
        pytest.param("p.jsonl", "[" * 100_000, "line 1: nested over", id="nested"),
        ("p.parquet", "PAR1 and no more", "not a whole Parquet file"),
        ("p.parquet", "", "not a whole Parquet file"),
    ],
)
def test_bad_files_are_named_in_one_line(read_text, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}") as error:
        read_text(content, name)
    assert "\n" not in str(error.value)


def test_a_giant_line_is_refused(read_text, monkeypatch):
    monkeypatch.setattr(lines, "MAX_ROW_SIZE", 100)
    with pytest.raises(InputError, match="line 5: longer than 100"):
        read_text(CLEAN + "x" * 200)


awkward = st.sampled_from(["=1+1", "'=1", "-1", "12.0", "NA", " a", "a\r\nb", 'a,"b"', "1.5E+10", "\0", "id"])
texts = st.none() | awkward | st.text(max_size=8)
ids = (awkward | st.text(max_size=3)).filter(lambda id: id.strip(" \x1c\x1d\x1e\x1f").strip())
times = st.datetimes(datetime(1960, 1, 1), datetime(2100, 1, 1))
records = st.fixed_dictionaries(
    {
        "id": ids,
        "parent_id": st.none() | ids.filter(lambda id: id.strip().lower() not in NULL_WORDS),
        "author": texts,
        "created_at": times,
        "body": texts,
        "tags": st.none() | st.lists(texts, max_size=3),
        "score": st.none() | st.integers(-(2**63), 2**63 - 1),
        "accepted": st.none() | st.booleans(),
        "closed_at": st.none() | times,
    }
)


@settings(max_examples=15, phases=[Phase.generate])  # Shrinking through files takes minutes.
@given(st.lists(records, min_size=1, max_size=5))
def test_written_posts_read_back_exactly(tmp_path_factory, rows):
    posts = read(rows)
    for extension in EXTENSIONS:
        path = tmp_path_factory.getbasetemp() / f"round-trip{extension}"
        write(posts, path)
        assert_frame_equal(read(path), posts)


def test_csv_holds_no_formula(tmp_path):
    frame = pl.DataFrame({"who": ["=A1", "@bo", "-x", "+y", "plain"], "score": [-1, 2, 3, 4, 5]})
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        who, score = zip(*csv.reader(file), strict=True)
    assert who == ("who", "'=A1", "'@bo", "'-x", "'+y", "plain")
    assert score[1] == "-1"


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(frame, path):
        path.write_text("half")
        raise OSError("No space left on device")

    path = tmp_path / "posts.parquet"
    path.write_text("old")
    monkeypatch.setattr(parquet_file, "write_rows", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        write(read([]), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"ends in \.parquet"):
        write(read([]), tmp_path / "posts.xlsx")
