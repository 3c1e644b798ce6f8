"""The test collection: the questions after a cut date, with their true answerers as relevance judgements."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from math import ceil

import numpy as np
import polars as pl

from askwho.errors import InputError
from askwho.eval.answer_rows import answer_rows, answerers_of, is_answered
from askwho.eval.question_groups import question_groups
from askwho.sources import Posts, parse_moment
from askwho.sources.answers import IS_QUESTION, optional_column
from askwho.sources.chunks import copy_of_rows

RELEVANCE_CRITERIA = ("any", "accepted")
TRAINING_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class TestSet:
    """Test questions and their true answerers. The attributes not listed here record `build`'s arguments.

    Attributes:
        cut: The time that divides training from testing.
        questions: The test questions' rows of the posts table, in time order.
        answerers: For each question, its true answerers' ids with the score of their answer.
        pools: For each question, the ids of the people to rank. None means that everybody is ranked.
        most_active: The people whom the pools were filled up from.
        groups: For each question, the flags of `question_groups`.
    """

    __test__ = False  # for pytest, which collects by name

    cut: datetime
    questions: pl.DataFrame
    answerers: list[dict[str, float | None]]
    pools: list[list[str]] | None = None
    truth: str = "any"
    candidates: int | None = None
    sample: int | None = None
    seed: int = 0
    after: float | None = None
    most_active: list[str] | None = None
    groups: pl.DataFrame | None = None

    def __len__(self) -> int:
        return self.questions.height

    @classmethod
    def build(
        cls,
        posts: pl.DataFrame,
        cut: datetime | date | str | None = None,
        truth: str = "any",
        sample: int | None = None,
        candidates: int | None = None,
        seed: int = 0,
        after: float | None = None,
    ) -> "TestSet":
        """Select the answered questions that were asked at or after the cut.

        Args:
            posts: A posts table.
            cut: The cut, in UTC. The default is the start of the day on which 80% of the questions were
                reached.
            truth: Who is relevant: `any` answerer, or only the author of the `accepted` answer.
            sample: If given, keep only this many questions, drawn at random.
            candidates: If given, draw a pool of this many people for each question.
            seed: The seed of the sample and the pools.
            after: If given, keep only the questions whose first answer came more than so many hours late.

        Raises:
            InputError: An option is out of range, or there is no answer on one side of the cut.
        """
        _check_options(truth, sample, candidates, seed)
        answers = all_answers = answer_rows(posts)
        if answers.is_empty():
            raise InputError(
                "no question has an answer from a known person other than its asker: "
                "give a source that holds the answers and their authors"
            )
        times = posts["created_at"]
        rows = posts.select(IS_QUESTION).to_series().arg_true()
        rows = rows[times[rows].to_physical().to_numpy().argsort(kind="stable")]
        cut = _default_cut(times[rows]) if cut is None else _parse_cut(cut)
        people = answerers_of(posts, answers["person", "row"].filter((times < cut)[answers["row"]]))
        if people.is_empty() and not _has_documents_before(posts, cut):
            raise InputError(
                f"nothing to learn from before the cut, {_show(cut)}: the first answer is dated "
                f"{_show(times[answers['row']].sort()[0])}, so choose a later --cut"
            )
        if after is not None:
            rows = _waiting(posts, answers, rows, cut, after)
        if truth == "accepted":
            answers = answers.filter("accepted")
            if answers.is_empty():
                raise InputError("no answer in this source is marked as accepted: use --truth any")
        answered = rows.filter(is_answered(posts, answers)[rows])
        rows = answered.filter(times[answered] >= cut)
        if rows.is_empty():
            raise InputError(
                f"no test questions at or after the cut, {_show(cut)}: the last one with an "
                f"{'accepted ' if truth == 'accepted' else ''}answer was asked on "
                f"{_show(times[answered][-1])}, so choose an earlier --cut"
            )

        random = np.random.default_rng(seed)
        if sample is not None and sample < len(rows):
            rows = rows[np.sort(random.choice(len(rows), sample, replace=False))]
        questions, answerers = copy_of_rows(posts, rows), _true_answerers(posts, answers, rows)
        pools = active = None
        if candidates is not None:
            # In a small community a tenth cannot fill a pool. One more leaves room to skip the asker.
            active = people["id"][: max(ceil(people.height / 10), candidates + 1)].to_list()
            pools = _draw_pools(active, questions["author"].to_list(), answerers, candidates, random)
        groups = question_groups(posts, all_answers, cut, questions, rows, answerers, people["id"])
        return cls(cut, questions, answerers, pools, truth, candidates, sample, seed, after, active, groups)

    def with_text_from(self, posts: pl.DataFrame) -> "TestSet":
        """Return the test set with its questions as they stand in another version of the same table."""
        rows = posts["id"].is_in(self.questions["id"].implode()).arg_true()
        found = copy_of_rows(posts, rows)
        return replace(self, questions=self.questions[["id"]].join(found, on="id", maintain_order="left"))


def answered_within(posts: pl.DataFrame, hours: float) -> pl.Series:
    """Return the ids of the questions that had an answer that counts within so many hours."""
    return posts["id"].filter(is_answered(posts, answer_rows(posts), hours))


def _waiting(
    posts: pl.DataFrame, answers: pl.DataFrame, rows: pl.Series, cut: datetime, hours: float
) -> pl.Series:
    """Keep the rows of the questions whose first answer came more than so many hours after them."""
    if not 0 <= hours < 1e6:
        raise InputError(f"--after is {hours!r}: give a number of hours, such as 24")
    is_late = is_answered(posts, answers) & ~is_answered(posts, answers, hours)
    waiting = rows.filter(is_late[rows])
    if not (posts["created_at"][waiting] >= cut).any():
        raise InputError(
            f"no question after the cut, {_show(cut)}, waited over {hours:g} hours for an answer: "
            "choose a smaller --after or an earlier --cut"
        )
    return waiting


def _true_answerers(
    posts: pl.DataFrame, answers: pl.DataFrame, rows: pl.Series
) -> list[dict[str, float | None]]:
    """Return, for the question at each row, its answerers in time order with the score of their answer."""
    theirs = answers.filter(answers["question_row"].is_in(rows.implode())).sort("delay", "row")
    replies = pl.DataFrame([posts[name][theirs["row"]] for name in ("author", "score") if name in posts])
    replies = replies.select(theirs["question_row"], "author", optional_column(replies, "score", pl.Float64))
    by_question: dict[int, dict[str, float | None]] = {row: {} for row in rows}
    for row, person, score in replies.iter_rows():
        by_question[row][person] = score
    return list(by_question.values())


def _check_options(truth: str, sample: int | None, candidates: int | None, seed: int) -> None:
    if truth not in RELEVANCE_CRITERIA:
        raise InputError(f"--truth is {truth!r}: use {' or '.join(RELEVANCE_CRITERIA)}")
    for option, value, least in (("sample", sample, 1), ("candidates", candidates, 2), ("seed", seed, 0)):
        if value is not None and (not isinstance(value, int | np.integer) or value < least):
            raise InputError(f"--{option} is {value!r}: use a whole number, {least} or more")


def _has_documents_before(posts: pl.DataFrame, cut: datetime) -> bool:
    return isinstance(posts, Posts) and bool((posts.side.documents["created_at"] < cut).fill_null(True).any())


def _default_cut(asked_at: pl.Series) -> datetime:
    return _parse_cut(asked_at[int(TRAINING_SHARE * len(asked_at))].date())


def _parse_cut(cut: date | str) -> datetime:
    try:
        return parse_moment(cut)
    except InputError as error:
        raise InputError(f"--cut: {error}") from None


def _show(timestamp: datetime) -> str:
    return f"{timestamp:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def _draw_pools(
    active: list[str],
    askers: list[str | None],
    answerers: list[dict[str, float | None]],
    size: int,
    random: np.random.Generator,
) -> list[list[str]]:
    """Pad each question's true answerers to `size` people, drawn from the `active` ones."""
    pools = []
    for asker, true in zip(askers, answerers, strict=True):
        drawn = (active[place] for place in random.choice(len(active), min(size + 1, len(active)), False))
        others = [person for person in drawn if person != asker and person not in true]
        pool = [*true, *others[: max(size - len(true), 0)]]
        random.shuffle(pool)  # a method that keeps the given order on ties must not gain by it
        pools.append(pool)
    return pools
