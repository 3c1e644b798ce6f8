import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.sources.files import json_file
from askwho.sources.normalise.bots import is_bot

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


def documents(folder, content):
    path = folder / "export.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(json_file.documents(path, path.name))


@given(st.lists(VALUES, max_size=4), st.sampled_from([None, 1]), st.sampled_from(["", "\n", "\r\n\r\n"]))
def test_documents_do_not_depend_on_where_chunks_end(tmp_path_factory, values, indent, between):
    texts = [json.dumps([value], indent=indent) + between for value in values]
    lines = [1 + "".join(texts[:n]).count("\n") for n in range(len(texts))]
    with patch.object(json_file, "CHUNK_SIZE", 3):
        found = documents(tmp_path_factory.getbasetemp(), "\ufeff" + "".join(texts))
    assert found == [(line, [value]) for line, value in zip(lines, values, strict=True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{}\n{"a":\n,}\n{}', "line 3: broken"),
        ('{"a": "cut', "line 1: broken or cut-off"),
        ("[" * 101 + "]" * 101, "over 100 levels"),
        ("[" * 200_000, "over 100 levels"),
        ("[" + "1" * 5000 + "]", "digits"),
        (b'["\xff"]', "not UTF-8"),
    ],
    ids=["broken", "cut", "deep", "bottomless", "number", "bytes"],
)
def test_bad_json_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=f"export.json.*{message}"):
        documents(tmp_path, content)


def test_the_size_limit_is_on_a_document_and_not_on_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(json_file, "MAX_DOCUMENT_SIZE", 20)
    assert len(documents(tmp_path, '{"a": 1}\n' * 50)) == 50
    with pytest.raises(InputError, match="line 2: a JSON value of over 20"):
        documents(tmp_path, "{}\n" + json.dumps(["x" * 50]))


def test_peek_sees_keys_but_not_json_quoted_in_a_value(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps([{"a": {"b": '{"c": 1}'}}]))
    assert json_file.peek(path) == {"a", "b"}


def test_bots_are_told_from_people_by_name():
    bots = ["dependabot[bot]", "github-actions", "System", "discobot", "k8s-ci-robot", "TriageBot", "ci_bot"]
    people = ["Abbot", "Talbot", "TALBOT", "Cabot", "de Bot", "botanist", "robotics", "systemd-fan", ""]
    assert [name for name in bots + people if is_bot(name)] == bots
