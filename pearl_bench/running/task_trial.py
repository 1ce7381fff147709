"""One learner on one task, with greedy checks between its episodes that it never learns of.

Checks run in a second environment. The default learner is checked whenever its tree changes, `td` every `n_refine`
episodes, PPO every second update, and other peers every 500 steps. A check stops after eleven episodes if it has lost
them all, or misses a target return by 40% of its size. Once one has passed, checks are at least 15% more steps apart.
"""

import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Protocol

import gymnasium as gym

from pearl_bench.figures import CHECK_EPISODES, CHECK_WINS, Outcome
from pearl_bench.running.stopwatch import ActionTimer, Stopwatch
from pearl_bench.suites.demonstrators import demonstrate
from pearl_bench.suites.trials import Rules
from pearl_bench.suites.variations import VARIATIONS
from pearl_ros import Pearl
from pearl_ros.envs.episodes import Episode
from pearl_ros.learning.evaluation import Evaluation, evaluate
from pearl_ros.learning.settings import TdSettings
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import Config
from pearl_ros.runs.demonstrations import show_demonstrations

# Once the task is solved, checks only draw the curve, so the steps must grow by this factor between them.
_LATER_GROWTH = 1.15
# A mean return is far short if it misses the target by this share of that.
_FAR_SHORT = 0.4
_WHEN_SOLVED = ("steps_to_solve", "episodes_to_solve", "leaves_when_solved", "cpu_seconds_to_solve")


class Entrant(Protocol):
    """A learner as a trial sees it. A check is due whenever `version` has changed."""

    @property
    def version(self) -> int: ...

    @property
    def leaves(self) -> int | None: ...

    @property
    def weights(self) -> int | None: ...

    def learn(self, steps: int, episodes: int | None, on_episodes: Callable[[list[Episode]], bool]) -> None: ...

    def evaluate(self, env: gym.Env[Any, Any], episodes: int) -> Evaluation:
        """Fewer episodes are the first of more."""


class PearlEntrant:
    weights = None

    def __init__(self, env: gym.Env[Any, Any], seed: int, settings: dict[str, Any]) -> None:
        self._agent = Pearl(env, seed, **settings)
        if self._agent.settings.refinement == "flexible":
            import sklearn.svm  # noqa: F401  (or its loading would be timed as learning)

    def watch(self, env: gym.Env[Any, Any], config: Config, rules: Rules) -> "PearlEntrant":
        """Learn from the trial's demonstrations, if it has any."""
        show_demonstrations(self._agent, env, config)
        if rules.shown_by:
            self._agent.learn_from(demonstrate(env, rules.shown_by, self._agent.seed))
        return self

    @property
    def version(self) -> int:
        """td's policy changes at every step, so it is checked as often as it refines, as the authors do."""
        agent = self._agent
        return agent.episodes // agent.settings.n_refine if isinstance(agent.settings, TdSettings) else agent.revision

    @property
    def leaves(self) -> int:
        return self._agent.n_abstract_states

    def learn(self, steps: int, episodes: int | None, on_episodes: Callable[[list[Episode]], bool]) -> None:
        self._agent.learn(steps, episodes, on_episodes)

    def evaluate(self, env: gym.Env[Any, Any], episodes: int) -> Evaluation:
        return evaluate(self._agent, env, episodes, self._agent.seed)


def task_trial(config: Config, rules: Rules, seed: int) -> Outcome:
    variation, timers = VARIATIONS[rules.variation] if rules.variation else None, list[ActionTimer]()
    with ExitStack() as opened:

        def new_env() -> gym.Env[Any, Any]:
            env = opened.enter_context(make_env(config.env))
            env = variation.wrap(env) if variation else env
            if rules.times_actions:
                timers.append(env := ActionTimer(env))
            return env

        judge = opened.enter_context(make_env(config.env))
        judge = variation.wrap(judge) if variation and variation.spaces else judge
        outcome = Course(_entrant(new_env, seed, config, rules), judge, rules).run(config.steps)
    if timers:
        outcome.figures["action_milliseconds"] = timers[0].milliseconds(99)
    return outcome


def _entrant(new_env: Callable[[], gym.Env[Any, Any]], seed: int, config: Config, rules: Rules) -> Entrant:
    if rules.peer is None:
        return PearlEntrant(env := new_env(), seed, config.agent).watch(env, config, rules)
    from pearl_bench.peers.entrant import PeerEntrant

    return PeerEntrant(new_env, config.env.id.rpartition(":")[2], seed, rules.peer, config.agent.get("action_slots"))


class Course:
    """Trains `entrant`, and checks it in `judge`, an environment of its own."""

    def __init__(self, entrant: Entrant, judge: gym.Env[Any, Any], rules: Rules) -> None:
        self._entrant, self._judge, self._rules = entrant, judge, rules
        self._clock = Stopwatch()
        self._points: list[dict[str, float | None]] = []
        self._when_solved: tuple[float | None, ...] = ()
        self._steps = self._episodes = self._checked_version = self._checked_steps = 0
        self._total_reward = self._longest_pause = self._last_episode_at = 0.0

    def run(self, steps: int) -> Outcome:
        if self._entrant.version:  # it has learnt from demonstrations
            self._note(self._check())
        steps *= not (self._rules.until_solved and self._when_solved)
        with self._clock.running():
            self._entrant.learn(steps, self._rules.episodes, self._between)
        final, seconds = self._entrant.evaluate(self._judge, CHECK_EPISODES), self._clock.seconds
        self._note(final)
        is_judged = final.success_rate is not None or self._rules.target.mean_return is not None
        never = (math.inf, math.inf, None, math.inf) if is_judged else (None,) * 4
        figures = {
            **dict(zip(_WHEN_SOLVED, self._when_solved or never, strict=True)),
            **self._points[-1],
            "weights": self._entrant.weights,
            "path_length": final.mean_steps,
            "cpu_seconds": seconds,
            "longest_pause": self._longest_pause,
            "steps_per_cpu_second": self._steps / seconds,
        }
        return Outcome.of(figures, self._points)

    def _between(self, episodes: list[Episode]) -> bool:
        with self._clock.paused():
            # The episode's own steps are counted in, so this errs on the long side.
            self._longest_pause = max(self._longest_pause, self._clock.seconds - self._last_episode_at)
            self._last_episode_at = self._clock.seconds
            self._steps, self._episodes = episodes[-1].total_steps, episodes[-1].index + 1
            self._total_reward += sum(episode.reward for episode in episodes)
            too_soon = bool(self._when_solved) and self._steps < _LATER_GROWTH * self._checked_steps
            if self._entrant.version != self._checked_version and not too_soon:
                self._note(self._check())
        return self._rules.until_solved and bool(self._when_solved)

    def _check(self) -> Evaluation:
        """A policy that loses its first eleven episodes cannot pass, and plays no more. Nor does one far short."""
        first = self._entrant.evaluate(self._judge, CHECK_EPISODES - CHECK_WINS + 1)
        needed = self._rules.target.mean_return
        has_hope = first.success_rate if needed is None else first.mean_reward >= needed - _FAR_SHORT * abs(needed)
        return self._entrant.evaluate(self._judge, CHECK_EPISODES) if has_hope else first

    def _note(self, result: Evaluation) -> None:
        self._checked_version, self._checked_steps = self._entrant.version, self._steps
        if self._rules.target.is_met(result.success_rate, result.mean_reward) and not self._when_solved:
            self._when_solved = self._steps, self._episodes, self._entrant.leaves, self._clock.seconds
        self._points.append(
            {
                "steps": self._steps,
                "episodes": self._episodes,
                "success": result.success_rate,
                "reward": result.mean_reward,
                "training_return": self._total_reward / max(self._episodes, 1),
                "leaves": self._entrant.leaves,
            }
        )
