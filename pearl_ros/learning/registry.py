"""Every teacher and explorer of the default learner. A new one needs a line here, and nothing else."""

from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.learning.demonstrations.imitation import ImitationTeacher
from pearl_ros.learning.explore.explorers import CellExplorer, Explorer
from pearl_ros.learning.model.teacher import ModelTeacher
from pearl_ros.learning.relational.explorer import RelationalExplorer
from pearl_ros.learning.relational.teacher import RelationalTeacher
from pearl_ros.learning.teachers.fitted_q import FittedQTeacher
from pearl_ros.learning.teachers.forest_values import ForestTeacher
from pearl_ros.learning.teachers.hindsight import HindsightTeacher
from pearl_ros.learning.teachers.protocol import Teacher
from pearl_ros.learning.teachers.repetition import RepetitionTeacher
from pearl_ros.learning.teachers.roadmap import RoadmapTeacher
from pearl_ros.learning.teachers.route import RouteTeacher
from pearl_ros.learning.teachers.steering import SteeringTeacher

# The names are stored in saved agents. Of two with an equal claim, the earlier goes first.
TEACHERS: dict[str, Teacher] = {
    "relational": RelationalTeacher(),
    "repetition": RepetitionTeacher(),
    "model": ModelTeacher(),
    "hindsight": HindsightTeacher(),
    "route": RouteTeacher(),
    "roadmap": RoadmapTeacher(),
    "steering": SteeringTeacher(),
    "imitation": ImitationTeacher(),
    "forest": ForestTeacher(),
    "fitted_q": FittedQTeacher(),
}
# These learn from their own trees' steps, so early results say little. They keep their turns, and their trees get time.
STEADY = frozenset({"model"})
EXPLORERS: dict[str, Explorer] = {
    "relational": RelationalExplorer(),
    "cells": CellExplorer(),
}
# This teacher is asked if none applies. It and this explorer can serve every problem, so they cannot be left out.
LAST_RESORT = "forest"
_ALWAYS = (f"{LAST_RESORT}_teacher", "cells_explorer")


def all_but(without: list[str]) -> tuple[dict[str, Teacher], dict[str, Explorer]]:
    """The teachers and the explorers that the setting `without` leaves."""
    names = [*(f"{name}_teacher" for name in TEACHERS), *(f"{name}_explorer" for name in EXPLORERS)]
    for name in without:
        if name in _ALWAYS:
            raise PearlError(f"without: {name} cannot be left out, since nothing else applies to every problem.")
        if name not in names:
            raise PearlError(f"without: there is no '{name}'. {did_you_mean(name, names)}")
    return (
        {name: each for name, each in TEACHERS.items() if f"{name}_teacher" not in without},
        {name: each for name, each in EXPLORERS.items() if f"{name}_explorer" not in without},
    )
