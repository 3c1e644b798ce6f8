"""The bridge to Lucene, through the copy of Anserini that pyserini ships."""

import os
import re
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from askwho.errors import InputError
from askwho.index.views.weighting import K1, B

JAVA_VERSION = 21
CHARACTERS_A_BATCH = 8_000_000

_INSTALL_PYSERINI = (
    "run `pip install 'askwho[lucene]'`, or without torch `pip install --no-deps pyserini==1.6.0 pyjnius`"
)
_INSTALL_JAVA = (
    f"install OpenJDK {JAVA_VERSION} (such as `conda install -c conda-forge openjdk={JAVA_VERSION}`) "
    "and set JAVA_HOME to its folder"
)


def _find_java() -> tuple[int, str]:
    """Return the version and folder of the Java in JAVA_HOME, or else on the PATH. Version 0 means none."""
    home = os.environ.get("JAVA_HOME")
    program = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    if program is None:
        return 0, ""
    command = [program, "-XshowSettings:properties", "-version"]
    output = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    version = re.search(r"java\.specification\.version = (?:1\.)?(\d+)", output)
    folder = re.search(r"java\.home = (.+)", output)
    return (int(version[1]), folder[1]) if version and folder else (0, "")


def require_lucene() -> str:
    """Check that Lucene can run, and return Java's folder.

    Raises:
        InputError: Java or pyserini is missing. The message names all that must be installed.
    """
    (version, home), missing = _find_java(), []
    if not (find_spec("pyserini") and find_spec("jnius")):
        missing.append(f"pyserini: {_INSTALL_PYSERINI}")
    if version < JAVA_VERSION:
        found = f"Java {version}" if version else "none"
        missing.append(f"Java {JAVA_VERSION}, and found {found}: {_INSTALL_JAVA}")
    if missing:
        raise InputError("Lucene needs " + "; it also needs ".join(missing))
    return home


@cache
def java() -> Callable[[str], Any]:
    """Start Java, once for the process. Returns the function that gives a class by its name."""
    # pyjnius would prefer the Java whose compiler is on the PATH, which may not be the one checked.
    os.environ["JAVA_HOME"] = require_lucene()
    import jnius_config

    if jnius_config.vm_running:
        from pyserini.pyclass import autoclass

        return autoclass
    # Leave Ctrl-C to Python.
    jnius_config.add_options("-Xrs")
    from pyserini.pyclass import autoclass

    # Anserini logs to stdout, where results go.
    errors = autoclass("org.apache.logging.log4j.Level").ERROR
    autoclass("org.apache.logging.log4j.core.config.Configurator").setAllLevels("", errors)
    autoclass("java.util.logging.LogManager").getLogManager().reset()
    return autoclass


def _discard(searcher: Any, folder: tempfile.TemporaryDirectory[str]) -> None:
    searcher.close()
    folder.cleanup()


class LuceneIndex:
    """A Lucene index of numbered, analysed texts, in a temporary folder that lasts as long as this object."""

    def __init__(self, texts: Iterable[tuple[int, str]], k1: float = K1, b: float = B) -> None:
        java_class, folder = java(), tempfile.TemporaryDirectory(prefix="askwho-lucene-")
        document = java_class("io.anserini.collection.JsonCollection$Document")
        arguments = ["-index", folder.name, "-input", "", "-collection", "JsonCollection", "-pretokenized"]
        indexer = java_class("io.anserini.index.SimpleIndexer")([*arguments, "-threads", str(os.cpu_count())])
        batch, size = [], 0
        for number, text in texts:
            batch.append(document.fromFields(str(number), text))
            if (size := size + len(text)) > CHARACTERS_A_BATCH:
                indexer.addJsonDocuments(batch)
                batch, size = [], 0
        if batch:
            indexer.addJsonDocuments(batch)
        indexer.close()
        by_spaces = java_class("org.apache.lucene.analysis.core.WhitespaceAnalyzer")()
        self._searcher = java_class("io.anserini.search.SimpleSearcher")(folder.name, by_spaces)
        self._searcher.set_bm25(k1, b)
        weakref.finalize(self, _discard, self._searcher, folder)

    def search(self, text: str, k: int) -> tuple[list[int], list[float]]:
        """Return the numbers and BM25 scores of the best k texts that share a term with this one."""
        hits = self._searcher.search(text, k)
        return [int(hit.docid) for hit in hits], [hit.score for hit in hits]
