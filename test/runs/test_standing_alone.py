"""A run evaluates and resumes after its inputs have been moved, edited or deleted."""

import json
import shutil
import stat
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import gymnasium as gym
import pytest
from pydantic import Field
from typer.testing import CliRunner

from pearl_ros.cli.main import app
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.learning import settings
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.config.stream_tasks import LocalTasks, TaskChoice
from pearl_ros.runs.folder.file_use import unwatched
from pearl_ros.runs.folder.run_folder import RunFolder, hosted_tasks
from pearl_sim.core.map_files import SHIPPED_MAPS
from pearl_sim.mobile.nav2_map import read_nav2_map


def worth(path):
    """The sum of the numbers in a model and in all that it refers to."""
    if path.is_dir():
        return sum(map(worth, path.iterdir()))
    if path.suffix == ".xml":
        root = ElementTree.parse(path).getroot()
        meshes = path.parent / root.get("meshdir", "")
        return sum(worth((meshes if each.tag == "mesh" else path.parent) / each.get("file")) for each in root)
    if path.suffix == ".json":
        return worth(path.parent / json.loads(path.read_text())["base"])
    if path.suffix == ".head":
        return worth(path.with_suffix(".body"))
    lines = path.read_text().splitlines()
    return sum(worth(path.parent / line[8:]) if line.startswith("include") else int(line) for line in lines)


class Till(gym.Env):
    """Pays what its model is worth, in episodes of one step."""

    observation_space = action_space = gym.spaces.Discrete(2)
    goal = gym.spaces.Box(1, 1)
    holder = None

    def __init__(self, model=None, diary=None, how="a", log_file=None, exclusive=False, loses=None, number=0):
        if number < 0:
            raise ValueError("number: no such till")
        if exclusive:
            assert Till.holder is None, "the device is busy"
            Till.holder = self
        self.pay, self.diary, self.how, self.loses = worth(Path(model)) if model else 0, diary, how, loses
        self.episodes = 0

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        if self.loses == "reset":
            raise EpisodeInterrupted("the drawer is stuck")
        return 0, {}

    def step(self, action):
        if self.loses == "step" or self.loses == "late" and self.episodes > 20 or self.loses == self.episodes % 2:
            raise EpisodeInterrupted("the drawer is stuck")
        if self.diary:
            with open(self.diary, self.how) as stream:
                print("paid in episode", self.episodes, file=stream)
        return 1, self.pay, True, False, {"is_success": True}

    def close(self):
        Till.holder = None


gym.register("test/Till-v0", Till)


def pearl(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def steps_of(run):
    return json.loads((run / "summary.json").read_text())["steps"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files, in which ROOT stands for their folder, and a configuration with these keywords."""
    root = tmp_path / "my project"
    monkeypatch.chdir(tmp_path)

    def write(keywords, files=(), more="agent: {learner: td}"):
        text = f"env: {{id: test/Till-v0, {keywords}}}\nsteps: 20\nevaluation_episodes: 2\n{more}\n"
        for name, content in {**dict(files), "till.yaml": text}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content.replace("ROOT", str(root)))
        return root / "till.yaml"

    return write


MODELS = {
    "beside": {"m/top.txt": "3\ninclude part one.txt", "m/part one.txt": "4"},
    "above and nested": {"m/top.txt": "include ../b/b.txt", "b/b.txt": "3\ninclude c/c.txt", "b/c/c.txt": "4"},
    "JSON": {"m/top.json": '{"base": "../base.txt"}', "base.txt": "7"},
    "meshes": {"m/top.xml": '<m meshdir="../art"><mesh file="a.stl"/></m>', "art/a.stl": "7"},
    "absolute": {"m/top.xml": '<m><include file="ROOT/far/a.txt"/></m>', "far/a.txt": "7"},
    "by a name that is made up": {"m/top.head": "", "m/top.body": "7"},
    "a folder": {"m/all/a.txt": "3", "m/all/more/b.txt": "4"},
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_is_kept_with_all_that_it_refers_to(project, out, tmp_path, kind):
    config = project(f"model: {next(iter(MODELS[kind])).removesuffix('/a.txt')}", MODELS[kind])
    pearl("train", config, "--out", out)
    pearl("train", config, "--out", out, "--resume", "--steps", 25)
    for name in MODELS[kind]:
        (config.parent / name).unlink()
    moved = out.rename(tmp_path / "moved")
    pearl("train", config, "--out", moved, "--resume", "--steps", 30)
    shutil.rmtree(config.parent)
    pearl("train", moved / "config.yaml", "--out", moved, "--resume", "--steps", 40)
    assert steps_of(moved) == 40 and json.loads(pearl("eval", moved, "--json"))["mean_reward"] == 7
    assert {row.split(",")[3] for row in (moved / "metrics.csv").read_text().splitlines()[1:]} <= {"7", "7.0"}


@pytest.mark.parametrize("kind", ["beside", "by a name that is made up"])
def test_an_edit_of_an_included_file_is_another_experiment_and_leaves_the_run_as_it_was(project, out, kind):
    top, included = MODELS[kind]
    config = project(f"model: {top}", MODELS[kind])
    pearl("train", config, "--out", out)
    (config.parent / included).write_text(MODELS[kind][included] + "\n5")
    with pytest.raises(PearlError, match=r"another env\.model"):
        pearl("train", config, "--out", out, "--resume", "--steps", 30)
    assert json.loads(pearl("eval", out, "--json"))["mean_reward"] == 7


def test_equal_files_keep_their_own_neighbours(project, out):
    files = {"a/top.head": "", "a/top.body": "1", "b/top.head": "", "b/top.body": "2"}
    config = project("", files, more="stream: [{model: a/top.head}, {model: b/top.head}]")
    pearl("train", config, "--out", out, "--steps", 500)
    shutil.rmtree(config.parent)
    assert [worth(task["model"]) for task in RunFolder.open(out).config.stream.tasks] == [1, 2]


@pytest.mark.parametrize("host", ["the run", "another process"])
@pytest.mark.parametrize("fate", ["deleted", "edited", "appended to"])
def test_a_stream_in_progress_does_not_feel_what_happens_to_the_originals(project, out, host, fate):
    files = {"base.txt": "1", "top.txt": "3\ninclude part.txt", "part.txt": "4", "own.txt": "5"}
    path = project("model: base.txt", files, more="stream: [{model: top.txt}, {model: own.txt}, {number: 3}]")
    with (
        RunFolder.begin(out, load_config(path)) as folder,
        closing(folder.open_tasks()) if host == "the run" else hosted_tasks(folder.config, None) as tasks,
    ):
        for name in ("base.txt", "part.txt", "own.txt"):
            with unwatched():  # as an editor is
                path.with_name(name).write_text("9" if fate == "edited" else files[name] + "\n9")
            if fate == "deleted":
                path.with_name(name).unlink()
        pays = []
        for number in (1, 2, 3, 2):
            tasks.choose(TaskChoice(number))
            pays.append(tasks.env.unwrapped.pay)
    assert pays == [7, 5, 1, 5]
    assert host != "the run" or not folder.manifest.outputs


def test_a_stream_of_a_shipped_environment_reads_the_copies(project, out):
    path = project("", {"open.map": "......\n" * 6})
    path.write_text("env: {id: pearl/Taxi-v0, start: [2, 2]}\nstream: [{map: open.map}]")
    with RunFolder.begin(out, load_config(path)) as folder, closing(folder.open_tasks()) as tasks:
        tasks.choose(TaskChoice(1))
        assert Path(tasks.env.spec.kwargs["map"]).is_relative_to(out / "files")


@pytest.mark.parametrize("image", ["../art/flat.png", "ROOT/art/flat.png", "~/art/flat.png", "linked/flat.png"])
def test_a_map_is_kept_with_its_image_wherever_that_is(project, out, tmp_path, monkeypatch, image):
    text = (SHIPPED_MAPS / "flat.yaml").read_text().replace("flat.png", image)
    config = project("", {"maps/flat.yaml": text, "art/flat.png": ""})
    monkeypatch.setenv("HOME", str(config.parent))
    shutil.copy(SHIPPED_MAPS / "flat.png", config.parent / "art")
    (config.parent / "maps/linked").symlink_to("../art")
    config.write_text("env: {id: pearl/Navigation-v0, map: maps/flat.yaml}")
    for resume in (False, True):
        with RunFolder.begin(out, load_config(config), resume=resume):
            pass
    shutil.rmtree(config.parent)
    kept = RunFolder.open(out.rename(tmp_path / "moved")).config.env.keywords["map"]
    assert (read_nav2_map(kept).free == read_nav2_map(SHIPPED_MAPS / "flat.yaml").free).all()


def test_no_copy_may_be_read_by_more_people_than_its_original(project, out):
    files = {"top.xml": '<m note="key.pem"/>', "key.pem": "", "own.txt": "1", "closed/in.txt": "1"}
    config = project("a: top.xml, b: own.txt, c: closed/in.txt", files)
    for name, mode in {"top.xml": 0o644, "key.pem": 0o600, "own.txt": 0o600, "closed": 0o700}.items():
        (config.parent / name).chmod(mode)
    with RunFolder.begin(out, load_config(config)):
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in contents(out / "files")}
    assert modes.keys() == {"top.xml", "own.txt", "in.txt"} and modes["own.txt"] == modes["in.txt"] == 0o600


@pytest.mark.parametrize("how", ["a", "w"])
@pytest.mark.parametrize("before", [{"notes/diary.txt": "earlier\n"}, {"notes/other.txt": ""}], ids=["there", "new"])
def test_what_the_environment_writes_is_no_input(project, out, monkeypatch, how, before):
    config = project(f"diary: notes/diary.txt, how: {how}", before)
    monkeypatch.chdir(config.parent)
    diary = config.parent / "notes/diary.txt"
    pearl("train", config, "--out", out)
    pearl("train", config, "--out", out, "--resume", "--steps", 30)
    assert steps_of(out) == 30 and not list(out.rglob("diary.txt"))
    written, run = diary.read_text(), contents(out)
    pearl("eval", out, "--episodes", 5)
    assert written.endswith("paid in episode 12\n") and diary.read_text() == written and contents(out) == run
    shutil.rmtree(diary.parent)
    pearl("eval", out)
    pearl("train", out / "config.yaml", "--out", out, "--resume", "--steps", 40)
    assert steps_of(out) == 40


@pytest.mark.parametrize(("keyword", "is_appended_to"), [("diary", True), ("log_file", False)])
def test_the_output_of_an_environment_in_another_process_does_not_block_resuming(project, out, keyword, is_appended_to):
    config = project(f"{keyword}: steps.csv", {"steps.csv": "earlier\n"})
    opened_before = (config.parent / "steps.csv").open("a" if is_appended_to else "w")
    with opened_before, RunFolder.begin(out, load_config(config)):
        print("later", file=opened_before, flush=True)
    with RunFolder.begin(out, load_config(config), resume=True) as folder:
        assert folder.config.env.keywords[keyword] == config.parent / "steps.csv"


def test_a_run_keeps_its_own_settings_when_a_default_changes_or_one_is_added(project, out, monkeypatch):
    config = project("", more="agent: {learner: td, gamma: 0.5}")
    pearl("train", config, "--out", out)
    begun = RunFolder.open(out).config.agent

    class Later(settings.TdSettings):
        alpha: float = Field(0.75)
        patience: int = Field(3)

    monkeypatch.setitem(settings.LEARNERS, "td", Later)
    assert load_config(config).agent["alpha"] == 0.75
    for steps, given in ((30, config), (40, out / "config.yaml"), (50, config)):
        pearl("train", given, "--out", out, "--resume", "--steps", steps)
        folder = RunFolder.open(out)
        assert folder.config.agent == folder.load_agent().settings.model_dump() == begun | {"patience": 3}
        assert steps_of(out) == steps


@pytest.mark.parametrize("agent", ["{learner: td, gamma: 0.6}", "{learner: td}", "{learner: td, gamma: 0.5, alpha: 1}"])
def test_a_setting_that_the_user_changes_removes_or_adds_is_another_experiment(project, out, agent):
    pearl("train", project("", more="agent: {learner: td, gamma: 0.5}"), "--out", out)
    with pytest.raises(PearlError, match=r"another agent\.(gamma|alpha)\."):
        pearl("train", project("", more=f"agent: {agent}"), "--out", out, "--resume")


def test_a_streams_environments_are_open_one_at_a_time(project, out):
    config = project("exclusive: true", more="stream: [{number: 1}, {number: 2}]")
    pearl("train", config, "--out", out, "--steps", 500)
    assert json.loads((out / "summary.json").read_text())["tasks_solved"] == 2
    pearl("eval", out)
    assert "There is no map" not in pearl("report", out) and Till.holder is None


def test_a_task_that_cannot_be_made_leaves_the_earlier_one_open(project):
    tasks = LocalTasks(load_config(project("exclusive: true", more="stream: [{number: 1}, {number: -1}]")))
    tasks.choose(TaskChoice(1))
    with pytest.raises(PearlError, match="task 2: .*no such till"):
        tasks.choose(TaskChoice(2))
    assert Till.holder is tasks.env.unwrapped and tasks.env.spec.kwargs["number"] == 1
    tasks.close()


@pytest.mark.parametrize("when", ["reset", "step", "late"])
@pytest.mark.parametrize("more", ["agent: {learner: td}", "", "stream: [{number: 1}]"], ids=["td", "replay", "CHiRP"])
def test_an_environment_that_loses_every_episode_ends_the_run_with_its_cause(project, out, when, more):
    with pytest.raises(PearlError, match="100 episodes in a row: the drawer is stuck"):
        pearl(
            "train", project(f"loses: {when}", more=more), "--out", out, "--steps", 20 if "stream" not in more else 99
        )


def test_one_that_loses_every_other_episode_goes_on(project, out):
    pearl("train", project("loses: 1"), "--out", out, "--steps", 300)
    assert steps_of(out) == 300
