import math

import gymnasium as gym
import pytest
from gated_env import Gated

import pearl_sim  # noqa: F401
from pearl_interfaces.msg import EnvStatus
from pearl_ros.envs.adapter import Adapter
from pearl_ros.nodes.protocol import LEASE, MAX_REQUEST_VALUES
from pearl_ros.nodes.serving.env_host import BY_HAND, EnvHost, Lease, Status

FIRST, SECOND = 11, 22


def host_of(env, lease=None):
    return EnvHost(env, Adapter(env), lease or Lease())


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    host = host_of(Gated(length=3))
    assert host.reset(FIRST, 1, None).status == Status.OK
    return host


def test_statuses_are_those_of_the_message():
    assert all(getattr(EnvStatus, status.name) == status for status in Status)


def test_a_repeated_step_gets_the_first_answer_and_is_not_executed(host):
    assert [host.step(FIRST, sequence, 0, []).state for sequence in (2, 2, 2, 3)] == [[1], [1], [1], [2]]
    assert host.steps == 2


def test_late_copies_of_earlier_requests_change_nothing(host):
    host.step(FIRST, 2, 0, [])
    host.step(FIRST, 3, 0, [])
    assert host.step(FIRST, 2, 0, []).status == host.reset(FIRST, 1, None).status == Status.INVALID
    assert host.step(FIRST, 4, 0, []).state == [3]


def test_the_last_step_of_an_episode_can_be_repeated_but_not_followed(host):
    assert [host.step(FIRST, sequence, 0, []).terminated for sequence in (2, 3, 4, 4)] == [False, False, True, True]
    assert host.step(FIRST, 5, 0, []).status == Status.INTERRUPTED
    assert host.steps == 3


def test_a_restarted_host_executes_no_step_of_the_lost_episode():
    host = host_of(Gated())
    assert host.step(FIRST, 57, 0, []).status == Status.INTERRUPTED
    assert host.steps == 0


def test_an_interrupted_step_ends_the_episode_and_is_not_tried_again(host, tmp_path):
    (tmp_path / "interrupt").touch()
    for _ in range(2):
        assert host.step(FIRST, 2, 0, [])[:2] == (Status.INTERRUPTED, "the operator stepped in")
    assert host.step(FIRST, 3, 0, []).status == Status.INTERRUPTED
    host.reset(FIRST, 4, None)
    assert host.step(FIRST, 5, 0, []).state == [1]


def test_an_error_in_the_environment_is_reported_and_the_host_lives_on():
    host = host_of(gym.wrappers.TransformReward(Gated(), lambda reward: reward / 0))
    host.reset(FIRST, 1, None)
    outcome = host.step(FIRST, 2, 0, [])
    assert outcome.status == Status.FAILED and "ZeroDivisionError" in outcome.message
    assert host.reset(FIRST, 3, None).status == Status.OK


def test_a_learner_keeps_the_environment_until_it_leaves_or_falls_silent():
    now = 0.0
    lease = Lease(lambda: now)
    host = host_of(Gated(), lease)
    host.reset(FIRST, 1, None)
    now += 100 * LEASE
    lease.hear(FIRST, leaving=False)
    lease.hear(SECOND, leaving=True)
    assert host.reset(SECOND, 1, None).status == host.reset(BY_HAND, 0, None).status == Status.BUSY
    assert host.step(FIRST, 2, 0, []).state == [1]
    now += LEASE
    assert host.step(SECOND, 1, 0, []).status == Status.INTERRUPTED  # the lease, but not the other's episode
    assert host.step(FIRST, 3, 0, []).status == Status.BUSY
    lease.hear(SECOND, leaving=True)
    assert host.reset(FIRST, 4, None).status == Status.OK


def test_calls_by_hand_can_start_over_and_keep_no_learner_out():
    host = host_of(Gated())
    for _ in range(2):
        host.reset(BY_HAND, 0, None)
        assert host.step(BY_HAND, 1, 0, []).state == [1]
    assert host.steps == 2
    assert host.reset(FIRST, 1, None).status == Status.OK


@pytest.mark.parametrize(
    ("label", "parameters", "cause"),
    [
        (4, [0.0], "no label 4"),
        (1, [], "takes 1 parameter"),
        (1, [math.nan], "outside"),
        (1, [9.0], "outside"),
        (1, [0.0] * (MAX_REQUEST_VALUES + 1), "the limit is 10,000"),
    ],
)
def test_a_malformed_action_is_refused_and_the_episode_goes_on(label, parameters, cause):
    host = host_of(gym.make("pearl/Office-v0"))
    host.reset(FIRST, 1, 0)
    outcome = host.step(FIRST, 2, label, parameters)
    assert outcome.status == Status.INVALID and cause in outcome.message
    assert host.step(FIRST, 2, 1, [0.01]).status == Status.OK
    assert host.steps == 1
