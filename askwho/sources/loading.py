"""Hands each of the user's files to the format that claims it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from askwho.errors import InputError
from askwho.sources.files import side_path
from askwho.sources.files.discovery import expand, matching
from askwho.sources.files.file import File
from askwho.sources.formats import table
from askwho.sources.formats.registry import FORMATS, Format, format_of
from askwho.sources.formats.stackexchange import dump as stackexchange_dump
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export, one_line
from askwho.sources.schema import SIDE_SCHEMAS
from askwho.sources.summary import Summary


def load_paths(patterns: Sequence[Path], options: ReadOptions, summary: Summary) -> list[Export]:
    """Read files, folders, globs and archives. Each file is read by the first format that claims it.

    Args:
        patterns: The paths or glob patterns that the user gave.
        options: The user's choices about reading.
        summary: Receives a count of whatever is skipped.

    Returns:
        At least one export.

    Raises:
        InputError: A path cannot be read, or holds no posts.
    """
    with scratch_folder(patterns[0]) as scratch:
        claimed: dict[Format, list[File]] = {}
        for owner, file in _claims(patterns, scratch, options, summary):
            claimed.setdefault(owner, []).append(file)
        exports = [export for each, files in claimed.items() for export in each.load(files, options, summary)]
    if not exports:
        reasons = "; ".join(f"{reason}: {tally.first_place}" for reason, tally in summary.skipped.items())
        raise InputError(f"{patterns[0]}: holds no posts ({reasons}); give the file of posts by its own name")
    return exports


@contextmanager
def scratch_folder(source: Path) -> Iterator[Path]:
    """Yield a temporary folder to unpack a source into. A failure to read becomes an `InputError`."""
    try:
        with TemporaryDirectory(prefix="askwho-") as scratch:
            yield Path(scratch)
    except OSError as error:
        raise InputError(
            f"{error.filename or source}: cannot be read ({one_line(error)}); check the path and permissions"
        ) from None


def _claims(
    patterns: Sequence[Path], scratch: Path, options: ReadOptions, summary: Summary
) -> Iterator[tuple[Format, File]]:
    """Yield each file that the patterns lead to, once, with the format that reads it."""
    seen = set()
    for pattern in patterns:
        unused: set[str] = set()

        def wanted(name: str, unused: set[str] = unused) -> bool:
            if stackexchange_dump.is_unused(name):
                unused.add(name)
            return name not in unused

        found_any = found_export = False
        refusal = None
        for path in _with_companions(matching(pattern)):
            if (place := path.resolve()) in seen or not (path == pattern or wanted(path.name)):
                found_any |= place in seen
                continue
            seen.add(place)
            for file in expand(path, scratch, wanted, given=path == pattern):
                owner = format_of(file, options)
                if isinstance(owner, InputError):
                    refusal = refusal or owner
                    summary.skip("files of exports that askwho does not read", 1, file.name)
                elif owner:
                    found_any = True
                    found_export |= owner is not table
                    if owner is stackexchange_dump and stackexchange_dump.holds_posts(file):
                        summary.dumps += (path.absolute(),)
                    yield owner, file
                elif file.given:
                    raise _unknown(file.name, "not a format that askwho reads")
                else:
                    summary.skip("files in no format that askwho reads", 1, file.name)
        # The other files of such an export look like tables, so tables do not make up for it.
        if refusal and not found_export:
            raise refusal
        if unused:
            summary.skip(
                "dump tables that say nothing of who answers", len(unused), f"{pattern}, {min(unused)}"
            )
        if not found_any:
            raise _unknown(str(pattern), "holds nothing that askwho reads")


def _with_companions(paths: list[Path]) -> Iterator[Path]:
    """Yield each path, followed by the files of side tables that lie beside it."""
    for path in paths:
        yield path
        if path.is_file():
            yield from filter(Path.is_file, (side_path(path, name) for name in SIDE_SCHEMAS))
            yield from stackexchange_dump.companions(path)


def _unknown(name: str, problem: str) -> InputError:
    return InputError(f"{name}: {problem}; give {', or '.join(each.DESCRIPTION for each in FORMATS)}")
