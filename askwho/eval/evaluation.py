"""What `evaluate` returns: the results, which can be printed as a table and written to a folder."""

import json
from functools import partial
from pathlib import Path

import polars as pl

from askwho._util.parallel import in_background
from askwho._util.progress import track
from askwho.eval.report.text import text_table
from askwho.eval.results import Results
from askwho.eval.trec.io import file_name, open_output, write_qrels, write_run
from askwho.eval.trec.topics import write_topics
from askwho.sources import write_table


class Evaluation(Results):
    """Results that can be printed and written. `evaluation["qrec"]["mrr"]` is one metric of one method."""

    def __repr__(self) -> str:
        return self.table()

    def table(self) -> str:
        """Return the main figures as a plain-text table."""
        return text_table(self)

    def write(self, folder: str | Path) -> None:
        """Write qrels.txt, topics.txt, METHOD.run, metrics.json, details.json and report.html.

        With workload limits it also writes METHOD.assignments.csv. The folder is created if it is missing.
        """
        # Writing runs is mostly Polars' work, which goes on while Python draws the charts.
        with in_background(partial(self._write_lists, Path(folder))):
            self._write_report(Path(folder))

    def _write_lists(self, folder: Path) -> None:
        question_ids = self.tests.questions["id"].to_list()
        write_qrels(folder / "qrels.txt", question_ids, self.tests.answerers)
        write_topics(folder / "topics.txt", self.tests.questions)
        for method, run in track(self.runs.items(), "Writing runs"):
            write_run(folder / f"{file_name(method)}.run", question_ids, run, method)
        for method, simulation in self.simulations.items():
            sent = pl.DataFrame(
                simulation.assignments, {"question_id": pl.String, "person": pl.String}, orient="row"
            )
            write_table(sent, folder / f"{file_name(method)}.assignments.csv")

    def _write_report(self, folder: Path) -> None:
        from askwho.eval.report.html import render_report

        for name, text in {
            "metrics.json": json.dumps(self.metrics, indent=2, allow_nan=False),
            "details.json": json.dumps(self.details(), indent=2, allow_nan=False),
            "report.html": render_report(self),
        }.items():
            with open_output(folder / name) as file:
                file.write(f"{text}\n".encode())
