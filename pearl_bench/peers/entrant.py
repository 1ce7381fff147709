"""The peers: the algorithms of Stable-Baselines3 and sb3-contrib. They need the `ppo` or the `outside` extra."""

import copy
import importlib
from collections.abc import Callable
from statistics import fmean
from typing import Any

import gymnasium as gym
import torch
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from pearl_bench.peers.relaxed import Relaxed
from pearl_bench.peers.zoo import PEERS, SETTINGS
from pearl_ros.envs.adapter import reported_success
from pearl_ros.envs.episodes import Episode
from pearl_ros.learning.evaluation import Evaluation

Env = gym.Env[Any, Any]
# PPO is checked at every second update, and the others after this many steps.
_UPDATES_PER_CHECK, _STEPS_PER_CHECK = 2, 500
_LONGEST_EPISODE = 10_000
_EVALUATION_SEEDS = 2**31


class Tally:
    """The steps and the episodes of all of a peer's environments together."""

    def __init__(self) -> None:
        self.steps = self.episodes = 0
        self.finished: list[Episode] = []


class Counted(gym.Wrapper[Any, Any, Any, Any]):
    """Adds its steps and episodes to `tally`."""

    def __init__(self, env: Env, tally: Tally) -> None:
        super().__init__(gym.wrappers.TimeLimit(env, _LONGEST_EPISODE))
        self._tally, self._length, self._reward = tally, 0, 0.0

    def step(self, action: Any) -> Any:
        result = _, reward, terminated, truncated, info = self.env.step(action)
        self._length, self._reward = self._length + 1, self._reward + float(reward)
        self._tally.steps += 1
        if terminated or truncated:
            self.end_episode(reported_success(info))
        return result

    def end_episode(self, success: bool | None = None) -> None:
        if self._length:
            tally = self._tally
            tally.finished.append(Episode(tally.episodes, tally.steps, self._length, self._reward, success, 0))
            tally.episodes, self._length, self._reward = tally.episodes + 1, 0, 0.0


class PeerEntrant:
    """A peer with the Zoo's settings, where it has some for the task. Otherwise it has its defaults, on `Relaxed`.

    Args:
        new_env: Makes an environment to learn in.
        env_id: The task's name in Gymnasium.
        seed: The peer's.
        settings: `learner` names the peer. The others are laid over the Zoo's.
        action_slots: As for `Pearl`.
    """

    leaves = None

    def __init__(
        self, new_env: Callable[[], Env], env_id: str, seed: int, settings: dict[str, Any], action_slots: Any = None
    ) -> None:
        torch.set_num_threads(1)
        tuned = SETTINGS.get((settings["learner"], env_id), {})
        settings = copy.deepcopy({**tuned, **settings})
        module, name = PEERS[settings.pop("learner")]
        self._as_seen: Callable[[Env], Env] = (lambda env: env) if tuned else (lambda env: Relaxed(env, action_slots))
        self._seed, self._tally, self._planned_steps = seed, Tally(), settings.pop("n_timesteps", 0)
        self._envs = [Counted(self._as_seen(new_env()), self._tally) for _ in range(settings.pop("n_envs", 1))]
        envs: VecEnv = DummyVecEnv([lambda env=env: env for env in self._envs])  # type: ignore[misc]
        if settings.pop("normalize", False):
            envs = VecNormalize(envs, gamma=settings.get("gamma", 0.99))
        if settings.pop("her", False):
            settings["replay_buffer_class"] = HerReplayBuffer
        for key in settings.pop("falling", ()):
            settings[key] = LinearSchedule(settings[key], 0.0, 1.0)
        policy = "MultiInputPolicy" if isinstance(envs.observation_space, gym.spaces.Dict) else "MlpPolicy"
        self._model = getattr(importlib.import_module(module), name)(policy, envs, seed=seed, device="cpu", **settings)
        on_policy = hasattr(self._model, "rollout_buffer")
        self._interval = _UPDATES_PER_CHECK * self._model.n_steps * len(self._envs) if on_policy else _STEPS_PER_CHECK

    @property
    def version(self) -> int:
        return int(max(self._tally.steps - 1, 0) // self._interval)

    @property
    def weights(self) -> int:
        """Of the networks that choose an action. Critics do not count."""
        policy = self._model.policy
        if hasattr(policy, "mlp_extractor"):
            parts = [policy.mlp_extractor.policy_net, policy.action_net]
        else:
            parts = [policy.q_net] if hasattr(policy, "q_net") else [policy.actor]
        return sum(each.numel() for part in parts for each in part.parameters())

    def learn(self, steps: int, episodes: int | None, on_episodes: Callable[[list[Episode]], bool]) -> None:
        tally = self._tally

        def goes_on(*_: Any) -> bool:
            for env in self._envs if tally.steps >= steps else ():
                env.end_episode()
            finished, tally.finished = tally.finished, []
            stop = bool(finished) and on_episodes(finished)
            return not (stop or tally.steps >= steps or (episodes is not None and tally.episodes >= episodes))

        # Schedules run over the Zoo's steps, however soon the trial ends.
        self._model.learn(max(steps, self._planned_steps), callback=goes_on)

    def evaluate(self, env: Env, episodes: int) -> Evaluation:
        tally, scaling = Tally(), self._model.get_vec_normalize_env()
        judge = Counted(self._as_seen(env), tally)
        for index in range(episodes):
            observation, _ = judge.reset(seed=_EVALUATION_SEEDS + 1000 * self._seed + index)
            while tally.episodes == index:
                observation = scaling.normalize_obs(observation) if scaling else observation
                observation, *_ = judge.step(self._model.predict(observation, deterministic=True)[0])
        played = tally.finished
        judged = any(each.success is not None for each in played)
        success = fmean(bool(each.success) for each in played) if judged else None
        return Evaluation(success, fmean(each.reward for each in played), fmean(each.steps for each in played))
