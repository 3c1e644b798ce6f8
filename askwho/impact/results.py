"""The result of `measure_impact`, as plain data, sentences, tables, charts and a page."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from askwho._util.html import render
from askwho._util.text import counted
from askwho.impact.invitations import Counts, PersonCounts, TopicCounts, TotalCounts
from askwho.impact.survival import AnsweredShares, Curve, Estimate, Median, PrimaryTest

# A header row, followed by the other rows.
Table = list[list[str]]
_POINTS_IN_SUMMARY = 300


@dataclass(frozen=True)
class Arm:
    """An arm's questions, those answered so far within a week of their draw, and their median wait."""

    questions: int
    answered: int
    median_hours: Median | None


@dataclass(frozen=True)
class Impact:
    """What routing has done for a community. Waiting times run from the draw of a question's arm.

    Attributes:
        community: The community's name.
        as_of: The time of the index's last post, in ISO 8601.
        test: The primary test and its verdict.
        holdout_shares: The shares that have been in force, in order of first use.
        routed: The questions that were drawn to be routed, whether or not anybody could be asked.
        held_out: The questions that were drawn to be left alone.
        answered_before_draw: The questions left out because they turned out to be answered already.
        within_day: The shares answered within a day, or None until both arms have been followed that long.
        within_week: The same for a week.
        total: What became of all invitations, including those from outside the experiment.
        people: The same for each person.
        topics: The same for each tag.
        curves: The routed and the held-out arm's Kaplan-Meier curves.
    """

    community: str
    as_of: str
    test: PrimaryTest
    holdout_shares: list[float]
    routed: Arm
    held_out: Arm
    answered_before_draw: int
    within_day: AnsweredShares | None
    within_week: AnsweredShares | None
    total: TotalCounts
    people: list[PersonCounts]
    topics: list[TopicCounts]
    curves: tuple[Curve, Curve] | None = field(repr=False, compare=False)

    @property
    def summary(self) -> str:
        """The verdict in plain words."""
        test, drawn = self.test, counted(self.routed.questions + self.held_out.questions, "question")
        if test.verdict == "no_holdout":
            return (
                "There is no holdout to compare with, so the effect of routing is unknown. "
                "Route with --holdout 0.2 to measure it."
            )
        if test.verdict == "too_early":
            return (
                f"It is too early to tell. After {drawn}, it takes roughly {test.questions_needed:,} more "
                f"at a holdout of {self.holdout_shares[-1]:g} to find an effect of moderate size."
            )
        finding = {
            "faster": "Routing helps: routed questions are answered sooner than held-out ones",
            "slower": "Routed questions are answered later than held-out ones",
            "no_difference": "No effect of routing was found, though a small one may have been missed",
        }[test.verdict]
        p_value = "p < 0.001" if (test.p_value or 0) < 0.001 else f"p = {test.p_value:.3f}"
        return f"{finding} ({drawn}; log-rank test, {p_value})."

    @property
    def invitations_summary(self) -> str:
        """The totals in plain words."""
        total = self.total
        return (
            f"{counted(total.invitations, 'invitation')}: {total.answers:,} answered by the person invited, "
            f"{total.passes:,} passed on. {counted(total.opt_outs, 'opt-out')}."
        )

    def as_json(self, charts: bool = False) -> dict[str, Any]:
        """Return the figures and the summary as JSON values, and with `charts` those too."""
        data = asdict(replace(self, curves=None))
        del data["curves"]
        return {"summary": self.summary, **data} | ({"charts": self.charts()} if charts else {})

    def as_summary(self) -> dict[str, Any]:
        """Return the verdict, the totals, the arms' table and the points of their curves as JSON values."""
        arms = dict(zip(("routed", "held_out"), self.curves, strict=True)) if self.curves else {}
        return {
            "verdict": self.test.verdict,
            "summary": self.summary,
            "invitations_summary": self.invitations_summary,
            "total": asdict(self.total),
            "table": self.arms_table() if self.holdout_shares else None,
            "curves": {arm: curve.points(_POINTS_IN_SUMMARY) for arm, curve in arms.items()} or None,
        }

    def charts(self) -> dict[str, str]:
        """Return SVG elements by name: "answered" if the arms can be compared, and "invitations" if any."""
        from askwho.eval.report.charts import answered_over_time, bars

        charts: dict[str, str] = {}
        if self.curves:
            charts["answered"] = answered_over_time(
                dict(zip(("routed", "held out"), self.curves, strict=True))
            )
        if sent := self.total.invitations:
            shares = {"answered": self.total.answers / sent, "passed on": self.total.passes / sent}
            charts["invitations"] = bars(shares, "share of invitations", size=(3.6, 1.2))
        return charts

    def html(self) -> str:
        """Return the report as a page that needs no other file."""
        return render(
            "askwho.impact", "report.html", title=f"Did routing help {self.community}?", impact=self
        )

    def arms_table(self) -> Table:
        """Return the comparison of the arms as text, with 95% intervals in brackets."""
        arms = self.routed, self.held_out
        rows = [
            ["", "routed", "held out", "difference"],
            ["questions", *(f"{arm.questions:,}" for arm in arms), ""],
        ]
        for name, shares in (("a day", self.within_day), ("a week", self.within_week)):
            cells = ["too soon", "too soon", ""]
            if shares:
                cells = [_share(shares.routed), _share(shares.held_out), _points(shares.difference)]
            rows.append([f"answered within {name}", *cells])
        return [*rows, ["median wait", *(_wait(arm.median_hours) for arm in arms), ""]]

    def people_table(self) -> Table:
        """Return each person's counts as text."""
        rows = [[each.name, *_cells(each), "yes" if each.opted_out else ""] for each in self.people]
        return [["person", "invited", "answered", "passed", "opted out"], *rows]

    def topics_table(self) -> Table:
        """Return each topic's counts as text."""
        rows = [[each.topic or "(no tag)", *_cells(each), f"{each.opt_outs:,}"] for each in self.topics]
        return [["topic", "invited", "answered", "passed", "opted out"], *rows]


def _cells(counts: Counts) -> list[str]:
    return [f"{count:,}" for count in (counts.invitations, counts.answers, counts.passes)]


def _share(share: Estimate) -> str:
    return f"{share.value:.0%} ({100 * share.low:.0f} to {100 * share.high:.0f})"


def _points(gap: Estimate) -> str:
    return f"{100 * gap.value:+z.0f} points ({100 * gap.low:+z.0f} to {100 * gap.high:+z.0f})"


def _wait(median: Median | None) -> str:
    if median is None or median.value is None:
        return "not reached"
    high = "or more" if median.high is None else f"to {median.high:.1f}"
    return f"{median.value:.1f} h ({median.low:.1f} {high})"
