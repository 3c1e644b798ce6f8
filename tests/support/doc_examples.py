"""Runs the `sh` and `python` blocks of a Markdown page as a reader would, but without the network."""

import os
import re
import shlex
import subprocess
import sysconfig
from contextlib import ExitStack, chdir, redirect_stdout
from decimal import Decimal
from io import StringIO

from markdown_it import MarkdownIt

# These lines install askwho, run its tests or need a live platform. They are the only ones that are skipped.
SKIPPED_LINE = re.compile(r"^(make|pip|source|askwho connect|askwho sync) .*$", re.MULTILINE)
DOWNLOAD_LINE = re.compile(r"^askwho download beer\b.*$", re.MULTILINE)
SERVE_LINE = re.compile(r"^askwho serve .*$", re.MULTILINE)
NETWORK_COMMAND = re.compile("askwho (connect|download|serve|sync)")
DOCUMENTED_ADDRESS = "http://127.0.0.1:8000"
# A rounded figure is a decimal or a percentage. Counts, ids and dates are not.
FIGURE = re.compile(r"(\d+\.\d+|\d+(?=%))")


def parse(page):
    """Return the page's Markdown tokens, each followed by the inline tokens inside it."""
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def shows(shown, printed):
    """Check that a page's output is what was printed.

    A line `...` stands for any lines. A rounded figure may be off by one in its last digit, because
    floating-point results differ between machines.
    """
    excerpts = [FIGURE.split(excerpt) for excerpt in shown.split("...\n")]
    pattern = "(?:.*\n)*".join(FIGURE.pattern.join(map(re.escape, parts[::2])) for parts in excerpts)
    match = re.search(f"^{pattern}", printed, re.MULTILINE)
    figures = map(Decimal, FIGURE.findall(shown))
    return match is not None and all(
        abs(Decimal(actual) - figure) <= Decimal(10) ** figure.as_tuple().exponent
        for figure, actual in zip(figures, match.groups(), strict=True)
    )


class Reader(ExitStack):
    """Runs blocks in `folder`, with a copy of `dump` for the download. Leaving it stops any service."""

    def __init__(self, folder, dump):
        super().__init__()
        self.folder = folder
        self.dump = dump
        self.address = None
        self.namespace = {"__name__": "example"}
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        self.environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}

    def run_python(self, code):
        """Run a block with the names that earlier blocks defined, and return what it printed."""
        with chdir(self.folder), redirect_stdout(StringIO()) as output:
            exec(code, self.namespace)
        return output.getvalue()

    def run_shell(self, code):
        """Run a block and return its output. A `serve` line starts after the rest, and keeps running."""
        serve_line = SERVE_LINE.search(code)
        code = SERVE_LINE.sub("", SKIPPED_LINE.sub("", code))
        code = DOWNLOAD_LINE.sub(shlex.join(["cp", str(self.dump), "."]), code)
        assert not NETWORK_COMMAND.search(code), f"cannot run this offline:\n{code}"
        if DOCUMENTED_ADDRESS in code:
            assert self.address, f"the page has started no service for:\n{code}"
            code = code.replace(DOCUMENTED_ADDRESS, self.address)

        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", code],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}"
        if serve_line:
            self._serve(shlex.split(serve_line[0], comments=True))
        return done.stdout

    def _serve(self, command):
        process = subprocess.Popen(
            [*command, "--port", "0"],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.enter_context(process)
        self.callback(process.terminate)
        address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
        assert address, f"{shlex.join(command)} did not start"
        self.address = address[0]
