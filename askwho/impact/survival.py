"""Compares the time to the first answer between the routed and the held-out questions.

Questions that were drawn under the same holdout share form a stratum. The arms are compared within strata
only, so a change of the share cannot confuse the effect with a change in the community.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
import scipy  # It imports scipy.stats, which is slow, on first use: only an experiment needs that.

from askwho._util.arrays import Array

DAY_HOURS = 24.0
# Every question is followed for this long from its draw.
WEEK_HOURS = 168.0
ALPHA = 0.05
_CRITICAL_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
# The Haybittle-Peto boundary: before the planned size is reached, only a p-value below this decides.
EARLY_ALPHA = 0.001
# The experiment is planned to have this chance of finding this hazard ratio.
POWER, HAZARD_RATIO = 0.8, 1.5
# Schoenfeld's formula for the variance that the log-rank statistic must reach.
PLANNED_INFORMATION = ((_CRITICAL_Z + NormalDist().inv_cdf(POWER)) / math.log(HAZARD_RATIO)) ** 2
# With less information than this, the statistic is too far from normal for an early verdict.
MIN_INFORMATION = 5.0

Verdict = Literal["no_holdout", "too_early", "faster", "slower", "no_difference"]


class Outcomes(NamedTuple):
    """What is known about the drawn questions, with one entry for each in every array.

    Attributes:
        held_out: Whether the question was held out.
        share: The holdout share under which it was drawn.
        answered_after: The hours from its draw to its first answer, or infinity if it has none yet.
        followed: The hours from its draw to the end of the data.
    """

    held_out: Array
    share: Array
    answered_after: Array
    followed: Array

    def where(self, mask: Array) -> "Outcomes":
        return Outcomes(*(column[mask] for column in self))

    def arm(self, held_out: bool) -> "Outcomes":
        return self.where(self.held_out == held_out)

    @property
    def is_answered(self) -> Array:
        """Whether each question was answered within the week, as far as it has been followed."""
        return self.answered_after <= np.minimum(self.followed, WEEK_HOURS)

    def sample(self) -> "scipy.stats.CensoredData":
        """Return the times to the first answer. Those of unanswered questions are right-censored."""
        hours = np.minimum(self.answered_after, np.minimum(self.followed, WEEK_HOURS))
        return scipy.stats.CensoredData.right_censored(hours, ~self.is_answered)

    def strata(self, hours: float = 0) -> list["Outcomes"]:
        """Return the strata in which both arms have a question that has been followed for so long."""
        every = (self.where(self.share == share) for share in np.unique(self.share))
        return [each for each in every if len(np.unique(each.held_out[each.followed >= hours])) == 2]


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% confidence interval."""

    value: float
    low: float
    high: float

    def minus(self, other: "Estimate") -> "Estimate":
        """Return the difference from an independent estimate, with Newcombe's square-and-add interval."""
        value = self.value - other.value
        return Estimate(
            value,
            value - math.hypot(self.value - self.low, other.high - other.value),
            value + math.hypot(self.high - self.value, other.value - other.low),
        )


@dataclass(frozen=True)
class AnsweredShares:
    """The share of each arm that was answered within some time, and the routed less the held-out share."""

    routed: Estimate
    held_out: Estimate
    difference: Estimate


@dataclass(frozen=True)
class Median:
    """The hours until half of an arm was answered, with a 95% interval. None means not reached so far."""

    value: float | None
    low: float | None
    high: float | None


class Curve(NamedTuple):
    """The share of an arm that was answered by each of `hours`, with pointwise 95% intervals."""

    hours: Array
    value: Array
    low: Array
    high: Array

    def last(self) -> Estimate:
        return Estimate(float(self.value[-1]), float(self.low[-1]), float(self.high[-1]))

    def points(self, most: int) -> list[dict[str, float]]:
        """Return at most so many evenly chosen steps, with the first and the last, as JSON objects."""
        chosen = np.unique(np.linspace(0, len(self.hours) - 1, most).round().astype(int))
        return [dict(zip(self._fields, row, strict=True)) for row in np.column_stack(self)[chosen].tolist()]

    def median(self) -> Median:
        def reaches_half(shares: Array) -> float | None:
            return next(iter(self.hours[shares >= 0.5 - 1e-9].tolist()), None)

        return Median(reaches_half(self.value), reaches_half(self.high), reaches_half(self.low))


def curves(outcomes: Outcomes, hours: float) -> tuple[Curve, Curve] | None:
    """Return the routed and the held-out arm's curve up to a time, or None if no stratum is that old."""
    if not (strata := outcomes.strata(hours)):
        return None
    times = np.unique(np.r_[0, outcomes.answered_after[outcomes.answered_after < hours], hours])
    return _curve(strata, False, times), _curve(strata, True, times)


def _curve(strata: Sequence[Outcomes], held_out: bool, times: Array) -> Curve:
    """Average an arm's Kaplan-Meier curves over the strata, with the same weights for both arms.

    The interval is Wilson's, for the sample size at which a plain share would have Greenwood's variance.
    Unlike Greenwood's own interval, it has a width when no question or every question is answered.
    """
    weights = np.array([_balance(stratum) * len(stratum.share) for stratum in strata])
    weights /= weights.sum()
    arms = [stratum.arm(held_out) for stratum in strata]
    shares, variances = zip(*(_kaplan_meier(arm, times) for arm in arms), strict=True)
    value, variance = np.clip(weights @ np.array(shares), 0, 1), weights**2 @ np.array(variances)
    plain_size = 1 / (weights**2 @ [1 / len(arm.share) for arm in arms])
    size = np.divide(value * (1 - value), variance, out=np.full(len(times), plain_size), where=variance > 0)
    z = _CRITICAL_Z
    centre = (value * size + z**2 / 2) / (size + z**2)
    margin = z * np.sqrt(size * value * (1 - value) + z**2 / 4) / (size + z**2)
    return Curve(times, value, np.clip(centre - margin, 0, value), np.clip(centre + margin, value, 1))


def _kaplan_meier(arm: Outcomes, times: Array) -> tuple[Array, Array]:
    """Return the share that was answered by each time, and Greenwood's estimate of its variance."""
    waiting = scipy.stats.ecdf(arm.sample()).sf.evaluate(times)
    answered_at, answered = np.unique(arm.answered_after[arm.is_answered], return_counts=True)
    at_risk = len(arm.share) - np.sort(np.minimum(arm.answered_after, arm.followed)).searchsorted(answered_at)
    sums = np.r_[0, np.cumsum(answered / (at_risk * np.maximum(at_risk - answered, 1)))]
    return 1 - waiting, waiting**2 * sums[answered_at.searchsorted(times, "right")]


def _balance(stratum: Outcomes) -> float:
    """Return the product of the arms' shares. A question's worth to the comparison is proportional to it."""
    held_out = float(stratum.held_out.mean())
    return held_out * (1 - held_out)


def answered_within(outcomes: Outcomes, hours: float) -> AnsweredShares | None:
    """Estimate the shares that were answered within so many hours, or return None if it is too soon."""
    if (both := curves(outcomes, hours)) is None:
        return None
    routed, held_out = (curve.last() for curve in both)
    return AnsweredShares(routed, held_out, routed.minus(held_out))


@dataclass(frozen=True)
class PrimaryTest:
    """The two-sided log-rank test of the time to the first answer, and what follows from it.

    Attributes:
        verdict: "faster" and "slower" describe the routed questions.
        z: The statistic, which is positive if routed questions are answered sooner. None without answers.
        p_value: Its p-value.
        questions_needed: If it is too early, roughly how many more questions must be drawn.
    """

    verdict: Verdict
    z: float | None = None
    p_value: float | None = None
    questions_needed: int | None = None


def primary_test(outcomes: Outcomes) -> PrimaryTest:
    """Run a log-rank test in each stratum, and combine the statistics, weighted by their information."""
    if not len(outcomes.share):
        return PrimaryTest("no_holdout")
    total = information = 0.0
    for stratum in outcomes.strata():
        # The statistic is NaN if no answer came while both arms had a question waiting.
        with np.errstate(invalid="ignore", divide="ignore"):
            statistic = scipy.stats.logrank(stratum.arm(False).sample(), stratum.arm(True).sample()).statistic
        if np.isfinite(statistic):
            own_information = _balance(stratum) * int(stratum.is_answered.sum())
            total += math.sqrt(own_information) * float(statistic)
            information += own_information
    if not information:
        return PrimaryTest("too_early", questions_needed=_questions_needed(outcomes, 0))
    z = total / math.sqrt(information)
    p_value, is_complete = float(2 * scipy.stats.norm.sf(abs(z))), information >= PLANNED_INFORMATION
    if information >= MIN_INFORMATION and p_value < (ALPHA if is_complete else EARLY_ALPHA):
        return PrimaryTest("faster" if z > 0 else "slower", z, p_value)
    if is_complete:
        return PrimaryTest("no_difference", z, p_value)
    return PrimaryTest("too_early", z, p_value, _questions_needed(outcomes, information))


def _questions_needed(outcomes: Outcomes, information: float) -> int:
    """Estimate the questions that the planned information still takes, at the last question's share."""
    # Two imagined questions, of which one is answered, keep the rate above 0.
    settled = outcomes.followed >= min(DAY_HOURS, outcomes.followed.max())
    answer_rate = (outcomes.is_answered[settled].sum() + 1) / (settled.sum() + 2)
    share = outcomes.share[-1]
    needed = (PLANNED_INFORMATION - information) / (share * (1 - share) * answer_rate)
    return 10 * math.ceil(needed / 10)
