"""Policy search in the model, by separable natural evolution strategies (Schaul et al., 2011).

A policy is a few rules. Each has a label, a linear score, and a linear law for each parameter. The highest score acts.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.learning.model.rollouts import Model, Rules, imagine
from pearl_ros.learning.model.splines import Singles

POPULATION, MAX_GENERATIONS, JUDGING_EPISODES = 48, 300, 512
# Each policy of a generation plays as many episodes as the steps allow, within these limits.
MIN_EPISODES, MAX_EPISODES = 8, 64
# Laws start gentler than scores. A steep one is stuck at its limits, where no small change shows.
LAW_SPREAD = 0.3
# How fast the spread adapts, and the weight of each generation in the running mean that is the result.
SPREAD_RATE, AVERAGING = 0.18, 0.15
_NO_TRACE = np.zeros((0, 0, 0), np.float32)


class LinearPolicy(NamedTuple):
    """`weights` is by rule, output (the score, then each parameter) and input (as `rules` lists them)."""

    rules: Rules
    weights: Floats


class Search:
    """Finds and judges policies in a model.

    Args:
        model: What a step does.
        starts: The states that imagined episodes start in, one in each column.
        horizon: Their steps.
        rng: The only source of chance.
    """

    def __init__(self, model: Model, starts: Singles, horizon: int, rng: np.random.Generator) -> None:
        self._model, self._starts, self._horizon, self._rng = model, starts, horizon, rng
        self._errors = rng.standard_normal((2 * horizon, len(starts), JUDGING_EPISODES), np.float32)
        self._judged_starts = rng.choice(starts, JUDGING_EPISODES, axis=1)

    def evolve(self, rules: Rules, steps: int) -> LinearPolicy:
        """Search for so many imagined `steps`. All of a generation meet the same starts and noise."""
        rng, horizon, shape = self._rng, self._horizon, (len(rules.label), 1 + rules.levels.shape[1], len(rules.inputs))
        mean, spread = np.zeros(shape), np.ones(shape)
        spread[:, 1:] = LAW_SPREAD * (rules.levels >= 0)[:, :, None]
        spread[:, 1:, rules.n_in_laws :] = 0.0
        utility = np.maximum(0.0, np.log(POPULATION / 2 + 1) - np.log(np.arange(POPULATION) + 1))
        utility = utility / utility.sum() - 1 / POPULATION
        each = steps // (horizon * POPULATION)
        episodes = min(max(each // MAX_GENERATIONS, MIN_EPISODES), MAX_EPISODES)
        errors = np.tile(self._errors[:, :, :episodes], POPULATION)
        settled = mean.copy()
        for _ in range(min(each // episodes, MAX_GENERATIONS)):
            draws = rng.standard_normal((POPULATION // 2, *shape))
            draws = np.concatenate([draws, -draws])
            starts, first = rng.choice(self._starts, episodes, axis=1), rng.integers(horizon)
            returns = self._returns(rules, mean + spread * draws, starts, errors[first : first + horizon])
            draws = draws[np.lexsort((rng.random(POPULATION), -returns))]
            mean += spread * np.tensordot(utility, draws, 1)
            spread *= np.exp(SPREAD_RATE / 2 * np.tensordot(utility, draws**2 - 1, 1))
            settled += AVERAGING * (mean - settled)
        return LinearPolicy(rules, settled)

    def judge(self, rules: Rules, weights: Floats) -> Floats:
        """The mean return of each of `weights`, always from the same starts."""
        errors = self._errors[: self._horizon]
        return np.concatenate([self._returns(rules, own[None], self._judged_starts, errors) for own in weights])

    def simplified(self, policy: LinearPolicy, least_return: float) -> LinearPolicy:
        """Without every rule, and then every weight, that it can lose and still return so much."""
        rules, weights = policy
        for rule in reversed(range(len(weights))):
            kept = np.arange(len(weights)) != rule
            fewer = rules._replace(label=rules.label[kept], code=rules.code[kept], levels=rules.levels[kept])
            if kept.any() and self.judge(fewer, weights[None, kept])[0] >= least_return:
                rules, weights = fewer, weights[kept]
        for index in np.argsort(np.abs(weights), axis=None)[weights.size - np.count_nonzero(weights) :]:
            plainer = weights.copy()
            plainer.flat[index] = 0.0
            if index % weights.shape[2] and self.judge(rules, plainer[None])[0] >= least_return:
                weights = plainer
        return LinearPolicy(rules, weights)

    def visited(self, policy: LinearPolicy) -> Floats:
        """The inputs at each step of the policy's imagined episodes."""
        trace = np.full((self._horizon, JUDGING_EPISODES, len(policy.rules.inputs)), np.nan, np.float32)
        self._returns(policy.rules, policy.weights[None], self._judged_starts, self._errors[: self._horizon], trace)
        return trace[~np.isnan(trace[:, :, 0])].astype(np.float64)

    def _returns(
        self, rules: Rules, weights: Floats, starts: Singles, errors: Singles, trace: Singles = _NO_TRACE
    ) -> Floats:
        lanes = np.ascontiguousarray(np.moveaxis(weights.astype(np.float32), 0, -1).repeat(starts.shape[1], axis=-1))
        states = np.ascontiguousarray(np.tile(starts, len(weights)))
        returns = imagine(self._model, rules, lanes, states, errors, trace)
        return np.nan_to_num(returns.reshape(len(weights), -1).mean(axis=1, dtype=np.float64), nan=-np.inf)
