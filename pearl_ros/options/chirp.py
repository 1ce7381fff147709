"""The CHiRP agent."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction.arrays import Arrays, new_rng, prefixed, section
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.envs.adapter import Adapter, FlatEnv
from pearl_ros.envs.episodes import Episode
from pearl_ros.envs.handle import EnvHandle
from pearl_ros.envs.making import EnvOrId, as_env
from pearl_ros.errors import PearlError
from pearl_ros.learning.demonstrations.sources import read_log
from pearl_ros.learning.pearl import whole_number
from pearl_ros.learning.storage import StrPath, read_archive, write_archive
from pearl_ros.options.demonstrations import UNREAD, held_for_later, show
from pearl_ros.options.execution.solver import Solver
from pearl_ros.options.execution.stated import StatedSolver
from pearl_ros.options.execution.task import OutOfSteps, Task
from pearl_ros.options.goals import Condition, GoalLike, judging, read_expression, read_goal
from pearl_ros.options.learners.protocol import OptionLearner
from pearl_ros.options.learners.replay import ReplayOptions
from pearl_ros.options.learners.td import TdOptions
from pearl_ros.options.library import Library
from pearl_ros.options.roles.library import RoleLibrary
from pearl_ros.options.settings import ChirpSettings, parse_chirp_settings
from pearl_ros.policy.chain import Chain, ChainPolicy
from pearl_ros.policy.option import Option
from pearl_ros.policy.predict import PolicyState, predict

DEFAULT_BUDGET = 1_500_000
# Keeps the seeds of a task's episodes apart from the learner's own draws.
_EPISODES, _STATED_GOAL = 2, 4


class Result(NamedTuple):
    """The outcome of `Chirp.solve`.

    Attributes:
        solved: Whether the plan passed its checks. If not, the budget ran out and the policy should not be trusted.
        steps: Every step that was taken, including the checks.
        chain: The plan's options, in the order in which they run.
        reused: How many of those options were known before this task.
    """

    solved: bool
    steps: int
    chain: tuple[Option, ...]
    reused: int


class Chirp:
    """An agent that solves a sequence of tasks in one world, reusing what it learnt as options.

    An option is a sub-policy with a start condition and an end condition. For each task the agent plans a chain of
    known options, and learns only the missing parts. All tasks must have the same observation and action spaces.

    Args:
        seed: The seed of every random choice. Equal seeds give equal results on equal tasks.
        **settings: The agent's settings, such as `learner` and `transfer`. docs/configuration.md lists them.

    Attributes:
        steps: The number of environment steps taken in all tasks.
        episodes: The number of episodes in all tasks.
        tasks: The number of tasks begun.
        ways_back: Options that lead back to the last task's chain after an unexpected change of context.
    """

    def __init__(self, seed: int = 0, **settings: Any) -> None:
        self.seed = whole_number("seed", seed)
        self.settings: ChirpSettings = parse_chirp_settings(settings)
        self.steps = self.episodes = self.tasks = 0
        self._chain: tuple[Option, ...] = ()
        self.ways_back: tuple[Option, ...] = ()  # to the chain, from contexts that it has no option for
        self.entry_suffices = False  # whether the last task's environment never ended it, so that its box did
        self.adapter: Adapter | None = None
        self._learner: OptionLearner | None = None
        self._unread: list[Any] = []  # demonstrations that came before any environment

    @property
    def chain(self) -> tuple[Option, ...]:
        """The last task's options, in the order in which they run."""
        return self._chain

    @chain.setter
    def chain(self, options: tuple[Option, ...]) -> None:
        self._chain, self.ways_back = options, self.library.ways_back(options)

    @property
    def library(self) -> Library:
        """The options and the universal CAT. Solving changes it: copy it to keep it."""
        return self._begun().library

    @property
    def options(self) -> list[Option]:
        """All the options in the library. Print one to see where it starts and ends."""
        return [] if self._learner is None else self.library.all_options

    @property
    def signature(self) -> Signature:
        """The names and ranges of the state variables and of the actions' parameters."""
        return self.library.universal.signature

    @property
    def n_abstract_states(self) -> int:
        """The leaves of the universal CAT."""
        return 1 if self._learner is None else self.library.universal.n_abstract_states

    def solve(
        self,
        env: EnvOrId,
        goal: GoalLike | None = None,
        budget: int = DEFAULT_BUDGET,
        on_episodes: Callable[[list[Episode]], bool | None] | None = None,
    ) -> Result:
        """Solve one task, by planning with known options and learning those that are missing.

        An exception from the environment is passed on, and what was learnt until then is kept.

        Args:
            env: A Gymnasium environment, or its id.
            goal: An expression, a function from an observation to a bool, or a `Box`. By default `env.unwrapped.goal`.
                With an expression or a function, an episode succeeds and ends as soon as it holds. A function is also
                called on stored and imagined observations, so it must depend on its argument alone. It is not saved. A
                `Box` includes both ends. An episode succeeds if the environment ends it with `is_success` inside the
                box, or within a tenth of each variable's range of it. Without `is_success`, any ending in the box
                counts. If the box has been searched and no episode ever ends there, entering it counts.
            budget: The most steps to take, including the checks of the finished plan.
            on_episodes: A function that is given a list with each episode as it ends. It ends the task unsolved by
                returning True.

        Returns:
            Whether the task was solved, in how many steps, and with which options.
        """
        env = as_env(env)
        adapter, budget = self.adapter_for(env), whole_number("budget", budget)
        given = getattr(env.unwrapped, "goal", None) if goal is None else goal
        target = read_goal(given, adapter.signature, env.observation_space)
        if self._unread:
            self.learn_from([], env)
        self.adapter, self._learner = adapter, self._carried_over(adapter.signature)
        number, self.tasks, self.chain = self.tasks, self.tasks + 1, ()
        learner, library, known = self._learner, self.library, {option.number for option in self.options}
        library.bound, library.goal_expression = [], " ".join(given.split()) if isinstance(given, str) else ""
        learner.begin_task(number)

        def on_episode(steps: int, reward: float, won: bool) -> bool | None:
            self.steps += steps
            self.episodes += 1
            return on_episodes and on_episodes(
                [Episode(self.episodes - 1, self.steps, steps, reward, won, self.n_abstract_states)]
            )

        judged, box = judging(env, target, adapter.signature)
        handle, seeds = EnvHandle(judged, adapter, self.settings.horizon), new_rng(self.seed, number, _EPISODES)
        task, solved = Task(handle, library, box, budget, seeds, learner.remember, on_episode), False
        solver: Solver | StatedSolver = Solver(task, learner, self.settings)
        if isinstance(target, Condition):
            solver = StatedSolver(task, learner, self.settings, target, new_rng(self.seed, number, _STATED_GOAL))
        try:
            with suppress(OutOfSteps):
                solver.solve()
                library.note_solved(number, solver.chain, solver.failed)
                solved = True
        finally:
            self.chain, self.entry_suffices = tuple(solver.chain), task.entry_suffices
            task.end_episode()
        return Result(solved, handle.steps, self.chain, sum(option.number in known for option in self.chain))

    def recall(self, numbers: Sequence[int], goal: object) -> bool:
        """Make an earlier task's chain the present one, with its options as they are now.

        Those with arguments are bound afresh, which needs the task's `goal` as an expression.

        Returns:
            Whether the chain is whole. An option that has been removed since leaves a gap.
        """
        library, strategy = self.library, None
        by_number = {option.number: option for option in library.options}
        if isinstance(goal, str) and not by_number.keys() >= set(numbers):
            strategy = library.roles.bind(read_expression(goal, self.signature), self.signature)
        library.bound = strategy.legs if strategy else []
        known = [by_number[number] for number in numbers if number in by_number]
        self.chain = tuple(strategy.chain if strategy else known)
        return strategy is not None or len(known) == len(numbers)

    def learn_from(self, episodes: Any, env: EnvOrId | None = None) -> Chirp:
        """Learn from demonstrations of any goal, without taking a step.

        Args:
            episodes: Anything that `Pearl.learn_from` takes.
            env: The environment to check them against, or its id. Without it, a new agent checks them at its first
                task, and cannot be saved until then.

        Returns:
            The agent itself.
        """
        episodes = held_for_later(episodes, self.settings)
        if (adapter := self.adapter if env is None else self.adapter_for(as_env(env))) is None:
            self._unread += episodes
            return self
        episodes, self._unread = self._unread + episodes, []
        log = read_log(episodes, adapter)
        self.adapter, self._learner = adapter, self._learner or self._new_learner(adapter.signature)
        show(self._learner, log)
        return self

    def policy(self) -> ChainPolicy:
        """Return the last task's chain of options, as a function from an observation to an action.

        Take a new one for each episode. It is repeatable. If the task was not solved, the chain may be incomplete.
        """
        return ChainPolicy(self.library.start(self.greedy_chain()), self._last_adapter())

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
        return predict(self.policy, self._last_adapter().observation_space, observation, state, episode_start)

    def greedy_chain(self) -> Chain:
        """What `policy` follows. With no option to go by, that is the first action."""
        if self.chain:
            return Chain(self.chain, True, self.ways_back)
        return Chain([Option.anywhere(SpaCat.coarsest(self.signature))], True)

    def adapter_for(self, env: gym.Env[Any, Any]) -> Adapter:
        """The adapter to `env`. Refuses an environment whose spaces are not those of the earlier tasks."""
        slots = None if isinstance(env.unwrapped, FlatEnv) else self.settings.action_slots
        learnt = None if self._learner is None else self.signature
        adapter = Adapter(env, slots, learnt)
        if learnt is not None and (differences := learnt.differences(adapter.signature)):
            raise PearlError(
                f"The tasks of a stream must share their spaces, and the agent's do not match this one's: "
                f"{'; '.join(differences)}. Use a new Chirp for it."
            )
        return adapter

    def save(self, path: StrPath) -> None:
        """Save the agent, so that a loaded copy acts and solves further tasks exactly as this one would.

        Args:
            path: The file to write. It is replaced atomically, and contains no pickle.
        """
        if self._unread:
            raise PearlError(UNREAD)
        counts = {"seed": self.seed, "steps": self.steps, "episodes": self.episodes, "tasks": self.tasks}
        header = {"settings": self.settings.model_dump(), **counts}
        arrays: Arrays = {}
        if self._learner is not None and self.adapter is not None:
            header["library"], arrays = self.library.stored()
            arrays |= prefixed("learner", self._learner.to_arrays())
            header |= {"signature": self.signature.model_dump(), "spaces": self.adapter.stored_spaces()}
            header |= {name: [option.number for option in getattr(self, name)] for name in ("chain", "ways_back")}
            header["entry_suffices"] = self.entry_suffices
        write_archive(path, "CHiRP", header, arrays)

    @classmethod
    def load(cls, path: StrPath, env: EnvOrId | None = None) -> Chirp:
        """Load a saved agent, ready for its next task.

        Args:
            path: A file that `save` wrote, or a run folder's `agent.pearl`.
            env: An environment with the same spaces, or its id. With one, `policy` uses its forms of observation and
                action.

        Raises:
            PearlError: If the file is damaged or of a newer format, or the spaces differ.
        """
        with read_archive(path, "CHiRP") as (header, arrays):
            if header["format_version"] == 1 and "library" in header:
                # It had no ways back and took its sensors to be exact, and must go on acting as it did.
                header |= {"ways_back": [], "spaces": None}
                header["library"] |= {"is_forked": True, "roles": "{}", "n_bound": 0, "goal_expression": ""}
                header["library"]["options"] = [each | {"leaves": []} for each in header["library"]["options"]]
                arrays["changes.noise"] = arrays["changes.precision"] = np.zeros_like(arrays["changes.travel"])
            agent = cls(header["seed"], **header["settings"])
            agent.steps, agent.episodes, agent.tasks = (
                operator.index(header[key]) for key in ("steps", "episodes", "tasks")
            )
            if "library" in header:
                agent._learner = agent._new_learner(Signature.model_validate(header["signature"]))
                agent.library.restore(header["library"], arrays)
                agent._learner.restore(section("learner", arrays))
                agent._chain, agent.ways_back = agent.library.legs(header["chain"], header["ways_back"])
                agent.adapter = Adapter.restored(agent.signature, header["spaces"])
                agent.entry_suffices = bool(header["entry_suffices"])
        if env is not None:
            agent.adapter = agent.adapter_for(as_env(env))
        return agent

    def _begun(self) -> OptionLearner:
        if self._learner is None:
            raise PearlError("This agent has had no task yet. Call solve(env, goal=...) first.")
        return self._learner

    def _last_adapter(self) -> Adapter:
        self._begun()
        assert self.adapter is not None  # whatever has had a task has had an environment
        return self.adapter

    def _carried_over(self, signature: Signature) -> OptionLearner:
        """The learner for the next task, with as much of the past as `transfer` allows."""
        if self._learner is None:
            return self._new_learner(signature)
        if self.settings.transfer == "none":
            learner = self._new_learner(signature)
            learner.library.next_number = self.library.next_number  # earlier tasks' records name options by number
            return learner
        if self.settings.transfer == "experience":
            self.library.options, self.library.roles = [], RoleLibrary()
        return self._learner

    def _new_learner(self, signature: Signature) -> OptionLearner:
        if self.settings.learner == "td":
            return TdOptions(signature, self.settings, self.seed)
        return ReplayOptions(signature, self.settings, self.seed)
