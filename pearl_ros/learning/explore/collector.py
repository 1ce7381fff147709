"""The steps that an agent has taken, with the explorer's map of them, and the ways of taking more."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Bools, Floats, Rng, below, prefixed, section
from pearl_ros.abstraction.expressions import Expression
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.ranges import Ranges, note_state
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.envs.handle import RUNNING, WON, EnvHandle, reset
from pearl_ros.envs.target import Target
from pearl_ros.learning.explore.acting import CIRCLING, Cursor, Guide, Workspace, act, begin, take_step
from pearl_ros.learning.explore.cells import Cells
from pearl_ros.learning.explore.routes import Lure, Prospects

# The kinds of variable are first judged at this many rows, and again whenever the rows have grown by the factor.
FIRST_CLASSIFICATION, CLASSIFICATION_GROWTH = 40, 1.3
# Until there are this many rows that is cheap, and too urgent to wait for the episode's end.
EARLY_ROWS = 1000
# A full buffer is thinned to this share, but keeps so many of the latest wins.
SHARE_KEPT, WINS_KEPT = 0.6, 20
# Where the world has changed, the steps within this many strides are forgotten.
STALE_STRIDES = 1.5


class Collector:
    """Takes steps and stores them.

    Args:
        data: What is known so far. Steps are added to its buffer and its ranges.
        rng: Draws the episodes' seeds and the explorer's choices.
    """

    _workspace: Workspace

    def __init__(self, data: Dataset, rng: Rng) -> None:
        self.signature, self.buffer, self.ranges, self.kinds, self.moves, self.features, _ = data
        self.rng = rng
        self._cursor, self._exploration = Cursor.of(self.signature), Guide.none(self.signature)
        self._next_classification = FIRST_CLASSIFICATION
        self._remap()

    @classmethod
    def empty(cls, signature: Signature, features: tuple[Expression, ...], rng: Rng) -> Collector:
        buffer, moves = ReplayBuffer.empty(signature, 0), Moves.of(signature)
        kinds = VariableKinds.of(buffer, signature, moves)
        return cls(Dataset(signature, buffer, Ranges.unseen(len(signature.variables)), kinds, moves, features), rng)

    @property
    def data(self) -> Dataset:
        """A view of what is known now, which costs nothing to take."""
        return Dataset(self.signature, self.buffer.used(), self.ranges, self.kinds, self.moves, self.features)

    def has_stalled(self, guide: Guide) -> bool:
        return bool(self._cursor.counts[CIRCLING] >= guide.patience)

    def begin_episode(self, handle: EnvHandle) -> int:
        """Reset the environment, and return the status."""
        if (roomy := self.buffer.with_room(handle.compiled.horizon + 1)) is not self.buffer:
            self.buffer, prospects = roomy, self._workspace.prospects
            self._remap(prospects.cost[: self._workspace.cells.counts[1]], int(prospects.due[0]))
        if self.buffer.n_rows >= self._next_classification:
            self._reclassify()
        status = reset(handle.compiled, self.rng)
        if status == RUNNING:
            begin(self._workspace, handle.compiled.state)
        return status

    def add(self, episodes: ReplayBuffer) -> None:
        """Store whole episodes that were played elsewhere."""
        self.buffer = self.buffer.with_room(episodes.n_rows)
        self.buffer.extend(episodes)
        for state in episodes.used().states:
            note_state(self.ranges, state)
        self._reclassify()

    def take(self, handle: EnvHandle, label: int, parameters: Floats) -> int:
        """Take one given action as a step of exploration. Returns its status."""
        handle.compiled.parameters[:] = 0.0
        handle.compiled.parameters[: len(parameters)] = parameters
        return take_step(handle.compiled, self._workspace, int(label), False, None)

    def follow(self, handle: EnvHandle, guide: Guide, max_steps: int) -> int:
        """Follow `guide` until the episode ends or `max_steps` are taken; with no detours, also until it stalls."""
        return act(handle.compiled, self._workspace, guide, max_steps, None)

    def explore(self, handle: EnvHandle, max_steps: int, planning: bool = True) -> int:
        """Explore the cells until the episode ends or `max_steps` are taken. Returns the last step's status."""
        status, last_step = RUNNING, handle.steps + max_steps
        guide = self._exploration if planning else self._exploration._replace(detour_rate=1 - 1e-9)
        while status == RUNNING and handle.steps < last_step:
            early = self._next_classification <= EARLY_ROWS
            if early and self.buffer.n_rows >= self._next_classification:
                self._reclassify()
                continue
            stretch = self._next_classification - self.buffer.n_rows if early else max_steps
            status = self.follow(handle, guide, min(stretch, last_step - handle.steps))
        return status

    def explore_for(self, handle: EnvHandle, target: Target, lure: Lure, max_steps: int) -> int:
        """Explore from the middle of an episode until `target`, most thoroughly near `lure`. The buffer needs room."""
        self._workspace = self._workspace._replace(prospects=self._workspace.prospects._replace(lure=lure))
        begin(self._workspace, handle.compiled.state)
        return act(handle.compiled, self._workspace, self._exploration, max_steps, target)

    def thin_out(self, capacity: int) -> Bools:
        """Forget episodes, old ones mostly, until well under `capacity`. Returns which rows were kept."""
        episode = self.buffer.episode_numbers()
        lengths = np.bincount(episode)
        luck = np.random.default_rng(below(self.rng, 2**31)).random(len(lengths))
        priority = luck + np.linspace(0, 0.5, len(lengths))
        priority[episode[self.buffer.used().status == WON][-WINS_KEPT:]] += 1
        order = np.argsort(-priority)
        kept = np.isin(episode, order[np.cumsum(lengths[order]) <= SHARE_KEPT * capacity])
        self.buffer.keep(kept)
        self._reclassify()
        return kept

    def forget_moves_here(self) -> None:
        """Cut out the steps that used to get away from near the last state. Endings and changes of context stay."""
        buffer, kinds, steps = self.buffer.used(), self.kinds, self.buffer.steps()
        near = np.abs(buffer.states[steps] - buffer.states[-1]) <= STALE_STRIDES * kinds.stride
        moved = kinds.moved(buffer.states[steps], buffer.states[steps + 1])
        plain = ~buffer.terminal()[steps] & moved[:, kinds.steerable].any(axis=1) & ~moved[:, kinds.context].any(axis=1)
        buffer.label[steps[near[:, kinds.steerable].all(axis=1) & plain]] = NO_STEP
        self._reclassify()

    def to_arrays(self) -> Arrays:
        cells, prospects = self._workspace.cells, self._workspace.prospects
        return {
            **prefixed("buffer", self.buffer.to_arrays()),
            **prefixed("ranges", self.ranges._asdict()),
            **prefixed("kinds", self.kinds._asdict()),
            "costs": prospects.cost[: cells.counts[1]],
            "due": np.array([self._next_classification, prospects.due[0]]),
            "rng": self.rng,
        }

    def restore(self, arrays: Arrays) -> None:
        self.buffer = self.buffer.with_room(len(arrays["buffer.label"]))
        self.buffer.restore(section("buffer", arrays), self.signature)
        for name, parts in (("ranges", self.ranges), ("kinds", self.kinds)):
            for field, array in parts._asdict().items():
                array[:] = arrays[f"{name}.{field}"]
        self._next_classification, refresh_due = arrays["due"].tolist()
        self._remap(arrays["costs"], refresh_due)
        self.rng[:] = arrays["rng"]

    def _reclassify(self) -> None:
        self.kinds, rows = VariableKinds.of(self.buffer, self.signature, self.moves), self.buffer.n_rows
        growth = 2 if rows < EARLY_ROWS else CLASSIFICATION_GROWTH
        self._next_classification = max(FIRST_CLASSIFICATION, int(rows * growth))
        self._remap()

    def _remap(self, costs: Floats | None = None, refresh_due: int = 0) -> None:
        """Build the cells afresh. If the kinds are as they were, so are the cells, and their `costs` still hold."""
        cells = Cells.of(self.buffer, self.kinds, self.moves)
        prospects = Prospects.over(cells, self.moves, self.kinds)
        if costs is not None:
            prospects.cost[: len(costs)], prospects.due[0] = costs, refresh_due
        parts = self.buffer, self.ranges, self.moves, self.kinds
        self._workspace = Workspace(*parts, cells, prospects, self._cursor, self.rng)
