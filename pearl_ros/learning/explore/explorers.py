"""What an explorer is, and the one that applies to every problem. `registry.py` lists them all."""

from __future__ import annotations

from typing import Protocol

from pearl_ros.data.dataset import Dataset
from pearl_ros.envs.handle import EnvHandle
from pearl_ros.learning.explore.collector import Collector
from pearl_ros.learning.settings import FitSettings


class Explorer(Protocol):
    """Chooses the steps of an episode of exploration. It keeps nothing: all that it knows is in the buffer.

    The episode goes to the explorer that has spent the fewest steps since it last won, less its `head_start`.
    """

    head_start: int

    def applies(self, data: Dataset) -> bool:
        """Whether it suits this problem. It is asked before every episode of exploration, so it must be quick."""

    def explore(self, collector: Collector, handle: EnvHandle, max_steps: int, settings: FitSettings) -> int:
        """Go on with the present episode until it ends or `max_steps` are taken. Returns the last step's status."""


class CellExplorer:
    """Heads for the cell and move that were tried least for their size; see `routes.py`."""

    head_start = 0

    def applies(self, data: Dataset) -> bool:
        return True

    def explore(self, collector: Collector, handle: EnvHandle, max_steps: int, settings: FitSettings) -> int:
        return collector.explore(handle, max_steps, settings.planning)
