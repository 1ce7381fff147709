"""SIGKILL leaves a run folder as it was at that moment, so these tests copy one in the middle of a step."""

import resource
import shutil
import signal
import threading
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

from pearl_ros import Pearl
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.config.stream_tasks import LocalTasks, TaskChoice
from pearl_ros.runs.folder.journal_file import Layout, read_journal
from pearl_ros.runs.folder.run_folder import AGENT, JOURNAL, METRICS, RunFolder
from pearl_ros.runs.stream_training import StreamRun
from pearl_ros.runs.training import train

HORIZON, STEPS, KILLED_AT = 50, 600, 420
OFFICE = f"env: {{id: pearl/Office-v0, horizon: {HORIZON}}}\nsteps: {STEPS}\n"
TAXI = (
    f"env: {{id: pearl/Taxi-v0, map: open.map, start: [2.13, 2.72], horizon: {HORIZON}}}\nsteps: {STEPS}\n"
    "stream: [{passenger: 1, destination: 4}, {passenger: 1, destination: 2}]\n"
)


class Remote(gym.Env):
    """A configuration's tasks with their kernels hidden, as over ROS. `events` are called before numbered steps."""

    def __init__(self, config, events):
        self.tasks, self.events, self.steps, self.env = LocalTasks(config), events, 0, self
        self.observation_space, self.action_space = self.tasks.env.observation_space, self.tasks.env.action_space
        for name in ("variable_names", "action_names", "parameter_names"):
            setattr(self, name, getattr(self.tasks.env.unwrapped, name, None))

    def choose(self, choice):
        return self.tasks.choose(choice)

    def reset(self, *, seed=None, options=None):
        return self.tasks.env.reset(seed=seed)

    def step(self, action):
        self.events.pop(self.steps, lambda: None)()
        self.steps += 1
        return self.tasks.env.step(action)


def interrupt():
    raise EpisodeInterrupted("restarted")


class Experiment:
    """Trains into `whole`, and keeps in `killed` what SIGKILL would have left of that."""

    def __init__(self, folder, text, events=(), checkpoint_seconds=3600):
        (folder / "open.map").write_text("......\n" * 6)
        (folder / "c.yaml").write_text(f"{text}evaluation_episodes: 0\ncheckpoint_seconds: {checkpoint_seconds}\n")
        self.config, self.whole, self.killed = load_config(folder / "c.yaml"), folder / "whole", folder / "killed"
        self.journal = self.killed / JOURNAL
        self.train(self.whole, {KILLED_AT: lambda: shutil.copytree(self.whole, self.killed), **dict(events)})

    def train(self, out, events=(), stop=None, **options):
        """Returns the steps that were really taken."""
        env = Remote(self.config, dict(events))
        with RunFolder.begin(out, self.config, **options) as folder:
            StreamRun(folder, env, stop=stop).train() if self.config.stream else train(folder, env, stop=stop)
        return env.steps

    def resume(self, **options):
        return self.train(self.killed, resume=True, **options)

    def assert_as_if_never_killed(self):
        with np.load(self.whole / AGENT) as whole, np.load(self.killed / AGENT) as resumed:
            np.testing.assert_equal(dict(resumed), dict(whole))
        assert (self.killed / METRICS).read_text() == (self.whole / METRICS).read_text()
        assert list(self.killed.glob("journal*")) == []


@pytest.fixture
def office(tmp_path):
    return Experiment(tmp_path, OFFICE + "agent: {learner: td}\n")


@pytest.mark.parametrize("checkpoint_seconds", [0, 3600])
@pytest.mark.parametrize("learner", ["td", "replay"])
@pytest.mark.parametrize("task", [OFFICE, TAXI], ids=["pearl", "chirp"])
def test_a_kill_costs_only_the_episode_in_progress(tmp_path, task, learner, checkpoint_seconds):
    events = {70: interrupt, 135: interrupt}
    experiment = Experiment(tmp_path, f"{task}agent: {{learner: {learner}}}\n", events, checkpoint_seconds)
    ended = int((experiment.killed / METRICS).read_text().splitlines()[-1].split(",")[1])
    assert ended >= KILLED_AT - HORIZON
    assert experiment.resume() == STEPS - ended
    experiment.assert_as_if_never_killed()


def test_a_second_kill_before_any_checkpoint_loses_neither_part(office, tmp_path):
    again = tmp_path / "again"
    office.resume(events={120: lambda: shutil.copytree(office.killed, again)})
    office.killed = again
    assert office.resume() == STEPS - 500
    office.assert_as_if_never_killed()


@pytest.mark.parametrize("tear", [lambda data: data[:-7], lambda data: data[:-7] + bytes(4096)], ids=["cut", "zeros"])
def test_a_torn_last_record_is_dropped(office, tear):
    office.journal.write_bytes(tear(office.journal.read_bytes()))
    assert office.resume() == STEPS - 400
    office.assert_as_if_never_killed()


def test_a_journal_that_its_checkpoint_has_overtaken_is_not_learnt_twice(office):
    overtaken = office.journal.read_bytes()
    office.resume(steps=450)
    office.journal.write_bytes(overtaken)
    assert office.resume(steps=STEPS) == STEPS - 450
    office.assert_as_if_never_killed()


def test_a_stop_before_playback_keeps_the_journal(office):
    stop = threading.Event()
    stop.set()
    assert office.resume(stop=stop) == 0
    assert office.resume() == STEPS - 400
    office.assert_as_if_never_killed()


def test_a_run_that_was_killed_over_ros_can_be_resumed_in_process(office):
    with (
        RunFolder.begin(office.killed, office.config, resume=True) as folder,
        closing(LocalTasks(folder.config)) as own,
    ):
        train(folder, own.env)
    office.assert_as_if_never_killed()


def test_an_agent_that_acts_otherwise_keeps_what_matched_and_the_file(office, caplog):
    header, records = read_journal(office.journal)
    layout = Layout(header)
    offset = 2 * (HORIZON + 2) * layout.size + 11 * layout.size  # the third episode's eleventh step
    record = layout.unpack(records, offset)
    other = layout.pack(record._replace(number=record.number ^ 1))
    changed = header.line() + records[:offset] + other + records[offset + layout.size :]
    office.journal.write_bytes(changed)
    assert office.resume() == STEPS - 2 * HORIZON - 10
    (kept,) = office.killed.glob("journal*")
    assert kept.read_bytes() == changed and kept.name in caplog.text


def test_fewer_steps_than_the_journal_has_do_not_destroy_it(office, caplog):
    assert office.resume(steps=120) == 0
    (kept,) = office.killed.glob("journal*")
    assert Pearl.load(office.killed / AGENT).steps == 120 and kept.name in caplog.text


def test_the_journal_of_one_task_is_not_played_to_another(tmp_path, caplog):
    taxi = Experiment(tmp_path, TAXI + "agent: {learner: td}\n")
    env = Remote(taxi.config, {})
    with RunFolder.begin(taxi.killed, taxi.config, resume=True) as folder:
        record = StreamRun(folder, env).solve(TaskChoice(0, {"passenger": 2, "destination": 3}), None, 100)
    assert env.steps == record.steps == 100
    assert "another task" in caplog.text and len(list(taxi.killed.glob("journal-unplayed-*"))) == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.replace(b'"format_version":1', b'"format_version":2'), "newer"),
        (lambda data: data[:20], "damaged"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
    ],
    ids=["newer", "header", "record"],
)
def test_a_damaged_or_newer_journal_is_refused_by_name_and_left_alone(office, damage, cause):
    damaged = damage(office.journal.read_bytes())
    office.journal.write_bytes(damaged)
    with pytest.raises(PearlError, match=f"{JOURNAL}.*{cause}"):
        office.resume()
    assert office.journal.read_bytes() == damaged


def test_a_disk_that_fills_under_the_journal_ends_the_run_and_loses_no_whole_episode(office):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (office.journal.stat().st_size + 9, limits[1]))

    try:
        with pytest.raises(PearlError, match="Free some space"):
            office.resume(events={60: fill})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert office.resume() == STEPS - 450
    office.assert_as_if_never_killed()
