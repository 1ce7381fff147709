"""`pearl/Ros-v0` in this process, against a stand-in robot in another."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool

import pearl_sim  # noqa: F401
from pearl_bench.measurements.skill_rig import CELL, SkillRig, described
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes.graph import to_stamp
from pearl_ros.nodes.robot import interlock
from pearl_ros.nodes.skills.inspection import inspect_robot
from pearl_ros.robot.skills.task import SkillTask

MOVE, JUMP, SET = range(3)
SENT = "move", "jump", "set", "home", "stop"


@pytest.fixture(scope="module")
def shared_rig():
    with SkillRig(described()) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    shared_rig.set_fault("")
    return shared_rig


@pytest.fixture
def make(rig):
    """Makes an environment whose `high` is known to publish on change, which saves three seconds of listening."""
    made = []

    def make(arm=True, edit=lambda _: None, **keys):
        description = described(**keys)
        description["observe"]["high"]["on_change"] = True
        edit(description)
        made.append(gym.make("pearl/Ros-v0", namespace=rig.namespace, **description).unwrapped)
        if arm:
            rig.arm()
            made[-1].reset()
        return made[-1]

    yield make
    for env in made:
        env.close()


@pytest.fixture
def background():
    pool = ThreadPoolExecutor(1)
    yield pool.submit
    pool.shutdown(wait=False)


def begin_slow_skill(rig, env, background, label=MOVE, fault="slow"):
    rig.set_fault(fault)
    since = time.monotonic()
    step = background(env.step, (label, [0.7]))
    rig.wait_for(lambda: rig.events("move", "jump", since=since), "the skill")
    return step, since


def test_nothing_is_sent_before_arming_and_every_kind_of_skill_gives_a_fresh_observation(rig, make, background):
    since = time.monotonic()
    env = make(arm=False, horizon=4)
    reset = background(env.reset)
    time.sleep(1)
    assert not reset.done() and not rig.events(*SENT, since=since)
    rig.arm()
    assert reset.result(60)[0].tolist() == [0, 0, 0, 0]
    for label, x in [(MOVE, 0.7), (JUMP, 0.2), (SET, 0.6)]:
        state, *outcome = env.step((label, [x]))
        assert state.tolist() == [x, x, x, x > 0.5]
        assert outcome == [0.0, False, False, {"skill": "succeeded", "is_success": False}]
    assert env.step((MOVE, [0.9]))[1:4] == (1.0, True, False)
    assert [event.kind for event in rig.events(*SENT, since=since)] == ["home", "move", "jump", "set", "move"]


def test_a_failure_or_a_rejection_is_an_outcome_and_a_value_out_of_range_is_not_sent(rig, make):
    env = make()
    for fault, label, outcome in [("fail", MOVE, "failed"), ("fail", JUMP, "failed"), ("reject", MOVE, "rejected")]:
        rig.set_fault(fault)
        state, *_, info = env.step((label, [0.7]))
        assert (state[0], info["skill"]) == (0, outcome)
    since = time.monotonic()
    for action in [(MOVE, [0.95]), (SET, [np.nan]), (3, [0.5]), (-1, [0.5]), (MOVE, [])]:
        with pytest.raises(PearlError):
            env.step(action)
    env.step((JUMP, [0.5]))
    assert len(rig.events(*SENT, since=since)) == 1


@pytest.mark.parametrize("source", ["tip", "tool", "joint"])
def test_a_silent_source_interrupts_the_episode_by_name(rig, make, source):
    env = make(edit=lambda it: it["observe"][source].update(timeout=0.5, on_change=False))
    rig.set_fault(f"silent {source}")
    with pytest.raises(EpisodeInterrupted, match=f"observe.{source}"):
        env.step((MOVE, [0.7]))


@pytest.mark.parametrize("service", [interlock.DISARM, interlock.EMERGENCY_STOP, None])
def test_a_stop_cancels_the_goal_and_sends_the_stop_message(rig, make, background, service):
    env = make()
    step, since = begin_slow_skill(rig, env, background)
    if service:
        rig.call(service)
    else:
        rig.wait_for(lambda: rig.button.publish(Bool(data=True)) or step.done(), "the stop")
    with pytest.raises(EpisodeInterrupted, match="robot/arm"):
        step.result(60)
    rig.wait_for(lambda: rig.events("cancel", since=since) and rig.events("stop", since=since), "a cancel and a stop")
    assert not rig.events("moved", since=since)


def test_ctrl_c_cancels_the_goal_even_if_the_program_catches_it(rig, make):
    env, caught = make(), []
    rig.set_fault("slow")
    since = time.monotonic()

    def press():
        rig.wait_for(lambda: rig.events("move", since=since), "the skill")
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, lambda *_: caught.append(True))
    try:
        threading.Thread(target=press).start()
        with pytest.raises(EpisodeInterrupted, match="SIGINT"):
            env.step((MOVE, [0.7]))
    finally:
        signal.signal(signal.SIGINT, before)
    assert caught and rig.wait_for(lambda: rig.events("cancel", since=since), "a cancel")


@pytest.mark.parametrize(("label", "name"), [(MOVE, "move"), (JUMP, "jump")])
def test_an_overrun_is_dropped_and_the_reset_waits_for_a_skill_that_will_not_stop(rig, make, label, name):
    env = make(edit=lambda it: it["skills"][name].update(timeout=0.3))
    rig.set_fault("late")
    since = time.monotonic()
    with pytest.raises(EpisodeInterrupted, match=f"skills.{name}.*overran"):
        env.step((label, [0.7]))
    assert env.reset()[0][0] == 0
    assert [event.kind for event in rig.events(name, "moved", "home", since=since)] == [name, "moved", "home", "moved"]


@pytest.mark.parametrize("label", [MOVE, JUMP])
def test_a_restarted_server_is_noticed_and_the_skill_is_not_sent_again(rig, make, background, label):
    env = make()
    step, since = begin_slow_skill(rig, env, background, label)
    rig.kill(CELL)
    rig.set_fault("")
    rig.start(CELL)
    with pytest.raises(EpisodeInterrupted, match="lost its server"):
        step.result(60)
    env.reset()
    assert env.step((label, [0.3]))[0][0] == 0.3
    assert [event.x for event in rig.events("move", "jump", since=since)] == [0.7, 0.3]


def test_until_ends_a_skill_on_a_topic(make):
    env = make(edit=lambda it: it["skills"]["set"].update(wait=0, until="high", timeout=3))
    assert env.step((SET, [0.7]))[0].tolist() == [0.7, 0.7, 0.7, 1]
    env.reset()
    with pytest.raises(EpisodeInterrupted, match="'high' did not hold"):
        env.step((SET, [0.2]))


def test_a_reset_may_be_a_skill_and_then_the_operator(rig, make, background):
    env = make(arm=False, reset=[{"skill": "move", "parameters": {"x": 0.25}}, "operator"])
    assert not rig.call(interlock.READY).success
    rig.arm()
    reset = background(env.reset)
    rig.wait_for(lambda: rig.call(interlock.READY).success, "the prompt")
    assert reset.result(60)[0][0] == 0.25


def test_a_reset_that_keeps_failing_ends_the_run_with_its_message(rig, make, monkeypatch):
    monkeypatch.setattr("pearl_ros.robot.skills.env._RESET_PAUSE", 0)
    env = make()
    rig.set_fault("jammed")
    for _ in range(4):
        with pytest.raises(EpisodeInterrupted, match="jammed"):
            env.reset()
    with pytest.raises(PearlError, match="jammed"):
        env.reset()


def test_a_type_that_the_robot_does_not_use_is_refused_before_anything_moves(rig, make):
    since = time.monotonic()
    with pytest.raises(PearlError, match=r"observe.joint.*'std_msgs/msg/Float64'"):
        make(edit=lambda it: it["observe"]["joint"].update(type="std_msgs/msg/Float32"))
    assert not rig.events(*SENT, since=since)


def test_time_outs_run_on_simulated_time(rig, make, background):
    publisher, done, now = rig.node.create_publisher(Clock, "/clock", 1), threading.Event(), [50.0]

    def tick():
        while not done.wait(0.01):
            now[0] += 0.01
            publisher.publish(Clock(clock=to_stamp(now[0])))

    threading.Thread(target=tick, daemon=True).start()
    try:
        step, _ = begin_slow_skill(rig, make(use_sim_time=True), background)
        now[0] += 400
        with pytest.raises(EpisodeInterrupted, match="overran"):
            step.result(30)
    finally:
        done.set()


def test_the_check_names_what_is_there_and_what_is_not_and_sends_nothing(rig):
    description, since = described(timeout=1), time.monotonic()
    description["observe"]["tool"]["tf"] = ["base", "tol"]
    description["skills"]["move"]["action"] = "cell/mov"
    description["reset"]["type"] = "std_srvs/srv/Empty"
    lines = inspect_robot(SkillTask(description), rig.namespace)
    by_key = {line.key: f"{line.status} {line.text}" for line in lines}
    assert "Hz, best effort, volatile" in by_key["observe.tip"]
    assert by_key["observe.high"] == "found cell/high, publishes on change, reliable, latched"
    assert by_key["observe.tool"] == "missing tf has no frame tol. Did you mean 'tool'?"
    assert by_key["skills.move"].endswith(f"Did you mean '{rig.namespace}/cell/move'?")
    assert by_key["skills.jump"] == "found service cell/jump, which cannot be cancelled"
    assert by_key["reset"].endswith("Did you mean the type 'std_srvs/srv/Trigger'?")
    assert not rig.events(*SENT, since=since)
