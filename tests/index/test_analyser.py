from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.index.analysis.analyser import Analyser, count_tokens
from askwho.index.analysis.languages import likeliest_language
from askwho.index.analysis.tokenizer import MAX_WORDS_A_FIELD, MAX_WORDS_A_LISTING
from askwho.index.structures.string_pool import pack

PLAIN = Analyser("none")


def terms(body="", title="", tags=(), analyser=PLAIN):
    _, keys, counts = analyser.learn(count_tokens(analyser.classes, pack([title, body, "\n".join(tags)]), 1))
    return {analyser.terms[key]: count for key, count in zip(keys, counts, strict=True)}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("C, R, C++ and C# or Node.js.", "c r c++ and c# or node.js"),
        ("<p>one <a href='x'>two</a><br/>three</p><!-- four -->", "one two three"),
        ("vector<int> v; a<b and c>d", "vector int v a b and c d"),
        ("x &lt; y &amp;&amp; caf&eacute; na&#239;ve &#x41;T&T", "x y cafe naive at t"),
        ("<style>p {color: red}</style>shown", "shown"),
        ("It ends.Next one", "it ends next one"),
        ("Ｆｕｌｌ STRASSE Straße Ünï", "full strasse uni"),
        ("如何安装Python包", "如何 何安 安装 python 包"),
        ("كَتَبَ", "كتب"),
        ("it’s—fine 🙂 ok", "it s fine ok"),
    ],
)
def test_words(body, expected):
    assert list(terms(body)) == expected.split()


def test_title_and_tags_count_twice():
    assert terms("b", "t", ["Pale-Ale"]) == {"t": 2, "b": 1, "#pale-ale": 1, "pale": 1, "ale": 1}


def test_stop_words_and_stems_follow_the_language():
    assert list(terms("the brewing of R beers in node.js", analyser=Analyser())) == [
        "brew",
        "r",
        "beer",
        "node.js",
    ]
    assert list(terms("für die Häuser", analyser=Analyser("german"))) == ["haus"]
    with pytest.raises(InputError, match="german"):
        Analyser("klingon")


def test_language_is_told_from_stop_words():
    assert likeliest_language(["Wie kann ich das Bier nicht mit dem Zucker machen?"] * 9) == "german"
    assert likeliest_language(["How do I brew this with the sugar?"] * 9) == "english"
    assert likeliest_language(["如何安装"]) == "english"


@pytest.mark.parametrize("wrap", ["<pre><code>{}</code></pre>", "\n```\n{}\n```\n"])
def test_a_listing_does_not_drown_the_question(wrap):
    assert terms("before " + wrap.format("log " * 5000) + " after") == {
        "before": 1,
        "log": MAX_WORDS_A_LISTING,
        "after": 1,
    }
    assert terms("word " * 5000) == {"word": MAX_WORDS_A_FIELD}


def test_an_unseen_spelling_finds_its_stem():
    analyser = Analyser()
    terms("brewing", analyser=analyser)
    assert [analyser.terms[key] for key in analyser.analyse("Brewed zzz").keys] == ["brew"]


@given(st.lists(st.text("abcXYZ", min_size=1, max_size=6), max_size=40))
def test_plain_words_are_counted_as_split_counts_them(words):
    assert terms(" ".join(words)) == Counter(word.lower() for word in words)


@given(*[st.text(st.characters(codec="utf-8") | st.sampled_from("<>&#;`+./!-p\0"))] * 3)
def test_asking_and_indexing_agree_on_any_text(title, body, tag):
    learned = terms(body, title, [tag])
    keys, counts = PLAIN.analyse(title, body, [tag])
    assert {PLAIN.terms[key]: count for key, count in zip(keys, counts, strict=True)} == learned
