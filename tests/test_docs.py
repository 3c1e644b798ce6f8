"""The docs' examples run, their links resolve, and the options that they mention exist."""

import re
import shutil
from contextlib import redirect_stdout, suppress
from datetime import timedelta
from io import StringIO
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import py7zr
import pytest
from doc_examples import Reader, parse, shows

import askwho
from askwho.cli import main
from askwho.sources.simulated import simulate

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# Options of other programs that the docs mention without the program's name.
FOREIGN_OPTIONS = {"--issues", "--issue-comments", "--pretokenized"}


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    """A simulated community as a Stack Exchange dump. It has the real dump's name, and also ends in 2020."""
    posts = simulate(questions=200).to_dicts()
    accepted = {post["parent_id"]: post["id"] for post in posts if post["accepted"]}
    renamed = {posts[0]["tags"][0]: "carbonation"}  # The community guide looks for experts on this tag.
    table = ElementTree.Element("posts")
    for post in posts:
        row = {
            "Id": post["id"],
            "PostTypeId": 2 if post["parent_id"] else 1,
            "ParentId": post["parent_id"],
            "AcceptedAnswerId": accepted.get(post["id"]),
            "OwnerUserId": post["author"],
            "CreationDate": f"{post['created_at'] - timedelta(days=1490):%Y-%m-%dT%H:%M:%S}",
            "Title": post["title"],
            "Body": post["body"],
            "Tags": post["tags"] and "".join(f"<{renamed.get(tag, tag)}>" for tag in post["tags"]),
            "Score": post["score"],
        }
        ElementTree.SubElement(
            table, "row", {key: str(value) for key, value in row.items() if value is not None}
        )
    ElementTree.indent(table)
    path = tmp_path_factory.mktemp("dump") / "beer.stackexchange.com.7z"
    with py7zr.SevenZipFile(path, "w") as archive:
        archive.writestr(ElementTree.tostring(table, encoding="utf-8", xml_declaration=True), "Posts.xml")
    return path


def run_examples(page, folder, dump):
    """Run the page's blocks in order. Return each `text` block with the output of the block before it."""
    shown_and_printed = []
    printed = None
    with Reader(folder, dump) as reader:
        for token in parse(ROOT / page):
            if token.info == "sh":
                printed = reader.run_shell(token.content)
            elif token.info == "python":
                printed = reader.run_python(token.content)
            elif token.info == "text":
                shown_and_printed.append((token.content, printed))
    return shown_and_printed


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("README.md", "demo.index"),
        ("docs/guide-community.md", "today.csv"),
        ("docs/guide-experiment.md", "my-results/words-and-topics.run"),
    ],
)
def test_a_page_can_be_followed_from_an_empty_folder(page, result, tmp_path, dump):
    run_examples(page, tmp_path, dump)
    assert (tmp_path / result).exists()


def test_the_library_examples_run(tmp_path, dump):
    # This reference page takes the two files of the community guide for granted.
    shutil.copy(dump, tmp_path)
    (tmp_path / "limits.csv").write_text("person,daily_cap\n5,1\n")
    run_examples("docs/library.md", tmp_path, dump)
    assert (tmp_path / "beer.index").is_dir()


@pytest.mark.parametrize("page", ["docs/guide-community.md", "docs/guide-experiment.md"])
def test_a_guide_shows_what_the_real_dump_gives(page, tmp_path, shared_data):
    real_dump = shared_data / "formats" / "stackexchange" / "beer.stackexchange.com.7z"
    shown_and_printed = run_examples(page, tmp_path, real_dump)
    assert shown_and_printed
    for shown, printed in shown_and_printed:
        assert shows(shown, printed), f"the page shows:\n{shown}\nbut this was printed:\n{printed}"


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        ("id 61: MRR 0.500, 2%\n", True),
        ("id 61: MRR 0.499, 3%\n...\nlast\n", True),
        ("id 61: MRR 0.502, 2%\n", False),
        ("id 62: MRR 0.500, 2%\n", False),
        ("id 61: MAP 0.500, 2%\n", False),
        ("last\n...\nfirst\n", False),
    ],
)
def test_shown_output_may_differ_only_in_the_last_digit_of_a_figure(shown, agrees):
    assert shows(shown, "first\nid 61: MRR 0.500, 2%\nbetween\nlast\n") == agrees


def test_the_library_page_names_everything_public():
    code = [token.content for token in parse(ROOT / "docs/library.md") if token.type == "code_inline"]
    assert set(askwho.__all__) - set(re.findall(r"\w+", " ".join(code))) == set()


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## Docs\n")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []


def anchors(page):
    """Return the anchors that GitHub makes of the page's headings."""
    headings = [text.content for start, text in pairwise(parse(page)) if start.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    links = [token.attrs[key] for token in parse(page) for key in ("href", "src") if key in token.attrs]
    broken = []
    for link in map(urlsplit, links):
        if link.scheme:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and unquote(link.fragment) not in anchors(target)):
            broken.append(link.geturl())
    assert broken == []


def options_by_command(*command):
    """Return the options that `--help` lists for a command and for each command below it."""
    with redirect_stdout(StringIO()) as output, suppress(SystemExit):
        main([*command, "--help"])
    text = output.getvalue()
    definitions = re.findall(r"^  (-\S+(?: \S+)*)", text, re.MULTILINE)
    options = {command: set(OPTION.findall(" ".join(definitions)))}
    for name in re.findall(r"^    ([a-z][a-z-]*)(?:  |$)", text, re.MULTILINE):
        options |= options_by_command(*command, name)
    return options


@pytest.fixture(scope="module")
def options():
    return options_by_command()


def options_in(scripts):
    return {option for script in scripts for option in OPTION.findall(script.read_text(encoding="utf-8"))}


def allowed_options(code, options):
    """Return the options that a piece of code may use, or None if it runs another program."""
    words = code.split()
    if words[0].startswith("-"):
        in_scripts = options_in(ROOT.glob("scripts/**/*.py"))
        return FOREIGN_OPTIONS.union(in_scripts, *options.values())
    if words[0] == "python" and words[1].endswith(".py"):
        script = ROOT / words[1]
        assert script.exists(), code
        return options_in(script.parent.glob("*.py"))  # The scripts of one folder share parsers.
    is_askwho = words[0] == "askwho"
    arguments = words[1:] if is_askwho else words
    for command in (tuple(arguments[:2]), tuple(arguments[:1])):
        if command in options:
            return options[command]
    return options[()] if is_askwho else None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_mentioned_options_exist(page, options):
    code = [token.content for token in parse(page) if token.type == "code_inline" or token.info == "sh"]
    commands = re.split(r"\n|&&| \| | # ", "\n".join(code).replace("\\\n", " "))
    unknown = []
    for command in filter(OPTION.search, commands):
        allowed = allowed_options(command, options)
        if allowed is not None:
            unknown += [(option, command) for option in OPTION.findall(command) if option not in allowed]
    assert unknown == []
