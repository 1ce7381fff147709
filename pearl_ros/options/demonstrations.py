"""Demonstrations for CHiRP. They count as steps of an earlier task, so they may show any goal, or none."""

from __future__ import annotations

import copy
from typing import Any

from pearl_ros.abstraction.ranges import note_state
from pearl_ros.data.demonstrations.log import Log
from pearl_ros.errors import PearlError
from pearl_ros.learning.demonstrations.sources import NO_REPLAY_BUFFER, listed
from pearl_ros.options.learners.protocol import OptionLearner
from pearl_ros.options.settings import ChirpSettings

UNREAD = "This agent has demonstrations that it cannot read until it has an environment. Give learn_from its `env`."


def held_for_later(episodes: Any, settings: ChirpSettings) -> list[Any]:
    """A copy of `episodes`, which cannot be checked before the agent knows its spaces."""
    if settings.learner == "td":
        raise PearlError(NO_REPLAY_BUFFER)
    if settings.transfer in ("none", "options"):
        raise PearlError(
            f"With `transfer: {settings.transfer}` a task uses no earlier steps, and so no demonstrations."
        )
    return copy.deepcopy(listed(episodes))


def show(learner: OptionLearner, log: Log) -> None:
    for rows in log.episodes():
        states = log.buffer.states[rows.start : rows.stop + 1]
        learner.library.changes.note(states)
        for state in states:
            note_state(learner.library.universal.ranges, state)
    if log.buffer.n_rows:
        learner.remember(log.buffer)
