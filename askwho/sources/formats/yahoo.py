"""Yahoo! Answers as Webscope L6 XML. It names only the asker and the author of the best answer."""

from collections import defaultdict
from collections.abc import Iterator
from xml.parsers import expat

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.formats.builder import ExportBuilder
from askwho.sources.options import ReadOptions
from askwho.sources.rows import MAX_ROW_SIZE, Export
from askwho.sources.summary import Summary

DESCRIPTION = "Yahoo! Answers Webscope XML"
MAX_DEPTH = 100

_CHUNK_SIZE = 2**20
# The full set has millions of questions, which take far less room as frames than as dicts.
_BATCH_POSTS = 100_000

Fields = dict[str, list[str]]


def claims(file: File) -> bool:
    head = file.head(4096).lower()
    return ".xml" in file.basename and (b"<ystfeed" in head or b"<vespaadd" in head)


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    exports = []
    for file in files:
        posts = ExportBuilder()
        for line, fields in track(_documents(file), f"Reading {file.name}"):
            if len(posts.rows) >= _BATCH_POSTS:
                exports.append(posts.export(file.name, "answers.yahoo.com"))
                posts = ExportBuilder()
            _add_thread(fields, f"{file.name}, line {line}", posts, summary)
        exports.append(posts.export(file.name, "answers.yahoo.com"))
    return exports


def _add_thread(fields: Fields, place: str, posts: ExportBuilder, summary: Summary) -> None:
    one = {name: values[0] for name, values in fields.items()}
    if "uri" not in one or "date" not in one:
        summary.skip("questions without <uri> or <date>, which the L6 set has", 1, place)
        return
    question = one["uri"]
    posts.add(
        {
            "id": question,
            "parent_id": None,
            "author": one.get("id"),
            "created_at": one["date"],
            "title": one.get("subject"),
            "body": one.get("content"),
            "tags": list(dict.fromkeys(one[name] for name in ("maincat", "subcat", "cat") if name in one)),
        },
        place,
    )
    # Answers have no times of their own. By the last one's, all had been written, so nothing is known early.
    answer = {"parent_id": question, "created_at": one.get("lastanswerts", one.get("res_date", one["date"]))}
    others = fields.get("answer_item", [])
    if best := one.get("bestanswer"):
        row = answer | {
            "id": f"{question}.best",
            "author": one.get("best_id"),
            "body": best,
            "accepted": True,
        }
        posts.add(row, place, [("accept", one["res_date"])] if "res_date" in one else [])
        if best in others:
            others.remove(best)
    for number, body in enumerate(others, 1):
        posts.add(answer | {"id": f"{question}.{number}", "body": body, "accepted": False}, place)


def _documents(file: File) -> Iterator[tuple[int, Fields]]:
    """Each <document>'s line, and the texts of its elements by name."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    done: list[tuple[int, Fields]] = []
    fields: Fields = defaultdict(list)
    texts: list[str] = []
    line = depth = unfinished = 0

    def refuse(problem: str) -> InputError:
        return InputError(f"{file.name}, line {parser.CurrentLineNumber}: {problem}")

    def on_doctype(*_: object) -> None:
        raise refuse("has a DOCTYPE, which could define entities; remove it")

    def on_start(tag: str, _: object) -> None:
        nonlocal fields, line, depth
        depth += 1
        if depth > MAX_DEPTH:
            raise refuse(f"nested over {MAX_DEPTH} levels deep; give the data set's own file")
        if _local_name(tag) == "document":
            fields, line = defaultdict(list), parser.CurrentLineNumber
        texts.clear()

    def on_end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        if _local_name(tag) == "document":
            done.append((line, fields))
        elif text := "".join(texts).strip():
            fields[_local_name(tag)].append(text)
        texts.clear()

    parser.StartDoctypeDeclHandler, parser.CharacterDataHandler = on_doctype, texts.append
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    with file.path.open("rb") as stream:
        try:
            while chunk := stream.read(_CHUNK_SIZE):
                parser.Parse(chunk)
                unfinished = 0 if done else unfinished + len(chunk)
                if unfinished > MAX_ROW_SIZE:
                    raise refuse(f"a question of over {MAX_ROW_SIZE:,} bytes; shorten or remove it")
                yield from done
                done.clear()
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise refuse(
                f"broken or cut-off XML ({expat.ErrorString(error.code)}); "
                "mend that line, or join the file's parts with cat"
            ) from None
    yield from done


def _local_name(tag: str) -> str:
    return tag.rpartition(":")[2].lower()
