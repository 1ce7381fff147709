"""The names and limits that the nodes agree on. Names are relative, so that any namespace works.

The comment after a ROS name, here and in the other modules of `nodes`, is its row in docs/ros-graph.md. It gives the
kind, the type and the meaning. Without a meaning, the first comment in the type's own file is used.
"""

import os
from collections.abc import Sized

from pearl_ros.errors import PearlError

DESCRIBE = "env/describe"  # service DescribeEnv
RESET = "env/reset"  # service ResetEnv
STEP = "env/step"  # service StepEnv
SET_TASK = "env/set_task"  # service SetTask
ENV_HEARTBEAT = "env/heartbeat"  # topic Heartbeat: Sent at 5 Hz, also during a step.

TRAIN = "learner/train"  # action Train
SOLVE = "learner/solve"  # action Solve
EPISODES = "learner/episodes"  # topic Episode
SNAPSHOT = "learner/snapshot"  # latched SpaCat: The current policy tree, sent between episodes.
LIBRARY_SNAPSHOT = "learner/library"  # latched OptionLibrary
LEARNER_HEARTBEAT = "learner/heartbeat"  # topic Heartbeat: Sent at 20 Hz to keep the environment reserved.

SPACAT = "abstraction/spacat"  # latched SpaCat: The tree being served. For CHiRP it is the universal CAT.
QUERY = "abstraction/query"  # service QueryState
ACT = "abstraction/act"  # service QueryAction
TREE = "abstraction/tree"  # service GetTree
LIBRARY = "abstraction/library"  # latched OptionLibrary: The options being served.
OPTIONS = "abstraction/options"  # service ListOptions
APPLICABLE = "abstraction/applicable"  # service ApplicableOptions
PLAN = "abstraction/plan"  # service PlanOptions
ABSTRACTION_HEARTBEAT = "abstraction/heartbeat"  # topic Heartbeat: Keeps a second server out of the namespace.

RUN_POLICY = "policy/run"  # action RunPolicy

REQUESTS = "robot/cmd_vel_requested"  # topic TwistStamped: The bridge's command, which is valid for 0.15 s.
ODOMETRY_ORIGIN = "robot/odometry_origin"  # latched Pose: Odometry's origin on the map, if there is no localiser.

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
