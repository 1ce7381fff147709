"""The steps that an agent has taken, with the scout's map of them, and the two ways of taking more."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Bools, Stream, below, prefixed, section
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.learning.link import RUNNING, WON, Link, reset
from pearl_ros.learning.replay.acting import Guide, Workspace, act, note_arrival
from pearl_ros.learning.replay.cells import Cells
from pearl_ros.learning.replay.experience import Experience
from pearl_ros.learning.replay.moves import Moves
from pearl_ros.learning.replay.scout import Lure, Prospects
from pearl_ros.learning.replay.survey import Survey
from pearl_ros.learning.target import Target

FIRST_SURVEY = 40
# Until there are this many rows a survey is cheap, and too urgent to wait for the episode's end.
EARLY_ROWS = 1000
SURVEY_GROWTH = 1.3
SHARE_KEPT = 0.6
WINS_KEPT = 20


class Memory:
    """Holds about `capacity` rows of experience, and one episode of up to `horizon` steps more."""

    _workspace: Workspace

    def __init__(self, signature: Signature, capacity: int, horizon: int, stream: Stream) -> None:
        self.signature, self.capacity, self.stream = signature, capacity, stream
        self.experience = Experience.empty(signature, capacity + horizon + 1)
        self.ranges = Ranges.unseen(len(signature.variables))
        self.moves = Moves.of(signature)
        self._scouting = Guide.none(signature)
        self._resurvey()

    @classmethod
    def over(
        cls, signature: Signature, experience: Experience, ranges: Ranges, survey: Survey, stream: Stream
    ) -> Memory:
        """A memory of steps that were chosen elsewhere. It can take as many more as `experience` has room for."""
        memory = cls(signature, 0, 0, stream)
        memory.experience, memory.ranges, memory.survey = experience, ranges, survey
        memory._remap()
        return memory

    def begin_episode(self, link: Link) -> int:
        """Reset the environment, and return the status. Call `make_room` first."""
        if self.experience.n_rows >= self._next_survey:
            self._resurvey()
        status = reset(link.wires, self.stream)
        if status == RUNNING:
            note_arrival(self._workspace, link.wires.state)
        return status

    def scout(self, link: Link, max_steps: int) -> int:
        """Explore until the episode ends or `max_steps` are taken. Returns the last step's status."""
        status, last_step = RUNNING, link.steps + max_steps
        while status == RUNNING and link.steps < last_step:
            early = self._next_survey <= EARLY_ROWS
            if early and self.experience.n_rows >= self._next_survey:
                self._resurvey()
                continue
            stretch = self._next_survey - self.experience.n_rows if early else max_steps
            status = self.follow(link, self._scouting, min(stretch, last_step - link.steps))
        return status

    def follow(self, link: Link, guide: Guide, max_steps: int) -> int:
        """Follow `guide` until the episode ends or `max_steps` are taken; with no detours, also until it stalls."""
        return act(link.wires, self._workspace, guide, max_steps, None)

    def scout_for(self, link: Link, target: Target, lure: Lure, max_steps: int) -> int:
        """Scout from the middle of an episode until `target`, most thoroughly near `lure`."""
        self._workspace = self._workspace._replace(prospects=self._workspace.prospects._replace(lure=lure))
        note_arrival(self._workspace, link.wires.state)
        return act(link.wires, self._workspace, self._scouting, max_steps, target)

    def make_room(self) -> Bools | None:
        """If the capacity is reached, forget episodes, old ones mostly, and return which rows were kept."""
        experience = self.experience
        if experience.n_rows < self.capacity:
            return None
        episode = experience.episode_numbers()
        lengths = np.bincount(episode)
        priority = np.random.default_rng(below(self.stream, 2**31)).random(len(lengths)) + np.linspace(
            0, 0.5, len(lengths)
        )
        priority[episode[experience.used().status == WON][-WINS_KEPT:]] += 1
        order = np.argsort(-priority)
        kept = np.isin(episode, order[np.cumsum(lengths[order]) <= SHARE_KEPT * self.capacity])
        self.keep(kept)
        return kept

    def keep(self, rows: Bools) -> None:
        """Forget all but `rows`, which must be whole episodes."""
        self.experience.keep(rows)
        self._resurvey()

    def to_arrays(self) -> Arrays:
        cells, prospects = self._workspace.cells, self._workspace.prospects
        return {
            **prefixed("experience", self.experience.to_arrays()),
            **prefixed("ranges", self.ranges._asdict()),
            **prefixed("survey", self.survey._asdict()),
            "costs": prospects.cost[: cells.counts[1]],
            "due": np.array([self._next_survey, prospects.due[0]]),
            "stream": self.stream,
        }

    def restore(self, arrays: Arrays) -> None:
        self.experience.restore(section("experience", arrays), self.signature)
        for name, parts in (("ranges", self.ranges), ("survey", self.survey)):
            for field, array in parts._asdict().items():
                array[:] = arrays[f"{name}.{field}"]
        self._remap()
        prospects = self._workspace.prospects
        prospects.cost[: len(arrays["costs"])] = arrays["costs"]
        self._next_survey, prospects.due[0] = arrays["due"].tolist()
        self.stream[:] = arrays["stream"]

    def _resurvey(self) -> None:
        self.survey = Survey.of(self.experience, self.signature, self.ranges, self.moves)
        rows = self.experience.n_rows
        self._next_survey = max(FIRST_SURVEY, int(rows * (2 if rows < EARLY_ROWS else SURVEY_GROWTH)))
        self._remap()

    def _remap(self) -> None:
        cells = Cells.of(self.experience, self.survey, self.moves)
        prospects = Prospects.over(cells, self.moves, self.survey)
        self._workspace = Workspace(
            self.experience, self.ranges, self.moves, self.survey, cells, prospects, self.stream
        )
