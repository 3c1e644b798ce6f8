"""The real communities that the published figures come from, with their test cuts."""

import argparse
from pathlib import Path

import askwho
from askwho.index.build import posts_before
from askwho.sources import parse_moment

CUTS = {
    "physics": "2018-06-01",
    "travel": "2017-03-01",
    "onstartups": "2013-01-01",
    "r-help": "2005-09-01",
    "slicer": "2024-03-01",
    "titanium": "2013-10-01",
    "lean": "2022-01-01",
}
# Small communities, by their paths in a folder of exports. Each is cut at half of its questions.
SMALL = {
    "beer": ("stackexchange/beer.stackexchange.com.7z", "2016-05-27"),
    "cardano": ("stackexchange/cardano", "2021-08-27"),
    "economics-2012": ("stackexchange/economics-2012", "2011-12-07"),
    "rest-backup": ("github/rest-backup.tar.xz", "2014-02-03"),
}
# Settings are chosen on the posts before the test cut alone, split again here.
VALIDATION_CUTS = {
    "physics": "2018-03-01",
    "travel": "2016-09-01",
    "onstartups": "2012-04-01",
    "r-help": "2005-03-01",
    "slicer": "2023-01-01",
    "titanium": "2013-06-01",
    "lean": "2021-07-01",
}


def parser(description: str | None, default: tuple[str, ...] = tuple(CUTS)) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("folder", type=Path, help="holds NAME.parquet for each community")
    made.add_argument("--only", type=lambda text: text.split(","), default=default, metavar="NAME,NAME")
    return made


def cut_and_posts(folder: Path, name: str, validation: bool = False):
    if name in SMALL:
        path, cut = SMALL[name]
        return cut, askwho.read(folder / path)
    posts = askwho.read(folder / f"{name}.parquet")
    if validation:
        return VALIDATION_CUTS[name], posts_before(posts, parse_moment(CUTS[name]))
    return CUTS[name], posts


def markdown(corner: str, columns: dict[str, dict[str, float]]) -> str:
    rows = [[corner, *columns], ["---"] * (len(columns) + 1)]
    for row in next(iter(columns.values())):
        rows.append([row, *(f"{column[row]:.3f}" for column in columns.values())])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
