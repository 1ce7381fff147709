"""PEARL, Algorithm 1: learning and refinement phases in turn."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Floats, new_rng, prefixed, section
from pearl_ros.abstraction.integrity import require, require_layout
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.uniform import initial_abstraction
from pearl_ros.envs.episodes import LOG_WIDTH, SUCCESS
from pearl_ros.envs.handle import WON, EnvHandle
from pearl_ros.envs.target import ARRIVED, Target
from pearl_ros.learning.settings import TdSettings
from pearl_ros.learning.td.episodes import (
    LONGEST_TRACE,
    RECENT_STATES,
    ErrorLog,
    Model,
    Rule,
    decay_epsilon,
    run_episode,
    run_episodes,
)
from pearl_ros.learning.td.refinement import refine, share_to_refine

_RECENT_FIELDS = ("states", "rows", "targets")


class TdLearner:
    """The paper's learner. `revision` counts its refinements."""

    def __init__(self, signature: Signature, settings: TdSettings, seed: int) -> None:
        self.settings = settings
        self.spacat = initial_abstraction(
            signature, settings.initial_splits, settings.initial_action_splits, settings.sampling
        )
        self.revision = 0
        self._rng = new_rng(seed)
        self._epsilon = np.ones(1)
        self._trace = np.zeros(LONGEST_TRACE, np.int64), np.zeros(LONGEST_TRACE)
        self._rule = Rule(
            settings.alpha,
            settings.gamma,
            settings.trace_decay,
            settings.epsilon_min,
            settings.epsilon_decay,
            settings.sampling == "midpoint",
        )
        self._begin_phase()

    def run(self, handle: EnvHandle, max_steps: int, max_episodes: int) -> Floats:
        """Learn until the next refinement at most, and return the episode log."""
        episodes = np.zeros((min(max_episodes, self.settings.n_refine - self._phase_episodes), LOG_WIDTH))
        episodes = episodes[: run_episodes(handle.compiled, self._model(), self._rule, max_steps, episodes)]
        self._count(len(episodes), int(episodes[:, SUCCESS].sum()))
        return episodes

    def start_from(self, spacat: SpaCat, epsilon: float) -> None:
        """Go on from another tree and its Q-values, which learning will change."""
        self.spacat, self._epsilon[0] = spacat, epsilon
        self._begin_phase()

    def run_option(self, handle: EnvHandle, target: Target, max_steps: int) -> int:
        """Learn from one episode of an option's MDP, which starts where the link is now. Returns its last status."""
        status = run_episode(handle.compiled, self._model(), self._rule, handle.steps + max_steps, target)
        decay_epsilon(self._epsilon, self._rule)
        self._count(1, status in (WON, ARRIVED))
        return status

    @property
    def recent_states(self) -> Floats:
        """The states that steps were taken from since the last refinement, or the latest of them."""
        return self._log.states[: self._log.n_states[0]]

    def to_arrays(self) -> Arrays:
        log = self._log._asdict()
        log.update({name: log[name][: self._log.n_states[0]] for name in _RECENT_FIELDS})
        return {
            **prefixed("spacat", self.spacat.to_arrays()),
            **prefixed("log", log),
            "stream": self._rng,
            "epsilon": self._epsilon,
            "counters": np.array([self.revision, self._phase_episodes, self._phase_wins]),
        }

    def restore(self, arrays: Arrays) -> None:
        self.spacat = SpaCat.from_arrays(self.spacat.signature, section("spacat", arrays))
        self._begin_phase()
        self._rng[:], self._epsilon[:] = arrays["stream"], arrays["epsilon"]
        require_layout(np.int64, (3,), arrays["counters"])
        self.revision, self._phase_episodes, self._phase_wins = arrays["counters"].tolist()
        require(0 <= self._phase_episodes < self.settings.n_refine, "its count of episodes is out of range")
        stored = section("log", arrays)
        logged = min(int(stored["n_states"][0]), RECENT_STATES)
        for name, array in self._log._asdict().items():
            array[: logged if name in _RECENT_FIELDS else None] = stored[name]

    def _model(self) -> Model:
        spacat = self.spacat
        tables = spacat.tree, spacat.actions, spacat.ranges, spacat.visits
        return Model(*tables, self._log, *self._trace, self._epsilon, self._rng)

    def _count(self, episodes: int, wins: int) -> None:
        """Refine, if these episodes end a learning phase."""
        settings = self.settings
        self._phase_episodes += episodes
        self._phase_wins += wins
        if self._phase_episodes == settings.n_refine:
            beta = max(settings.beta_min, 1 - settings.beta_decay * self.revision)
            share = share_to_refine(float(self._epsilon[0]), self._phase_wins / self._phase_episodes)
            refine(self.spacat, self._log, settings, beta, share)
            self.revision += 1
            self._begin_phase()

    def _begin_phase(self) -> None:
        self._log = ErrorLog.empty(self.spacat.actions, len(self.spacat.signature.variables))
        self._phase_episodes = self._phase_wins = 0
