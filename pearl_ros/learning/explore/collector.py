"""The steps that an agent has taken, with the scout's map of them, and the two ways of taking more."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Bools, Rng, below, prefixed, section
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.envs.handle import RUNNING, WON, EnvHandle, reset
from pearl_ros.envs.target import Target
from pearl_ros.learning.explore.acting import Guide, Workspace, act, note_arrival
from pearl_ros.learning.explore.cells import Cells
from pearl_ros.learning.explore.explorer import Lure, Prospects

FIRST_CLASSIFICATION = 40
# Until there are this many rows a survey is cheap, and too urgent to wait for the episode's end.
EARLY_ROWS = 1000
CLASSIFICATION_GROWTH = 1.3
SHARE_KEPT = 0.6
WINS_KEPT = 20


class Collector:
    """Holds about `capacity` rows of experience, and one episode of up to `horizon` steps more."""

    _workspace: Workspace

    def __init__(self, signature: Signature, capacity: int, horizon: int, rng: Rng) -> None:
        self.signature, self.capacity, self.rng = signature, capacity, rng
        self.buffer = ReplayBuffer.empty(signature, capacity + horizon + 1)
        self.ranges = Ranges.unseen(len(signature.variables))
        self.moves = Moves.of(signature)
        self._exploration = Guide.none(signature)
        self._reclassify()

    @classmethod
    def over(
        cls, signature: Signature, buffer: ReplayBuffer, ranges: Ranges, kinds: VariableKinds, rng: Rng
    ) -> Collector:
        """A memory of steps that were chosen elsewhere. It can take as many more as `experience` has room for."""
        collector = cls(signature, 0, 0, rng)
        collector.buffer, collector.ranges, collector.kinds = buffer, ranges, kinds
        collector._remap()
        return collector

    def begin_episode(self, handle: EnvHandle) -> int:
        """Reset the environment, and return the status. Call `make_room` first."""
        if self.buffer.n_rows >= self._next_classification:
            self._reclassify()
        status = reset(handle.compiled, self.rng)
        if status == RUNNING:
            note_arrival(self._workspace, handle.compiled.state)
        return status

    def explore(self, handle: EnvHandle, max_steps: int) -> int:
        """Explore until the episode ends or `max_steps` are taken. Returns the last step's status."""
        status, last_step = RUNNING, handle.steps + max_steps
        while status == RUNNING and handle.steps < last_step:
            early = self._next_classification <= EARLY_ROWS
            if early and self.buffer.n_rows >= self._next_classification:
                self._reclassify()
                continue
            stretch = self._next_classification - self.buffer.n_rows if early else max_steps
            status = self.follow(handle, self._exploration, min(stretch, last_step - handle.steps))
        return status

    def follow(self, handle: EnvHandle, guide: Guide, max_steps: int) -> int:
        """Follow `guide` until the episode ends or `max_steps` are taken; with no detours, also until it stalls."""
        return act(handle.compiled, self._workspace, guide, max_steps, None)

    def explore_for(self, handle: EnvHandle, target: Target, lure: Lure, max_steps: int) -> int:
        """Scout from the middle of an episode until `target`, most thoroughly near `lure`."""
        self._workspace = self._workspace._replace(prospects=self._workspace.prospects._replace(lure=lure))
        note_arrival(self._workspace, handle.compiled.state)
        return act(handle.compiled, self._workspace, self._exploration, max_steps, target)

    def make_room(self) -> Bools | None:
        """If the capacity is reached, forget episodes, old ones mostly, and return which rows were kept."""
        buffer = self.buffer
        if buffer.n_rows < self.capacity:
            return None
        episode = buffer.episode_numbers()
        lengths = np.bincount(episode)
        priority = np.random.default_rng(below(self.rng, 2**31)).random(len(lengths)) + np.linspace(
            0, 0.5, len(lengths)
        )
        priority[episode[buffer.used().status == WON][-WINS_KEPT:]] += 1
        order = np.argsort(-priority)
        kept = np.isin(episode, order[np.cumsum(lengths[order]) <= SHARE_KEPT * self.capacity])
        self.keep(kept)
        return kept

    def keep(self, rows: Bools) -> None:
        """Forget all but `rows`, which must be whole episodes."""
        self.buffer.keep(rows)
        self._reclassify()

    def to_arrays(self) -> Arrays:
        cells, prospects = self._workspace.cells, self._workspace.prospects
        return {
            **prefixed("experience", self.buffer.to_arrays()),
            **prefixed("ranges", self.ranges._asdict()),
            **prefixed("survey", self.kinds._asdict()),
            "costs": prospects.cost[: cells.counts[1]],
            "due": np.array([self._next_classification, prospects.due[0]]),
            "stream": self.rng,
        }

    def restore(self, arrays: Arrays) -> None:
        self.buffer.restore(section("experience", arrays), self.signature)
        for name, parts in (("ranges", self.ranges), ("survey", self.kinds)):
            for field, array in parts._asdict().items():
                array[:] = arrays[f"{name}.{field}"]
        self._remap()
        prospects = self._workspace.prospects
        prospects.cost[: len(arrays["costs"])] = arrays["costs"]
        self._next_classification, prospects.due[0] = arrays["due"].tolist()
        self.rng[:] = arrays["stream"]

    def _reclassify(self) -> None:
        self.kinds = VariableKinds.of(self.buffer, self.signature, self.ranges, self.moves)
        rows = self.buffer.n_rows
        self._next_classification = max(
            FIRST_CLASSIFICATION, int(rows * (2 if rows < EARLY_ROWS else CLASSIFICATION_GROWTH))
        )
        self._remap()

    def _remap(self) -> None:
        cells = Cells.of(self.buffer, self.kinds, self.moves)
        prospects = Prospects.over(cells, self.moves, self.kinds)
        self._workspace = Workspace(self.buffer, self.ranges, self.moves, self.kinds, cells, prospects, self.rng)
