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
from pearl_ros.learning.migration import migrated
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
    """A reinforcement-learning agent whose policy is a small tree that can be read as rules.

    It learns one task, and uses only the environment's `reset` and `step`.

    Args:
        env: A Gymnasium environment, or its id.
        seed: The seed of every random choice, including each episode's. Equal seeds give equal trees.
        variable_names: A name for each number of an observation, to use instead of the environment's own.
        **settings: The learner's settings, such as `learner`, `features` and `max_leaves`. docs/configuration.md lists
            them.

    Attributes:
        steps: The number of environment steps taken so far.
        episodes: The number of training episodes so far.
        settings: All of the learner's settings, including defaults.

    Raises:
        PearlError: If a setting is wrong, or the environment's spaces are not supported.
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
        """The environment that the agent learns in."""
        return self._env

    @property
    def adapter(self) -> Adapter:
        """Translates the environment's observations and actions."""
        return self._adapter

    @property
    def signature(self) -> Signature:
        """The names and ranges of the state variables and of the actions' parameters."""
        return self._adapter.signature

    @property
    def spacat(self) -> SpaCat:
        """The policy tree (a SPA-CAT). Further learning changes it, so copy it to keep it."""
        return self._learner.spacat

    @property
    def revision(self) -> int:
        """A counter that grows whenever the policy tree changes."""
        return self._learner.revision

    @property
    def n_abstract_states(self) -> int:
        """The number of leaves in the policy tree."""
        return self.spacat.n_abstract_states

    def learn(
        self,
        steps: int,
        episodes: int | None = None,
        on_episodes: Callable[[list[Episode]], bool | None] | None = None,
        callback: Callback | Sequence[Callback] | None = None,
        until: float | None = None,
    ) -> Pearl:
        """Train for `steps` environment steps, or until another argument ends the call.

        Call it again to continue. Each call starts a new episode, unless the previous call was too short to finish one
        and nobody has used `env` since, judging by its random generator and its `TimeLimit`. The call then continues
        that episode, and reports its own part as an episode.

        An exception from the environment is passed on. That step is not learnt from, and `learn` can be called again.

        Args:
            steps: The most steps to take.
            episodes: The most episodes to play.
            on_episodes: A function of the list of episodes that have ended since it was last called. It stops learning
                by returning True. With a compiled simulator, it is faster than `callback`.
            callback: A function `callback(agent, episode)`, or a list of them, called after each episode. It may read
                or save the agent. As in Stable-Baselines3, it stops learning by returning False.
            until: Stop once the policy's trials show this success rate with 95% confidence. That takes 25 successes in
                a row for 0.9, 52 for 0.95, and 200 for 0.99 or more. The `td` learner runs no trials, so its latest 200
                episodes count instead. The environment must report `info["is_success"]`.

        Returns:
            The agent itself.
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
        """Learn from demonstrations or logged episodes, without taking a step.

        Rewards and successes are used as they were logged, so they should be those of this agent's task. A parameter
        that is outside its range by up to 1% of the range is clipped.

        Args:
            episodes: A Minari dataset or its folder; a recording's folder or one of its files; an earlier run's folder;
                or an iterable of episodes. Each episode is an object or a dict with `observations` (one more than the
                rest), `actions`, `rewards`, `terminations`, `truncations` and optionally `infos`, in the forms that the
                environment uses. Without `infos`, the best endings count as successes.

        Returns:
            The agent itself.

        Raises:
            PearlError: If the learner is `td`, or any step does not fit the spaces. The message counts episodes and
                steps from 0, and the agent is left unchanged.
        """
        if not isinstance(self._learner, ReplayLearner):
            raise PearlError(NO_REPLAY_BUFFER)
        if (shown := read_log(episodes, self._adapter)).buffer.n_rows:
            self._frozen = self._open = None
            self._learner.learn_from(shown)
        return self

    def policy(self) -> Policy:
        """Return the current greedy policy, as a function from an observation to an action.

        Take a new one for each episode. It draws parameters from a fixed random sequence, so it is repeatable.
        """
        if self._frozen is None:
            self._frozen = self.spacat.copy()
        return Policy(self._frozen, self._adapter)

    def predict(
        self, observation: Any, state: PolicyState | None = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, PolicyState]:
        """Return the greedy action for an observation, as Stable-Baselines3's agents do.

        Args:
            observation: One observation, or a batch from a vectorised environment.
            state: What the previous call returned. With it, each environment gets exactly the actions of its own
                `policy()`. Without it, every call is treated as the first step of an episode.
            episode_start: For each environment, whether this observation begins an episode.
            deterministic: Has no effect, since the policy is always repeatable.

        Returns:
            The action and the next `state`. A batch of actions is an array or, for `OneOf`, `Tuple` and `Dict` spaces,
                a tuple with one action for each environment.
        """
        return predict(self.policy, self._adapter.observation_space, observation, state, episode_start)

    def evidence(self) -> Evidence:
        """Return the tree and the stored steps, which `diagnose` uses to explain a failure."""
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
        """Save the agent, so that a loaded copy acts and learns exactly as this one would.

        Args:
            path: The file to write. It is replaced atomically, and contains no pickle.
        """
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
        """Load a saved agent.

        Args:
            path: A file that `save` wrote, or a run folder's `agent.pearl`.
            env: An environment with the same spaces, or its id. Without one, the agent can act but cannot learn.

        Raises:
            PearlError: If the file is damaged or of a newer format, or the spaces differ.
        """
        with read_archive(path, "PEARL") as (header, arrays):
            agent = cls(FlatEnv(Signature.model_validate(header["signature"])), header["seed"], **header["settings"])
            agent.steps, agent.episodes = operator.index(header["steps"]), operator.index(header["episodes"])
            agent._adapter = Adapter.restored(agent.signature, header.get("spaces"))
            agent._variable_names = agent.signature.names if header.get("named") else None
            is_replay = isinstance(agent._learner, ReplayLearner)
            agent._learner.restore(migrated(arrays, header["format_version"]) if is_replay else arrays)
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
