"""PEARL, Algorithm 1: learning and refinement phases in turn."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Floats, new_stream, prefixed, section
from pearl_ros.abstraction.integrity import require, require_layout
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.uniform import initial_abstraction
from pearl_ros.learning.episodes import LOG_WIDTH, SUCCESS
from pearl_ros.learning.link import Link
from pearl_ros.learning.settings import TdSettings
from pearl_ros.learning.td.episodes import LONGEST_TRACE, RECENT_STATES, ErrorLog, Model, Rule, run_episodes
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
        self._stream = new_stream(seed)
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

    def run(self, link: Link, max_steps: int, max_episodes: int) -> Floats:
        """Learn until the next refinement at most, and return the episode log."""
        spacat, settings = self.spacat, self.settings
        model = Model(
            spacat.tree,
            spacat.actions,
            spacat.ranges,
            spacat.visits,
            self._log,
            *self._trace,
            self._epsilon,
            self._stream,
        )
        episodes = np.zeros((min(max_episodes, settings.n_refine - self._phase_episodes), LOG_WIDTH))
        episodes = episodes[: run_episodes(link.wires, model, self._rule, max_steps, episodes)]
        self._phase_episodes += len(episodes)
        self._phase_wins += int(episodes[:, SUCCESS].sum())
        if self._phase_episodes == settings.n_refine:
            beta = max(settings.beta_min, 1 - settings.beta_decay * self.revision)
            share = share_to_refine(float(self._epsilon[0]), self._phase_wins / self._phase_episodes)
            refine(spacat, self._log, settings, beta, share)
            self.revision += 1
            self._begin_phase()
        return episodes

    def to_arrays(self) -> Arrays:
        log = self._log._asdict()
        log.update({name: log[name][: self._log.n_states[0]] for name in _RECENT_FIELDS})
        return {
            **prefixed("spacat", self.spacat.to_arrays()),
            **prefixed("log", log),
            "stream": self._stream,
            "epsilon": self._epsilon,
            "counters": np.array([self.revision, self._phase_episodes, self._phase_wins]),
        }

    def restore(self, arrays: Arrays) -> None:
        self.spacat = SpaCat.from_arrays(self.spacat.signature, section("spacat", arrays))
        self._begin_phase()
        self._stream[:], self._epsilon[:] = arrays["stream"], arrays["epsilon"]
        require_layout(np.int64, (3,), arrays["counters"])
        self.revision, self._phase_episodes, self._phase_wins = arrays["counters"].tolist()
        require(0 <= self._phase_episodes < self.settings.n_refine, "its count of episodes is out of range")
        stored = section("log", arrays)
        logged = min(int(stored["n_states"][0]), RECENT_STATES)
        for name, array in self._log._asdict().items():
            array[: logged if name in _RECENT_FIELDS else None] = stored[name]

    def _begin_phase(self) -> None:
        self._log = ErrorLog.empty(self.spacat.actions, len(self.spacat.signature.variables))
        self._phase_episodes = self._phase_wins = 0
