"""An id on the command line, curves for TensorBoard, and videos."""

import json
import struct

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from typer.testing import CliRunner

from pearl_ros import PearlError
from pearl_ros.cli.main import app


def pearl(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


class Lamp(gym.Env):
    """Brightens for four steps."""

    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def __init__(self, gives):
        self.gives = gives

    def reset(self, *, seed=None, options=None):
        self.level = 0
        return 0, {}

    def step(self, action):
        self.level += 1
        return self.level, 1.0, self.level == 4, False, {}

    def render(self):
        share = self.level / 4
        rgba = np.full((31, 45, 4), 255 * share, np.uint8)
        return {"rgba": rgba, "shares": np.full((31, 45), share), "text": "#" * self.level}.get(self.gives)


gym.register("test/Lamp-v0", Lamp)


def train(tmp_path, text):
    (tmp_path / "config.yaml").write_text(f"{text}\nevaluation_episodes: 4")
    pearl("train", tmp_path / "config.yaml", "--out", tmp_path / "run")
    return tmp_path / "run"


def frames_of(video):
    _, *frames = imageio_ffmpeg.read_frames(str(video))
    return [np.frombuffer(frame, np.uint8).mean() for frame in frames]


def test_an_id_trains_resumes_and_speaks_of_return(out):
    assert "mean return" in pearl("train", "CartPole-v1", "--steps", 100, "--out", out)
    said = pearl("train", "CartPole-v1", "--steps", 150, "--out", out, "--resume")
    assert "Trained for 150 steps" in said and "success" not in said
    with pytest.raises(PearlError, match="Did you mean 'CartPole-v1'"):
        pearl("train", "Cartpole-v1")


def test_tensorboard_gets_the_curves_of_the_metrics(experiment, out):
    events = pytest.importorskip("tensorboardX.proto.event_pb2")
    pearl("train", experiment, "--out", out, "--tensorboard")
    (file,) = (out / "tensorboard").iterdir()
    data, returns = file.read_bytes(), {}
    while data:  # each record is a length, a checksum, the event and a checksum
        (size,) = struct.unpack("<Q", data[:8])
        event, data = events.Event.FromString(data[12 : 12 + size]), data[16 + size :]
        for each in event.summary.value:
            if each.tag == "rollout/ep_rew_mean":
                returns[event.step] = each.simple_value
    steps, rewards = np.loadtxt(out / "metrics.csv", delimiter=",", skiprows=1, usecols=(1, 3)).T
    assert list(returns) == steps.tolist() and returns[1000] == pytest.approx(rewards.mean())


@pytest.mark.parametrize(("gives", "name"), [("rgba", "a.mp4"), ("shares", "new/a.webm"), ("rgba", "a.GIF")])
def test_a_video_has_every_state_of_the_first_episodes(tmp_path, gives, name):
    run = train(tmp_path, f"env: {{id: test/Lamp-v0, gives: {gives}}}\nsteps: 8\nagent: {{learner: td}}")
    pearl("eval", run, "--video", tmp_path / name, "--video-episodes", 2)
    assert frames_of(tmp_path / name) == pytest.approx([0, 64, 128, 191, 255] * 2, abs=25)


@pytest.mark.parametrize(
    "text",
    [
        "env: CartPole-v1\nsteps: 50\nagent: {learner: td}",
        "env: {id: test/Lamp-v0, gives: text}\nsteps: 8\nagent: {learner: td}",
        "env: {id: pearl/Maze-v0}\nstream: {count: 1}",
    ],
    ids=["CartPole", "text", "stream"],
)
def test_recording_does_not_change_the_scores(tmp_path, text):
    run = train(tmp_path, text)
    scores = pearl("eval", run, "--json", "--video", tmp_path / "a.mp4", "--video-episodes", 1)
    assert json.loads(scores) == json.loads(pearl("eval", run, "--json"))
    assert len(set(frames_of(tmp_path / "a.mp4"))) > 1


def test_what_renders_nothing_is_told_so_and_leaves_no_file(tmp_path):
    run = train(tmp_path, "env: {id: test/Lamp-v0, gives: nothing}\nsteps: 8\nagent: {learner: td}")
    with pytest.raises(PearlError, match="renders no picture"):
        pearl("eval", run, "--video", tmp_path / "a.mp4")
    with pytest.raises(PearlError, match=r"must end in one of \.mp4"):
        pearl("eval", run, "--video", tmp_path / "a.txt")
    assert not list(tmp_path.glob("a.*"))
