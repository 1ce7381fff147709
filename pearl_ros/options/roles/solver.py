"""One stated goal among things: plan it from the library and check the plan, or else explore and learn more.

What no option can do is taught as one tree, from the stored episodes in which the goal happened to hold.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Rng
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.data.buffer import ReplayBuffer, add_state
from pearl_ros.envs.handle import ENDED, WON
from pearl_ros.learning.explore.collector import Collector
from pearl_ros.learning.registry import EXPLORERS, TEACHERS
from pearl_ros.learning.relational.explorer import RelationalExplorer
from pearl_ros.learning.relational.geometry.history import History
from pearl_ros.learning.relational.scene import Scene
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.options.execution.playing import Played, play_to
from pearl_ros.options.execution.task import Task
from pearl_ros.options.goals import Condition
from pearl_ros.options.learners.replay import ReplayOptions
from pearl_ros.options.roles.discovery import MIN_BELIEF, layout_of
from pearl_ros.options.roles.evidence import CREDIT_OF_OPTIONS, CREDIT_OF_THINGS, Record
from pearl_ros.options.roles.layout import View
from pearl_ros.options.roles.library import Strategy
from pearl_ros.options.roles.option import ROLES
from pearl_ros.options.roles.relabelling import relabelled
from pearl_ros.policy.chain import Chain
from pearl_ros.policy.option import Option

# The agent ends an episode itself after so many steps, and after one more for each so many that the task has explored.
EPISODE_STEPS, STEPS_PER_EXTRA_STEP = 30, 50
# After this many steps, a world that shows no things is taken to have none.
STEPS_TO_FIND_THINGS = 90
STEPS_BEFORE_TEACHING = 40
# A layout from fewer steps, as of a few demonstrations, overrates the noise. It is worked out afresh for each task.
STEPS_TO_KNOW_NOISE = 40
# Only the first wins of a tree are stored. The rest would crowd out what exploring has found.
WINS_STORED, WINS_TO_LEARN_FROM = 2, 2
MAX_REPLANS, MAX_MISHAPS = 6, 8
# The first search is a full one, like the 8th, the 16th, the 32nd and so on. The others have this share of the effort.
BRIEF_SEARCH = 0.1
# The teachers that are not cheap first propose after this many steps of exploring, and then when those have grown.
FIRST_COSTLY_FIT, FIT_GROWTH = 1000, 1.3


class RoleSolver:
    """`chain` is the options that have done best so far."""

    def __init__(self, task: Task, learner: ReplayOptions, goal: Condition, rng: Rng) -> None:
        self.chain: list[Option] = []
        self._task, self._learner, self._goal, self._rng = task, learner, goal, rng
        self._library, self._roles = learner.library, learner.library.roles
        self._signature = learner.library.universal.signature
        self._records: dict[bytes, Record] = defaultdict(Record)
        self._mishaps: list[Floats] = []  # states in which a check got stuck, and from which a plan is wanted too
        self._explored, self._next_costly_fit, self._best_rate = 0, FIRST_COSTLY_FIT, -1.0
        self._unplannable: object = None  # what was known when a full search last failed
        self._searches = 0

    def solve(self) -> bool:
        """True once the chain reaches the goal reliably, and False if there turn out to be no things."""
        self._roles.note_start(self._task.state)
        if not self._roles.options and self._goal.holds(self._task.state) and self._check([], None):
            return True
        if self._roles.layout and len(self._learner.data.buffer.steps()) < STEPS_TO_KNOW_NOISE:
            self._relearn()
        taught = self._library.taught_for(self._goal, self._task.state)[:1] if self._roles.layout else []
        if self._plan_and_check() or any(map(self._check_whole, taught)):
            return True
        while True:
            is_sure = any(option.carries or option.tasks for option in self._roles.options)
            if has_things := is_sure or RelationalExplorer().applies(self._learner.data):
                self._relearn()
                if self._plan_and_check() or self._teach_and_check():
                    return True
            steps = len(self._learner.data.buffer.steps())
            if not (has_things or 0 < self._explored == steps < STEPS_TO_FIND_THINGS):
                self._adopt([], None)
                return False
            self._explore()

    def _relearn(self) -> None:
        data = self._learner.data.tamed()
        if len(data.buffer.steps()):
            scene = Scene.of(History(self._signature, data.buffer, np.zeros(data.buffer.n_rows, bool)), MIN_BELIEF)
            layout = scene and layout_of(scene)
            if layout and (layout.movable or not (self._roles.layout and self._roles.layout.movable)):
                self._roles.relearn(layout, data.buffer, self._library.new_number)

    def _plan_and_check(self) -> bool:
        tried = set()
        for _ in range(MAX_REPLANS):
            if self._unplannable == (knowledge := self._knowledge()):
                return False
            # While the library is still growing, a long search would mostly be wasted.
            self._searches += 1
            effort = 1.0 if self._searches.bit_count() == 1 and self._searches not in range(2, 8) else BRIEF_SEARCH
            strategy = self._roles.bind(self._goal, self._signature, also=self._mishaps, effort=effort)
            if strategy is None:
                self._unplannable = knowledge if effort == 1 else None
                return False
            if (key := _fingerprint(strategy.legs) + str(knowledge).encode()) in tried:
                return False
            tried.add(key)
            if self._check(strategy.legs, strategy):
                return True
        return False

    def _knowledge(self) -> object:
        """Changes whenever a search that failed might now succeed."""
        things = self._roles.layout.things if self._roles.layout else ()
        cases = [
            (each.labels, len(each.tallies), sum(len(case.gauges) for case in each.outcomes), dict(each.exceptions))
            for each in self._roles.options
        ]
        return [(thing.name, thing.gauges, len(thing.held)) for thing in things], cases

    def _teach_and_check(self) -> bool:
        data = relabelled(self._learner.data, self._goal).tamed()
        objective = Objective.of_task(data.buffer, data.buffer.status == WON, self._learner.settings.gamma)
        if not objective.achieved.any():
            return False
        # Where things are carried, an option that serves other goals too may be only a few more steps away.
        if any(option.carries for option in self._roles.options) and self._explored < STEPS_BEFORE_TEACHING:
            return False
        if is_due := self._explored >= self._next_costly_fit:
            self._next_costly_fit = int(FIT_GROWTH * self._explored)
        for teacher in (each for each in TEACHERS.values() if (each.cheap or is_due) and each.applies(data, objective)):
            tree = self._learner.tree_from(teacher, data, objective, self._rng)
            if tree is not None and self._check_whole(Option.anywhere(tree, description=f"until {self._goal.text}")):
                return True
        return False

    def _check_whole(self, option: Option) -> bool:
        """A new one that passes takes the place of the known one that failed."""
        if not self._check([option], None):
            return False
        if option in self.chain and option not in self._library.options:
            option.entry, option.outcome = self._task.starts[-1], self._task.state
            option.termination, option.steps = StateSet.box(option.outcome, option.outcome), self._task.episode_steps
            stale = self._library.taught_for(self._goal, option.entry)[:1] if self._roles.layout else []
            self._library.options = [each for each in self._library.options if each not in stale]
            option.number = self._library.new_number()
            self._library.options.append(option)
            self._library.bound = []
        return True

    def _check(self, legs: list[Option], strategy: Strategy | None) -> bool:
        """Run a tree until it has proved itself, or has failed too often. Each run teaches the options."""
        record, length = self._records[_fingerprint(legs)], len(strategy.chain if strategy else legs)
        n_lucky = sum(bool(each.lengths) for each in self._records.values() if each is not record)
        credit = self._credit(strategy) if strategy else 0
        if not self.chain:
            self._adopt(legs, strategy)
        # Credit needs time to spare, and demonstrations do not show how long an episode may last.
        if credit and not self._explored and self._library.horizon <= 2 * _steps_of(legs[:length]):
            self._explore()
        while not record.suffices(credit, self._library.horizon, n_lucky):
            episode, takeovers, won = self._play(legs, length)
            if won:
                record.lengths.append(self._task.episode_steps)
            else:
                record.losses += 1
            if episode.n_rows > 1 and (not won or len(record.lengths) <= WINS_STORED):
                self._learner.remember(episode)
            self._roles.note(episode, self._library.new_number)
            if strategy:
                self._note_check(strategy, episode, takeovers, won)
            if (rate := len(record.lengths) / (len(record.lengths) + record.losses + 1)) >= self._best_rate:
                self._best_rate = rate
                self._adopt(legs, strategy)
            # A taught tree's first wins may show the options all that they lacked.
            if won and not strategy and len(record.lengths) == WINS_TO_LEARN_FROM and self._plan_and_check():
                return True
            if not won and record.is_hopeless:
                return False
        self._adopt(legs, strategy)
        return True

    def _adopt(self, legs: list[Option], strategy: Strategy | None) -> None:
        self.chain = strategy.chain if strategy else legs
        self._library.bound = [leg for leg in legs if leg not in self._library.options]

    def _credit(self, strategy: Strategy) -> int:
        streaks = [
            (self._roles.options[move.option].streaks, _casting(strategy, move.binding)) for move in strategy.moves
        ]
        of_options = min((own.get("", 0) for own, _ in streaks), default=0)
        of_things = min((own.get(key, 0) for own, keys in streaks for key in keys), default=0)
        return strategy.is_robust * (min(of_options, CREDIT_OF_OPTIONS) + min(of_things, CREDIT_OF_THINGS))

    def _note_check(
        self, strategy: Strategy, episode: ReplayBuffer, takeovers: list[tuple[int, Floats]], won: bool
    ) -> None:
        """A win counts for each option that acted. A loss is put down to the last, unless that did its part."""
        options, moves = self._roles.options, [strategy.moves[leg] for leg, _ in takeovers]
        acted = {(move.option, key) for move in moves for key in ("", *_casting(strategy, move.binding))}
        for index, key in sorted(acted):
            streak = options[index].streaks.get(key, 0)
            options[index].streaks[key] = min(streak + 1, 2 * CREDIT_OF_OPTIONS) if won else streak // 2
        if won or not moves:
            return
        layout, last = strategy.layout, episode.used().states[-1]
        (index, binding), end = moves[-1], View(layout, last)
        if not (options[index].carries and end.near[binding[0]][binding[1]] and not layout.is_busy(last)):
            options[index].note_failure(View(layout, takeovers[-1][1]), binding)
        if episode.status[episode.n_rows - 2] != ENDED:
            self._mishaps = [*self._mishaps[1 - MAX_MISHAPS :], last.copy()]

    def _play(self, legs: list[Option], length: int) -> Played:
        """With no legs the goal is expected to hold from the start, so no step is taken."""
        layout, steps = self._roles.layout, max(self._episode_steps(), 3 * _steps_of(legs[:length]))
        chain = Chain(legs[:length] or [Option.anywhere(SpaCat.coarsest(self._signature))], True, legs[length:])
        noise = np.array(layout.noise) if layout else None
        played = play_to(self._goal, self._task, self._library.start(chain), steps if legs else 0, noise)
        self._roles.note_start(played.steps.states[0])
        return played

    def _explore(self) -> None:
        task = self._task
        task.restart()
        task.require_steps()
        self._roles.note_start(task.raw_state)
        data = relabelled(self._learner.data, self._goal)
        explorer = max((each for each in EXPLORERS.values() if each.applies(data)), key=lambda each: each.head_start)
        length, first = min(self._episode_steps(), task.steps_left), data.buffer.n_rows
        buffer = data.buffer.take(np.arange(first), length + 1)
        add_state(buffer, task.raw_state)
        collector = Collector(data._replace(buffer=buffer), self._rng)
        status = explorer.explore(collector, task.handle, length, self._learner.settings)
        self._explored += buffer.n_rows - first - 1
        self._library.changes.note(buffer.used().states[first:])
        self._learner.remember(buffer, first)
        task.settle(status)
        task.end_episode()

    def _episode_steps(self) -> int:
        return EPISODE_STEPS + self._explored // STEPS_PER_EXTRA_STEP


def _steps_of(plan: list[Option]) -> int:
    return sum(option.steps for option in plan)


def _casting(strategy: Strategy, binding: tuple[int, ...]) -> list[str]:
    return [f"{role} = {strategy.layout.things[index].name}" for role, index in zip(ROLES, binding, strict=False)]


def _fingerprint(legs: list[Option]) -> bytes:
    """The same for trees that act alike."""
    if not legs:
        return b""
    tree, actions = legs[0].spacat.tree, legs[0].spacat.actions
    best = [legs[0].spacat.best_action(leaf) for leaf in tree.leaves]
    greedy = (column[best] for column in (actions.label, actions.low, actions.high, actions.anchor))
    return b"".join(part.tobytes() for part in (tree.coefficients, tree.features, *greedy))
