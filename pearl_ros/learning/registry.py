"""Every teacher and explorer of the default learner. A new one needs a line here, and nothing else."""

from pearl_ros.learning.explore.explorers import CellExplorer, Explorer
from pearl_ros.learning.relational.explorer import RelationalExplorer
from pearl_ros.learning.relational.teacher import RelationalTeacher
from pearl_ros.learning.teachers.fitted_q import FittedQTeacher
from pearl_ros.learning.teachers.forest_values import ForestTeacher
from pearl_ros.learning.teachers.protocol import Teacher

# The names are stored in saved agents. Of two with an equal claim, the earlier goes first.
TEACHERS: dict[str, Teacher] = {
    "relational": RelationalTeacher(),
    "forest": ForestTeacher(),
    "fitted_q": FittedQTeacher(),
}
EXPLORERS: dict[str, Explorer] = {
    "relational": RelationalExplorer(),
    "cells": CellExplorer(),
}
