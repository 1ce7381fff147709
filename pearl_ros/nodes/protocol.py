"""The names and limits that the nodes agree on. Names are relative, so that any namespace works."""

import os
from collections.abc import Sized

from pearl_ros.errors import PearlError

DESCRIBE = "env/describe"
RESET = "env/reset"
STEP = "env/step"
SET_TASK = "env/set_task"
ENV_HEARTBEAT = "env/heartbeat"

TRAIN = "learner/train"
SOLVE = "learner/solve"
EPISODES = "learner/episodes"
SNAPSHOT = "learner/snapshot"
LIBRARY_SNAPSHOT = "learner/library"
LEARNER_HEARTBEAT = "learner/heartbeat"

SPACAT = "abstraction/spacat"
QUERY = "abstraction/query"
ACT = "abstraction/act"
TREE = "abstraction/tree"
LIBRARY = "abstraction/library"
OPTIONS = "abstraction/options"
APPLICABLE = "abstraction/applicable"
PLAN = "abstraction/plan"
ABSTRACTION_HEARTBEAT = "abstraction/heartbeat"

REQUESTS = "robot/cmd_vel_requested"
ODOMETRY_ORIGIN = "robot/odometry_origin"

HEARTBEAT_PERIOD = 0.2
LEARNER_HEARTBEAT_PERIOD = 0.05  # its silence stops a robot
LEASE = 5.0  # seconds of silence after which a learner may lose its environment to another
MAX_REQUEST_VALUES = 10_000

LAUNCH = "PEARL_LAUNCH"  # an environment variable, with one value for all the nodes of a launch
UNFINISHED = 75  # the exit code of a launch's node that was stopped early; EX_TEMPFAIL of sysexits.h


def own_describe() -> str:
    """`DESCRIBE` under a name of this launch alone, so that its learner cannot take a robot for its simulator."""
    return f"env/_launch_{os.environ[LAUNCH]}/describe" if LAUNCH in os.environ else DESCRIBE


def check_request_size(values: Sized) -> None:
    if len(values) > MAX_REQUEST_VALUES:
        raise PearlError(f"the request has {len(values):,} values; the limit is {MAX_REQUEST_VALUES:,}")
