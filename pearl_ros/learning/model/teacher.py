"""The teacher for smooth dynamics."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints, Rng, below
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.buffer import NO_STEP
from pearl_ros.data.dataset import Dataset
from pearl_ros.envs.handle import TIMED_OUT
from pearl_ros.learning.model.columns import LARGEST
from pearl_ros.learning.model.dynamics import fit_model
from pearl_ros.learning.model.rollouts import Model, Rules
from pearl_ros.learning.model.search import Search
from pearl_ros.learning.model.smoothness import is_graded, is_smooth
from pearl_ros.learning.model.splines import Singles
from pearl_ros.learning.model.transitions import Transitions
from pearl_ros.learning.model.wording import as_spacat
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective

MAX_VARIABLES, MAX_RULES, USUAL_HORIZON, MAX_HORIZON = 32, 6, 200, 400
# Only the latest so many steps are learnt from.
MAX_KEPT = 20_000
TESTED_STEPS, TESTED_STEPS_PER_LABEL = 1024, 8
STARTS, STEPS_BEFORE_WIN = 2048, 4
# The most steps that one lesson takes in the model.
IMAGINED_STEPS = 60_000_000
# This share of lessons reads relations in place of the columns that they cover. The others can heed a wall too.
RELATIVE_SHARE = 0.8
# A plainer policy may return less by this share of what the best one gains over chance.
TOLERANCE = 0.002


class ModelTeacher:
    """Applies where a model predicts steps that it was not fitted to."""

    cheap = False

    def __init__(self) -> None:
        self._last_test = 0, False

    def applies(self, data: Dataset, objective: Objective) -> bool:
        """The test is of the first steps, up to a power of two, so its verdict can be kept until they double."""
        if len(data.signature.variables) > MAX_VARIABLES or not (objective.terminal.any() or is_graded(objective)):
            return False
        if max(np.abs(each).max() for each in (data.ranges.low, data.ranges.high, objective.reward)) > LARGEST:
            return False
        count = min(len(objective.rows), max(TESTED_STEPS, TESTED_STEPS_PER_LABEL * len(data.signature.labels)))
        tested, buffer = objective.only(np.arange(1 << count.bit_length() - 1)), data.buffer
        parts = buffer.states[tested.rows], buffer.label[tested.rows], *tested, data.kinds.watched
        key, (last_key, verdict) = (
            hash((data.signature, data.features, *(part.tobytes() for part in parts))),
            self._last_test,
        )
        if key != last_key:
            self._last_test = key, (verdict := is_smooth(data, tested))
        return verdict

    def teach(
        self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng
    ) -> SpaCat | None:
        draws = np.random.default_rng(below(rng, 2**31))
        objective = objective.only(np.arange(len(objective.rows))[-MAX_KEPT:])
        if (seen := Transitions.of(data, objective, relate=True)) is None:
            return None
        model, horizon = fit_model(data, seen, draws), _horizon(data)
        search = Search(model, _starts(data, objective, draws), horizon, draws)
        inputs = _inputs(
            model, seen.columns.n_plain, seen.covered if draws.random() < RELATIVE_SHARE else seen.covered[:0]
        )
        ladder = _ladder(ActionTable.coarsest(data.signature), seen, inputs, settings.max_leaves)
        policies = [search.evolve(rules, IMAGINED_STEPS // len(ladder)) for rules in ladder]
        returns = np.concatenate([search.judge(rules, weights[None]) for rules, weights in policies])
        by_chance = search.judge(ladder[0], draws.standard_normal((8, *policies[0].weights.shape))).mean()
        least = returns.max() - TOLERANCE * max(returns.max() - by_chance, 0.0)
        policy = search.simplified(policies[int(np.argmax(returns >= least))], least)
        spacat = as_spacat(policy, data.signature, seen, search.visited(policy))
        spacat.ranges = data.ranges
        return spacat


def _first_rows(data: Dataset) -> Ints:
    return np.flatnonzero(np.roll(data.buffer.label == NO_STEP, 1))


def _horizon(data: Dataset) -> int:
    """The time limit, if an episode has met it. Or else the longest episode, if that is longer than usual."""
    buffer = data.buffer
    timed_out = buffer.status >= TIMED_OUT
    longest = int(np.diff(_first_rows(data), append=buffer.n_rows).max()) - 1
    return min(longest if timed_out.any() else max(longest, USUAL_HORIZON), MAX_HORIZON)


def _starts(data: Dataset, objective: Objective, rng: np.random.Generator) -> Singles:
    """Half are where episodes began. The others lie on the way or just before a win, and lead to the prize."""
    rows, count = objective.rows, STARTS // 4
    wins, near = np.flatnonzero(objective.achieved), rng.choice(len(rows), count)
    if len(wins):
        near = np.maximum(rng.choice(wins, count) - (rng.geometric(1 / STEPS_BEFORE_WIN, count) - 1), 0)
    rows = np.concatenate([rng.choice(_first_rows(data), 2 * count), rng.choice(rows, count), rows[near]])
    return np.array(data.buffer.states[rows].T, np.float32)


def _inputs(model: Model, n_plain: int, unread: Ints) -> Ints:
    """The rows that a policy reads: the ones, the plain columns, the features' sizes, and the signs of a prize."""
    layout, endings = model.layout, model.endings
    columns = [*range(n_plain), *range(n_plain + len(model.motion.integer), 2 * n_plain)]
    best = int(np.argmax(endings.values[0] * (1 - endings.values[2])))
    while best:
        best = int(np.argmax((endings.left == best) | (endings.right == best)))
        column = endings.row[best] - (1 if endings.row[best] < layout.after else layout.after)
        columns += [column] if 0 <= column < len(layout.gain) else []
    # A distance is its own size, and may be a pair's length too. Only the first of such copies is read.
    varying = np.intersect1d(np.setdiff1d(columns, [unread, unread + n_plain]), np.flatnonzero(layout.gain))
    _, firsts = np.unique(np.array([layout.gain, layout.centre])[:, varying], axis=1, return_index=True)
    return np.append(0, 1 + np.union1d(varying[firsts], varying[varying < n_plain])).astype(np.int64)


def _ladder(whole: ActionTable, seen: Transitions, inputs: Ints, max_leaves: int) -> list[Rules]:
    """Ever larger sets of rules: one for each label, and then more for each label that has parameters."""
    most, codes = min(MAX_RULES, max_leaves.bit_length()), seen.codes
    n_in_laws = int(np.count_nonzero(inputs <= seen.columns.n_plain))
    labels, width = codes.most_unlike(most), whole.high - whole.low
    has_parameters, levels = width[labels].any(axis=1), np.where(width > 0, width * whole.integer, -1)
    sets = {tuple(labels.repeat(np.where(has_parameters, copies, 1))) for copies in (1, 2, 4)}
    fitting = [np.array(each) for each in sorted(sets, key=len) if len(each) <= most]
    return [
        Rules(each, codes.code[each].astype(np.float32), levels[each].astype(np.float32), inputs, n_in_laws)
        for each in fitting
    ]
