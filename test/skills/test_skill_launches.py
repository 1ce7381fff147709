"""The commands of docs/skills.md, with real processes."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from pearl_bench.measurements.skill_calls import cancel_latencies, inflict
from pearl_bench.measurements.skill_rig import SkillRig, described
from pearl_bench.measurements.stand_in_cell import DESCRIPTION
from pearl_interfaces.action import RunPolicy
from pearl_ros.errors import PearlError
from pearl_ros.launching.launches import plan_launch
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.runs.config.schema import find_config

HERE = Path(__file__).parent
MANUAL = (HERE.parents[1] / "docs" / "skills.md").read_text(encoding="utf-8")
PEARL = [sys.executable, "-m", "pearl_ros"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pearl(*words):
    done = subprocess.run([*PEARL, *words], capture_output=True, text=True, timeout=400)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_the_virtual_arm_is_checked_learnt_on_and_deployed(namespace):
    assert re.search(r"success +false", pearl("check", "arm"))
    config = yaml.safe_load(find_config("arm").read_text(encoding="utf-8"))
    config["env"]["virtual"] |= {"duration": 0, "latency": 0}
    config["env"]["observe"]["holding"] |= {"on_change": True, "settle": 0}
    Path("quick.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    pearl("up", "robot", "config:=quick.yaml", "out:=run", "episodes:=0", f"namespace:={namespace}")
    assert summary("run")["steps"] >= 300
    pearl("up", "deploy", "run:=run", "out:=tried", f"namespace:={namespace}")
    assert summary("tried")["episodes"] == 1


def test_any_other_run_is_deployed_on_the_simulator_node(namespace):
    pearl("train", "tabletop_stack", "--steps", "400", "--out", "run")
    pearl("up", "deploy", "run:=run", "episodes:=2", "out:=tried", f"namespace:={namespace}")
    assert summary("tried")["successes"] == 2


def test_only_a_virtual_arm_starts_armed_and_no_launch_takes_a_real_one_for_it():
    Path("real.yaml").write_text(yaml.safe_dump({"env": {"id": "pearl/Ros-v0", **described()}}))
    virtual, real = (plan_launch("robot", {"config": config}).nodes for config in ("arm", "real.yaml"))
    assert [node.name for node in virtual] == ["skill_bridge", "learner", "virtual_arm", "abstraction_server"]
    assert [node.name for node in real] == ["skill_bridge", "learner", "abstraction_server"]
    assert virtual[0].parameters.armed and not real[0].parameters.armed
    assert not plan_launch("robot", {"config": "arm", "armed": "false"}).nodes[0].parameters.armed
    with pytest.raises(PearlError, match="describes its own robot"):
        plan_launch("robot", {"config": "real.yaml", "robot": "virtual"})
    with pytest.raises(PearlError, match="pearl up robot"):
        plan_launch("sim", {"config": "real.yaml"})


def test_a_robots_stream_is_of_goals_alone():
    assert "learner" in [node.name for node in plan_launch("robot", {"config": "arm_goals"}).nodes]
    env = {"id": "pearl/Ros-v0", **described()}
    Path("real.yaml").write_text(yaml.safe_dump({"env": env, "stream": [{"horizon": 5}]}))
    with pytest.raises(PearlError, match="only a goal"):
        plan_launch("robot", {"config": "real.yaml"})


def test_the_operator_confirms_a_reset_with_enter():
    with SkillRig(described(reset="operator")) as rig:
        command = [*PEARL, "up", "robot", "config:=config.yaml", "armed:=true", f"namespace:={rig.namespace}"]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen(command, cwd=rig.folder, **pipes) as up:
            try:
                up.stdin.write("\n")  # too early to count
                assert any("press Enter" in line for line in up.stderr)
                assert not rig.events("move", "jump", "set")
                rig.wait_for(lambda: up.stdin.write("\n") and rig.events("move", "jump", "set"), "a skill")
            finally:
                up.terminate()


def test_a_deployed_policy_is_an_action_that_tells_its_rule_and_can_be_cancelled():
    with SkillRig(described(skills={"move": DESCRIPTION["skills"]["move"]}, success="tip.x > 0.05")) as rig:
        on_robot = "armed:=true", f"namespace:={rig.namespace}"
        pearl("up", "robot", f"config:={rig.folder}/config.yaml", "out:=run", "steps:=30", "episodes:=0", *on_robot)
        client, heard, since = ActionClient(rig.node, RunPolicy, "policy/run"), [], time.monotonic()

        def answer(future):
            rig.wait_for(future.done, "an answer")
            return future.result()

        def send():
            return answer(client.send_goal_async(RunPolicy.Goal(), heard.append))

        with subprocess.Popen([*PEARL, "up", "deploy", "run:=run", "episodes:=0", *on_robot]) as up:
            try:
                rig.wait_for(client.server_is_ready, "the action")
                rig.set_fault("slow")
                goal = send()
                rig.wait_for(lambda: rig.events("move", since=since), "the skill")
                assert not send().accepted
                goal.cancel_goal_async()
                assert answer(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED
                rig.wait_for(lambda: rig.events("cancel", since=since), "the skill's cancel")
                since_send = time.monotonic()
                with subprocess.Popen([*PEARL, "send", "--namespace", rig.namespace]) as sender:
                    rig.wait_for(lambda: rig.events("move", since=since_send), "the skill of `pearl send`")
                    sender.terminate()
                    rig.wait_for(lambda: rig.events("cancel", since=since_send), "its cancel")
                assert sender.returncode == 1
                rig.set_fault("")
                done = answer(send().get_result_async())
            finally:
                up.terminate()
        assert (done.status, done.result.success, done.result.steps) == (GoalStatus.STATUS_SUCCEEDED, True, 1)
        assert "→ move(" in heard[0].feedback.rule and not rig.events("home", since=since)


def test_every_stop_cancels_the_skill_of_a_real_learner():
    assert len(dict(cancel_latencies())) == 6


def test_faults_spoil_no_step_and_the_run_resumes():
    tally = inflict(["killed", "silent tip", "late", "emergency stop"])
    assert tally.resumed == 4 and tally.dropped
    assert (tally.sent_twice, tally.out_of_range, tally.stale) == (0, 0, 0)


def test_the_manual_s_first_file_is_sound():
    example = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])["env"]
    del example["id"]
    for skill in ("pick", "place"):  # these are the owner's own types
        del example["skills"][skill]
    assert SkillTask(example).signature.names[-1] == "holding"


def test_the_nav2_example_learns_to_dock_against_a_stand_in(namespace):
    example = find_config("nav2_docking").read_text(encoding="utf-8")
    Path("dock.yaml").write_text(example.replace("nav2_msgs/action/", "pearl_interfaces/action/StandIn"))
    with subprocess.Popen([sys.executable, HERE / "navigator.py", "--ros-args", "-r", f"__ns:=/{namespace}"]) as robot:
        try:
            checked = pearl("check", "dock.yaml", "--namespace", namespace)
            assert "robot.x = 0.3" in checked and "tf map to dock, static" in checked
            pearl(
                "up", "robot", "config:=dock.yaml", "out:=run", "armed:=true", "episodes:=3", f"namespace:={namespace}"
            )
        finally:
            robot.terminate()
    assert summary("run")["success_rate"] == 1
