"""Why learning failed, from the steps that were taken, and what to try next."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.ranges import ABSURD_BOUND
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.data.hidden import find_ambiguity

# A policy is good at this success rate or, with no success to go by, this share of the way to the best return seen.
GOOD_SUCCESS, GOOD_RETURN = 0.9, 0.8
MIN_TRIES = 10  # of an action, before it is said to do nothing
# The last third of training must beat the third before by so many standard errors, and this share of the span.
MIN_RISE_ERRORS, MIN_RISE = 2.5, 0.05
MAX_NAMED = 4

Kind = Literal["no_reward", "no_effect", "constant", "out_of_range", "unobserved", "improving", "unknown"]


class Diagnosis(BaseModel):
    """What was found, and the next thing to try."""

    kind: Kind
    finding: str
    advice: str

    def __str__(self) -> str:
        return f"{self.finding} {self.advice}"


class History(NamedTuple):
    """A column for each measure of the training episodes. `success` is NaN where the environment does not say."""

    total_steps: Floats
    steps: Floats
    returns: Floats
    success: Floats


class Evidence(NamedTuple):
    """`spacat` has each variable's range. The paper's learner keeps no `buffer`, and has no estimate of `noise`."""

    spacat: SpaCat
    buffer: ReplayBuffer | None = None
    noise: Floats | None = None


def diagnose(
    evidence: Evidence, read_history: Callable[[], History], success_rate: float | None, mean_return: float | None
) -> list[Diagnosis]:
    """Nothing for a policy that does well. The last two arguments are of greedy episodes, if any were played."""
    if (success_rate or 0) >= GOOD_SUCCESS or not len((history := read_history()).steps):
        return []
    unrewarded = [] if success_rate else list(_no_reward(evidence, history))
    if mean_return is None and not unrewarded:
        return []
    improving = [] if unrewarded else list(_still_improving(history))
    found = [*unrewarded, *_of_steps(evidence), *_of_variables(evidence.spacat), *improving]
    if success_rate is None and mean_return is not None and not unrewarded:
        if _is_the_most_possible(history, mean_return):
            return []
        if _is_near_the_best(history, mean_return):  # these two would hold the best return down as well
            return [each for each in found if each.kind in ("unobserved", "improving")]
    return found or list(_poor_for_no_cause(history, success_rate, mean_return))


def _poor_for_no_cause(history: History, success_rate: float | None, mean_return: float | None) -> Iterator[Diagnosis]:
    if success_rate is not None:
        is_poor, how = success_rate < 0.5, f"wins {success_rate:.0%} of its episodes"
    else:
        early = history.returns[: 1 + len(history.returns) // 3]
        is_poor, how = (
            (mean_return or 0) <= float(np.quantile(early, 0.75)),
            "does no better than the first episodes did",
        )
    if is_poor:
        yield Diagnosis(
            kind="unknown",
            finding=f"The policy {how}, and its steps show no fault in the environment.",
            advice="Train for more steps, or name what decides the task as a feature, such as goal.x - hand.x.",
        )


def _is_the_most_possible(history: History, mean_return: float) -> bool:
    """Whether the policy earns the best pay per step for a whole episode, as a pole that never falls does."""
    most = (history.returns / history.steps).max() * (longest := history.steps.max())
    return bool(mean_return >= 0.95 * most > 0 and np.count_nonzero(history.steps == longest) > 1)


def _is_near_the_best(history: History, mean_return: float) -> bool:
    unskilled = np.quantile(history.returns, 0.1)
    return bool(mean_return > unskilled + GOOD_RETURN * (history.returns.max() - unskilled))


def _no_reward(evidence: Evidence, history: History) -> Iterator[Diagnosis]:
    if np.nansum(history.success):
        return
    is_paid = bool(np.ptp(history.returns) > 0)
    if evidence.buffer is not None and len(steps := evidence.buffer.steps()):
        rewards, ends = evidence.buffer.reward[steps], bool(evidence.buffer.terminal().any())
        is_paid = bool(rewards.max() > np.median(rewards) or (is_paid and (ends or rewards.max() > 0)))
    if is_paid and np.isnan(history.success).all():
        return
    unpaid = "No reward was ever seen" if history.returns.max() <= 0 else "No step ever paid more than usual"
    what = "No episode ever succeeded" if is_paid else unpaid
    yield Diagnosis(
        kind="no_reward",
        finding=f"{what} in {history.steps.sum():,.0f} steps, with episodes of up to {history.steps.max():,.0f}. "
        + _coverage(evidence.spacat),
        advice="Check that the goal can be reached and pays. Then try more steps or longer episodes, or start nearer.",
    )


def _coverage(spacat: SpaCat) -> str:
    """The least explored variables first. One that never changed has a diagnosis of its own."""
    parts = []
    for variable, low, high in zip(spacat.signature.variables, spacat.ranges.low, spacat.ranges.high, strict=True):
        width = variable.high - variable.low
        declared = f" (of {variable.low:.3g} to {variable.high:.3g})" if width < ABSURD_BOUND else ""
        if low < high:
            parts.append(
                (
                    (high - low) / width if declared and width else 1,
                    f"{variable.name} from {low:.3g} to {high:.3g}{declared}",
                )
            )
    named = [text for _, text in sorted(parts, key=lambda part: part[0])]
    return f"Exploration covered {_listed(named)}." if parts else "Exploration never left its first state."


def _of_variables(spacat: SpaCat) -> Iterator[Diagnosis]:
    constant, strays = [], []
    for variable, low, high in zip(spacat.signature.variables, spacat.ranges.low, spacat.ranges.high, strict=True):
        width = variable.high - variable.low
        slack = 0.01 * width if width < ABSURD_BOUND else 1e-6
        if low == high and width > 0:
            constant.append(f"{variable.name} (always {low:.4g})")
        if low < variable.low - slack or high > variable.high + slack:
            farthest = low if variable.low - low > high - variable.high else high
            strays.append(f"{variable.name} reached {farthest:.4g}, outside {variable.low:.4g} to {variable.high:.4g}")
    if constant:
        yield Diagnosis(
            kind="constant",
            finding=f"A variable never changed: {_listed(constant)}.",
            advice="If it should have, check its sensor, and that an action can change it.",
        )
    if strays:
        yield Diagnosis(
            kind="out_of_range",
            finding=f"A variable left its range: {_listed(strays)}.",
            advice="Check its units and its frame, or correct the bounds of the observation.",
        )


def _of_steps(evidence: Evidence) -> Iterator[Diagnosis]:
    buffer, signature = evidence.buffer, evidence.spacat.signature
    if buffer is None or evidence.noise is None or not len(steps := buffer.steps()):
        return
    change = buffer.states[steps + 1] - buffer.states[steps]
    noise = np.where((change == 0).mean(axis=0) > 0.1, 0.0, evidence.noise)  # a noisy reading is never quite still
    if idle := _idle_labels(buffer, steps, change, noise):
        named = [f"{signature.labels[label].name} ({tries:,} tries)" for label, tries in idle.items()]
        yield Diagnosis(
            kind="no_effect",
            finding=f"An action never had an effect: {_listed(named)}.",
            advice="Check that it is connected, that its parameters' ranges suit it, and that its effect is seen.",
        )
    if ambiguity := find_ambiguity(buffer, noise):
        state = _listed([f"{name} = {value:.3g}" for name, value in zip(signature.names, ambiguity.state, strict=True)])
        what = "reward or ending" if ambiguity.variable is None else signature.names[ambiguity.variable]
        yield Diagnosis(
            kind="unobserved",
            finding=f"Equal states gave different outcomes, so something is unobserved or left to chance. In "
            f"{ambiguity.conflicts:,} of {ambiguity.repeats:,} repeats the same action led to another {what}, "
            f"as {signature.labels[ambiguity.label].name} did at {state}.",
            advice="Add what is missing to the observation, such as a speed, a flag or the goal's position.",
        )


def _idle_labels(buffer: ReplayBuffer, steps: Ints, change: Floats, noise: Floats) -> dict[int, int]:
    """The labels whose steps never moved a variable, ended an episode or paid, each with its number of tries."""
    labels, rewards = buffer.label[steps], buffer.reward[steps]
    is_clock = np.isclose(change, change[0]).all(axis=0) & (len(np.unique(labels)) > 1)
    moved = (np.abs(change) > 2 * noise)[:, ~is_clock].any(axis=1)
    mattered = moved | buffer.terminal()[steps] & (rewards != np.median(rewards)) | (rewards > np.median(rewards))
    idle = {}
    for label in np.setdiff1d(labels, labels[mattered]).tolist():
        own = change[labels == label][:, ~is_clock]
        drifts = np.abs(own.mean(axis=0)) > 4 * own.std(axis=0) / np.sqrt(len(own))  # moves smaller than the noise
        # An ending that is rare may be a time limit's doing.
        ends_episodes = buffer.terminal()[steps[labels == label]].mean() > 0.5
        if len(own) >= MIN_TRIES and not (drifts.any() or ends_episodes):
            idle[label] = len(own)
    return idle


def _still_improving(history: History) -> Iterator[Diagnosis]:
    has_success = not np.isnan(history.success).all()
    values = np.nan_to_num(history.success) if has_success else history.returns
    first = history.total_steps[0] - history.steps[0]
    third = (3 * (history.total_steps - 1 - first) / (history.total_steps[-1] - first)).astype(int)
    # The last episode may have been cut short.
    before, latest = values[:-1][third[:-1] == 1], values[:-1][third[:-1] == 2]
    if min(len(before), len(latest)) < 3:
        return
    error = np.sqrt(before.var(ddof=1) / len(before) + latest.var(ddof=1) / len(latest))
    if latest.mean() - before.mean() > max(MIN_RISE_ERRORS * error, MIN_RISE * np.ptp(values)):
        measure, form = ("success rate", ".0%") if has_success else ("mean return", ".4g")
        yield Diagnosis(
            kind="improving",
            finding=f"It was still improving: the {measure} in training rose from {before.mean():{form}} to "
            f"{latest.mean():{form}} over the last third of the steps.",
            advice=f"Resume it with more steps, such as {2 * history.total_steps[-1]:.0f}.",
        )


def _listed(items: list[str]) -> str:
    return ", ".join(items[:MAX_NAMED]) + (f", and {len(items) - MAX_NAMED} more" if len(items) > MAX_NAMED else "")
