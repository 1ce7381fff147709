"""The names and limits that the nodes agree on. Names are relative, so that any namespace works."""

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

HEARTBEAT_PERIOD = 0.2
LEASE = 5.0  # seconds of silence after which a learner may lose its environment to another
MAX_REQUEST_VALUES = 10_000


def check_request_size(values: Sized) -> None:
    if len(values) > MAX_REQUEST_VALUES:
        raise PearlError(f"the request has {len(values):,} values; the limit is {MAX_REQUEST_VALUES:,}")
