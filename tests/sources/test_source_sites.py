import polars as pl
import pytest

from askwho import Router
from askwho.errors import InputError
from askwho.sources import read
from askwho.sources.normalise.index_sites import is_same_community, sites_of, with_index_ids

HEADER = "id,parent_id,author,created_at,title\n"
TEA = HEADER + "1,,7,2024-01-02,Bitter tea\n2,1,8,2024-01-03,\n"
BEER = HEADER + "1,,5,2023-05-02,Flat stout\n2,1,7,2023-05-03,\n"
NEWS = "3,1,9,2024-02-01,\n"


@pytest.fixture
def table(tmp_path):
    def save(name, text):
        (tmp_path / f"{name}.csv").write_text(text)
        return tmp_path / f"{name}.csv"

    return save


def index_of(held):
    names = dict(held.select("author", "author_name").drop_nulls().rows())
    return (
        sites_of(held),
        lambda ids: held.filter(pl.col("id").is_in(ids.implode())),
        lambda ids: {id: names[id] for id in ids if id in names},
    )


def joined(held, new):
    return with_index_ids(new, *index_of(held))[0].select("id", "parent_id", "author").rows()


def test_plainly_different_tables_are_kept_apart(table):
    posts = read(table("tea", TEA), table("beer", BEER), table("later", TEA.replace("Bitter", "Weak") + NEWS))
    assert posts["id"].to_list() == ["beer:1", "beer:2", "tea:1", "tea:2", "tea:3"]
    assert posts["author"].to_list() == ["beer:5", "beer:7", "tea:7", "tea:8", "tea:9"]
    assert read(posts.head(2))["id"].to_list() == ["beer:1", "beer:2"]


def test_an_update_finds_its_site_among_several(table):
    held = read(table("tea", TEA), table("beer", BEER))
    news = ("tea:3", "tea:1", "tea:9")
    assert joined(held, read(table("overlapping", TEA + NEWS)))[-1] == news
    assert joined(held, read(table("tea", HEADER + NEWS))) == [news]
    assert joined(held, read(table("news", HEADER + NEWS), site="tea")) == [news]
    assert joined(held, read(table("prefixed", HEADER + "tea:3,tea:1,tea:9,2024-02-01,"))) == [news]
    with pytest.raises(InputError, match=r"news\.csv: nothing tells which site.*--site.*tea, beer"):
        joined(held, read(table("news", HEADER + NEWS)))


def test_an_update_of_one_site_keeps_bare_ids_and_another_site_does_not(table):
    held = read(table("tea", TEA), site="tea.example")
    assert joined(held, read(table("news", HEADER + NEWS))) == [("3", "1", "9")]
    assert joined(held, read(table("beer", BEER), site="beer"))[1] == ("beer:2", "beer:1", "beer:7")
    assert joined(held, read(table("news", HEADER + NEWS), site="b")) == [("b:3", "b:1", "b:9")]


def test_answers_numbered_apart_stay_apart_in_an_update(table):
    answers = "id,question_id,author,date\n{},1,8,2024-01-03\n"
    held = read(
        table("questions", "id,author,date\n1,7,2024-01-02\n2,7,2024-01-02"),
        table("answers", answers.format(1)),
    )
    assert joined(held, read(table("answers", answers.format(2)))) == [("a2", "1", "8")]


def test_a_saved_index_remembers_its_sites(table, tmp_path):
    Router.fit(table("tea", TEA)).save(tmp_path / "index")
    for source, counts in (
        (read(table("beer", BEER), site="beer"), (2, 0)),
        (table("more", BEER + NEWS), (1, 2)),
    ):
        router = Router.load(tmp_path / "index")
        intake = router.update(source)
        router.save(tmp_path / "index")
        assert (intake.new, intake.repeated, intake.edited) == (*counts, 0)
    assert router.knows("8")
    assert router.knows("beer:9")


def post(id, day, author, parent=None, **more):
    row = {"id": str(id), "parent_id": parent, "author": author, "created_at": f"2024-03-{day:02}"}
    return row | {"title": f"Tea {id}", "author_name": author and f"Name {author}", "deleted_at": None} | more


HELD = [post(n, 10, f"p{n}") for n in range(1, 5)]
NEW = [post(n, 20, f"p{n % 4 + 1}") for n in range(100, 140)]
GONE = {"title": "[deleted]", "deleted_at": "2024-03-21"}
CHANGES = {
    "deleted and redacted": [post(1, 10, "ghost", **GONE)],
    "deleted, with the time of deletion": [post(n, 21, "ghost", **GONE) for n in (1, 2, 3)],
    "redacted": [post(n, 10, "ghost", title="[removed]") for n in (1, 2, 3)],
    "anonymised": [post(n, 10, None) for n in (1, 2, 3)],
    "in another time zone": [post(n, 11, f"p{n}") for n in (1, 2, 3)],
    "one row changed in everything": [post(1, 15, "other", "2")],
    "one new name": [post(50, 20, "p1", author_name="Other")],
    "placeholder names": [post(50 + n, 20, f"p{n}", author_name="[deleted]") for n in (1, 2, 3)],
    "one early reply": [post(50, 9, "p1", "2")],
}
CONTRADICTIONS = {
    "post '1'": [post(n, 5, f"q{n}") for n in (1, 2, 3)],
    "post '2'": [post(n, 15, f"p{n}", "1") for n in (2, 3)],
    "person 'p1'": [post(50 + n, 20, f"p{n}", author_name=f"Other {n}") for n in (1, 2, 3)],
    "reply '51'": [post(50 + n, 5, "q", str(n)) for n in (1, 2)],
}


@pytest.fixture(params=["file", "frame", "dicts"])
def given(request, table):
    """Rows as each kind of source, and what a message calls it."""
    return {
        "file": (
            lambda rows: table("news", pl.DataFrame(rows, infer_schema_length=None).write_csv()),
            "news.csv",
        ),
        "frame": (lambda rows: pl.DataFrame(rows, infer_schema_length=None), "the data frame"),
        "dicts": (list, "the list of posts"),
    }[request.param]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("others", [[], NEW], ids=["alone", "with new posts"])
def test_a_change_is_no_contradiction(given, change, others):
    rows = CHANGES[change] + others
    posts, sites = with_index_ids(read(given[0](rows)), *index_of(read(HELD)))
    assert sorted(posts["id"]) == sorted(row["id"] for row in rows)
    assert len(sites) == 1


@pytest.mark.parametrize("example", CONTRADICTIONS)
def test_a_contradiction_is_refused_until_its_site_is_named(given, example):
    source, index = given[0](CONTRADICTIONS[example]), index_of(read(HELD))
    with pytest.raises(InputError, match=f"{given[1]}: contradicts the index, as {example}.*--site NAME"):
        with_index_ids(read(source), *index)
    assert not is_same_community(read(source), *index)
    posts, sites = with_index_ids(read(source, site="other"), *index)
    assert [site.prefix for site in sites] == ["", "other:"]
    assert posts["id"].str.starts_with("other:").all()


def test_the_same_community_needs_a_name_or_a_connection(given):
    index, strangers = index_of(read(HELD, site="tea")), [post(70, 20, "q")]
    assert is_same_community(read(given[0](HELD[:1])), *index)
    assert is_same_community(read(given[0](NEW)), *index)
    assert is_same_community(read(given[0](strangers), site="tea"), *index)
    assert not is_same_community(read(given[0](strangers)), *index)
    assert not is_same_community(read(given[0](HELD), site="beer"), *index)


def test_an_index_refuses_a_table_that_would_rename_its_people():
    router = Router.fit([*HELD, post(5, 11, "p2", "1")])
    with pytest.raises(InputError, match="'Other 1' here and 'Name p1' in the index"):
        router.update(CONTRADICTIONS["person 'p1'"])


def dump(folder, users=True):
    folder.mkdir()
    rows = "".join(
        f'<row Id="{n}" PostTypeId="1" CreationDate="2020-01-0{n}T00:00:00" OwnerUserId="1" Title="Ale"/>'
        for n in (1, 2)
    )
    (folder / "Posts.xml").write_text(f"<posts>{rows}</posts>")
    if users:
        (folder / "Users.xml").write_text('<users><row Id="1" DisplayName="Ann"/></users>')
    return folder


def test_only_a_dump_with_its_users_is_a_whole_site(tmp_path, table):
    whole = read(dump(tmp_path / "ale"))
    assert whole.summary.whole_sites == read(whole, site="ale").summary.whole_sites == [""]
    for part in (
        read(dump(tmp_path / "part", users=False)),
        read(table("tea", TEA)),
        read(whole, table("news", HEADER + NEWS)),
        whole.head(1),
        read(whole.filter(pl.col("id") == "1")),
    ):
        assert part.summary.whole_sites == []


def test_whole_sites_have_their_final_prefixes(tmp_path, table):
    ale, tea = read(dump(tmp_path / "ale"), site="ale"), read(table("tea", TEA), site="tea")
    both = read(ale, tea)
    assert both.summary.whole_sites == ["ale:"]
    for posts, held, prefix in (ale, tea, "ale:"), (ale, both, "ale:"), (both, ale, ""), (ale, ale, ""):
        assert with_index_ids(posts, *index_of(held))[0].summary.whole_sites == [prefix]
