"""The PEARL agent."""

from __future__ import annotations

import logging
import numbers
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Floats
from pearl_ros.abstraction.expressions import Expression, parse
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.envs.adapter import Adapter, FlatEnv
from pearl_ros.envs.episodes import Episode
from pearl_ros.envs.handle import EnvHandle
from pearl_ros.envs.making import EnvOrId, as_env
from pearl_ros.envs.names import Names
from pearl_ros.errors import PearlError
from pearl_ros.learning.callbacks import Callback, TensorBoard, vouches_for
from pearl_ros.learning.demonstrations.sources import NO_REPLAY_BUFFER, read_log
from pearl_ros.learning.diagnosis import Evidence
from pearl_ros.learning.gate import RECORD_LENGTH
from pearl_ros.learning.migration import replay_from_format_1
from pearl_ros.learning.replay import ReplayLearner
from pearl_ros.learning.settings import ReplaySettings, Settings, TdSettings, parse_settings
from pearl_ros.learning.storage import StrPath, read_archive, write_archive
from pearl_ros.learning.td.learner import TdLearner
from pearl_ros.policy.decide import Policy
from pearl_ros.policy.predict import PolicyState, predict

log = logging.getLogger(__name__)


class Learner(Protocol):
    """What learns a SPA-CAT from episodes."""

    @property
    def spacat(self) -> SpaCat: ...

    @property
    def revision(self) -> int: ...

    def run(self, handle: EnvHandle, max_steps: int, max_episodes: int) -> Floats:
        """Learn from at least one episode, within both limits, and return the episode log."""

    def to_arrays(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None: ...


class Pearl:
    """Learns a SPA-CAT and a policy over it from `env`, by `reset` and `step` alone.

    Args:
        env: A Gymnasium environment, or its id.
        seed: Decides all that is left to chance.
        variable_names: A name for each number of an observation, in place of the environment's own.
        settings: Those of `pearl_ros.learning.settings`, chiefly `learner`, `refinement` and `features`.
    """

    def __init__(self, env: EnvOrId, seed: int = 0, variable_names: Names | None = None, **settings: Any) -> None:
        self.seed = whole_number("seed", seed)
        self.settings: Settings = parse_settings(settings)
        self.steps = 0
        self.episodes = 0
        self._env, self._variable_names = as_env(env), variable_names
        self._adapter = self._read_spaces(self._env)
        self._learner: Learner = (
            TdLearner(self.signature, self.settings, self.seed)
            if isinstance(self.settings, TdSettings)
            else ReplayLearner(self.signature, self.settings, self.seed, _features(self.settings, self.signature))
        )
        self._frozen: SpaCat | None = None
        self._open: tuple[EnvHandle, object] | None = None  # an episode that the last call left, and how it left it

    @property
    def env(self) -> gym.Env[Any, Any]:
        """The environment that it learns in."""
        return self._env

    @property
    def adapter(self) -> Adapter:
        """Translates the environment's observations and actions."""
        return self._adapter

    @property
    def signature(self) -> Signature:
        return self._adapter.signature

    @property
    def spacat(self) -> SpaCat:
        """The tree that the policy uses. Learning changes it: copy it to keep it."""
        return self._learner.spacat

    @property
    def revision(self) -> int:
        """Grows whenever the tree changes."""
        return self._learner.revision

    @property
    def n_abstract_states(self) -> int:
        return self.spacat.n_abstract_states

    def learn(
        self,
        steps: int,
        episodes: int | None = None,
        on_episodes: Callable[[list[Episode]], bool | None] | None = None,
        callback: Callback | Sequence[Callback] | None = None,
        until: float | None = None,
    ) -> Pearl:
        """Take `steps` environment steps; fewer only if another argument ends the call first.

        A call starts a new episode, unless the last one was too short to finish any and nobody has used `env` since.
        What the environment raises passes through. That step is not learnt from, and `learn` can be called again.

        Args:
            steps: The most steps to take.
            episodes: The most episodes to play.
            on_episodes: Is given the episodes that have ended since it was last called. It stops learning with True.
            callback: Is given the agent and each episode as it ends, and may read or save the agent. As in
                Stable-Baselines3, it stops learning by returning False. There may be a list of them.
            until: Stop once the policy's trials vouch for this success rate.
        """
        callbacks = [] if callback is None else list(callback) if isinstance(callback, Sequence) else [callback]
        if not all(map(callable, callbacks)):
            raise PearlError("callback must be a function of the agent and an episode, or a list of those.")
        if until is not None and not (isinstance(until, numbers.Real) and 0 < until <= 1):
            raise PearlError(
                f"until is a success rate, above 0 and at most 1, not {until!r}. To stop at a return, use a callback."
            )
        played: list[Episode] = []

        def between(finished: list[Episode]) -> bool:
            played[:] = [*played, *finished][-RECORD_LENGTH:]
            answers = [each(self, episode) for episode in finished for each in callbacks]
            is_declined = any(isinstance(answer, bool | np.bool_) and not answer for answer in answers)
            is_asked = on_episodes is not None and on_episodes(finished)
            return bool(is_asked or is_declined or (until is not None and vouches_for(self._wins(played), until)))

        with ExitStack() as curves:
            for each in callbacks:
                if isinstance(each, TensorBoard):
                    curves.callback(each.close)
            is_watched = bool(callbacks or until)
            self._learn(steps, episodes, between if is_watched else on_episodes, one_by_one=is_watched)
        if until and played and played[-1].success is None:
            log.warning("`until` had no effect: the environment reported no success. Give it info['is_success'].")
        return self

    def _wins(self, played: list[Episode]) -> Floats:
        """The record of the tree in use. The paper's learner holds no trials, so its episodes stand in for them."""
        if isinstance(self._learner, ReplayLearner) and played[-1].success is not None:
            return self._learner.gate.incumbent.wins
        return np.array([bool(episode.success) for episode in played], np.float64)

    def _learn(
        self, steps: int, episodes: int | None, between: Callable[[list[Episode]], bool | None] | None, one_by_one: bool
    ) -> None:
        if type(self._env) is FlatEnv:
            raise PearlError(
                "This agent was loaded without an environment. To train it, use Pearl.load(path, env=env)."
            )
        last_step = self.steps + whole_number("steps", steps)
        last_episode = sys.maxsize if episodes is None else self.episodes + whole_number("episodes", episodes)
        last_episode = min(last_episode, getattr(self.settings, "max_episodes", None) or sys.maxsize)
        handle, unfinished = self._handle(), True
        while self.steps < last_step and self.episodes < last_episode:
            self._frozen, leaves = None, self.n_abstract_states
            most_episodes, counted = 1 if handle.stepped or one_by_one else last_episode - self.episodes, handle.steps
            try:
                rows = self._learner.run(handle, last_step - self.steps, most_episodes)
            except KeyboardInterrupt:  # it came after the kernel had returned, so those steps were learnt from
                self.steps += handle.steps - counted
                raise
            finished = []
            for length, reward, won in rows.tolist():
                self.steps += int(length)
                success = bool(won) if handle.reports_success else None
                finished.append(Episode(self.episodes, self.steps, int(length), reward, success, leaves))
                self.episodes += 1
            unfinished &= handle.in_episode
            self._open = (handle, handle.fingerprint()) if unfinished else None
            stop = finished and between is not None and between(finished)
            handle.raise_failure()
            if stop:
                break

    def learn_from(self, episodes: Any) -> Pearl:
        """Learn from demonstrations or logs, and take no step. If any part does not fit, nothing is learnt.

        Args:
            episodes: A Minari dataset; the folder of a recording or of an earlier run; or episodes, each an object or a
                dict with `observations`, `actions`, `rewards`, `terminations`, `truncations` and perhaps `infos`.
        """
        if not isinstance(self._learner, ReplayLearner):
            raise PearlError(NO_REPLAY_BUFFER)
        if (shown := read_log(episodes, self._adapter)).buffer.n_rows:
            self._frozen = self._open = None
            self._learner.learn_from(shown)
        return self

    def policy(self) -> Policy:
        """The greedy policy as it is now. It is repeatable; take a fresh one for each episode."""
        if self._frozen is None:
            self._frozen = self.spacat.copy()
        return Policy(self._frozen, self._adapter)

    def predict(
        self, observation: Any, state: PolicyState | None = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, PolicyState]:
        """The greedy action and the next `state`, as Stable-Baselines3's agents give them.

        Args:
            observation: One observation, or a batch from a vectorised environment.
            state: What the last call returned. With it, an episode's actions are those of one `policy()`.
            episode_start: For each environment, whether this observation begins an episode.
            deterministic: Has no effect, since the policy is always repeatable.
        """
        return predict(self.policy, self._adapter.observation_space, observation, state, episode_start)

    def evidence(self) -> Evidence:
        """What it has seen, for `diagnose`."""
        if not isinstance(self._learner, ReplayLearner):
            return Evidence(self.spacat)
        data = self._learner.collector.data
        return Evidence(replace(self.spacat, ranges=data.ranges), data.buffer, data.kinds.noise)

    def adapter_for(self, env: gym.Env[Any, Any]) -> Adapter:
        """The adapter to `env`. Refuses an environment whose spaces are not those that the agent learnt in."""
        adapter = self._read_spaces(env, self.signature)
        if differences := self.signature.differences(adapter.signature):
            raise PearlError(f"The agent's spaces do not match the environment's: {'; '.join(differences)}.")
        return adapter

    def save(self, path: StrPath) -> None:
        """Write all that the agent is, atomically."""
        header = {
            "signature": self.signature.model_dump(),
            "settings": self.settings.model_dump(),
            "spaces": self._adapter.stored_spaces(),
            "named": self._variable_names is not None,
            "seed": self.seed,
            "steps": self.steps,
            "episodes": self.episodes,
        }
        write_archive(path, "PEARL", header, self._learner.to_arrays())

    @classmethod
    def load(cls, path: StrPath, env: EnvOrId | None = None) -> Pearl:
        """A saved agent. Without `env` it can be read and served, but not trained."""
        with read_archive(path, "PEARL") as (header, arrays):
            agent = cls(FlatEnv(Signature.model_validate(header["signature"])), header["seed"], **header["settings"])
            agent.steps, agent.episodes = operator.index(header["steps"]), operator.index(header["episodes"])
            agent._adapter = Adapter.restored(agent.signature, header.get("spaces"))
            agent._variable_names = agent.signature.names if header.get("named") else None
            is_old = header["format_version"] == 1 and isinstance(agent._learner, ReplayLearner)
            agent._learner.restore(replay_from_format_1(arrays) if is_old else arrays)
        if env is not None:
            agent._env = as_env(env)
            agent._adapter = agent.adapter_for(agent._env)
        return agent

    def _handle(self) -> EnvHandle:
        left, self._open = self._open, None
        if left is not None and left[0].fingerprint() == left[1]:
            return left[0]
        return EnvHandle(self._env, self._adapter, self.settings.horizon)

    def _read_spaces(self, env: gym.Env[Any, Any], learnt: Signature | None = None) -> Adapter:
        # A flat environment has had its slots shared out already, by whoever hosts the real one.
        slots = None if isinstance(getattr(env, "unwrapped", None), FlatEnv) else self.settings.action_slots
        if self._variable_names is not None and isinstance(env, gym.Env):
            env = _Named(env, self._variable_names)
        return Adapter(env, slots, learnt)


class _Named(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], variable_names: Names) -> None:
        super().__init__(env)
        if not isinstance(variable_names, list | tuple | Mapping):
            raise PearlError(f"variable_names must be a list of names, not {variable_names!r}.")
        self.variable_names = variable_names


def _features(settings: ReplaySettings, signature: Signature) -> tuple[Expression, ...]:
    features = []
    for name, text in settings.features.items():
        if name in signature.names:
            raise PearlError(f"features: '{name}' is already the name of a variable. Choose another.")
        try:
            features.append(parse(text, signature.names)._replace(text=name))
        except PearlError as error:
            raise PearlError(f"features: {name}: {error}") from None
    return tuple(features)


def whole_number(name: str, value: Any) -> int:
    try:
        if value >= 0 and value == int(value):
            return int(value)
    except (TypeError, OverflowError):
        pass
    raise PearlError(f"{name} must be a whole number, zero or more, not {value!r}.")
