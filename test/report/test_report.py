import json
import re
import shutil

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from selenium.webdriver import Keys

from pearl_ros.abstraction import words
from pearl_ros.abstraction.ranges import note_state
from pearl_ros.abstraction.signature import Label, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import LINEAR_SVM, Split
from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import PearlError
from pearl_ros.runs.folder.run_folder import TASKS, RunFolder
from pearl_ros.runs.folder.task_records import TaskRecords
from pearl_ros.runs.report.charts import colour
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.policy_text import Palette
from pearl_ros.runs.report.regions import regions_image
from pearl_sim.backdrop import Backdrop

NAME, ACTION = "<script>document.title='run'</script>", '$\\bad$ "><img src=x> 左'
OWN_ENVIRONMENT = f"""
import gymnasium as gym

class Line(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(6), gym.spaces.Discrete(2)
    variable_names, action_names = [{NAME!r}], [{ACTION!r}, "_right"]

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return self.cell, {{}}

    def step(self, action):
        self.cell = max(0, self.cell + (1 if action else -1))
        return self.cell, -1.0, self.cell == 5, False, {{}}

gym.register("ReportLine-v0", Line, max_episode_steps=20)
"""


@pytest.fixture(scope="module")
def trained(pearl, tmp_path_factory):
    def train(name, configuration):
        folder = tmp_path_factory.mktemp("mes essais é")
        (folder / "report_line.py").write_text(OWN_ENVIRONMENT, encoding="utf-8")
        (folder / "config.yaml").write_text(configuration)
        pearl("train", folder / "config.yaml", "--out", folder / name)
        return folder / name

    return train


@pytest.fixture(scope="module")
def office(pearl, trained):
    run = trained("office", "env: {id: pearl/Office-v0, horizon: 40}\nagent: {learner: td, n_refine: 20}\nsteps: 3000")
    pearl("report", run)
    return run


@pytest.fixture(scope="module")
def line(trained):
    return trained("<b>line", "env: report_line:ReportLine-v0\nagent: {learner: td, refinement: uniform}\nsteps: 500")


@pytest.fixture(scope="module")
def maze(pearl, trained):
    run = trained("maze", "env: pearl/Maze-v0\nstream: {count: 2}\nevaluation_episodes: 2")
    pearl("report", run)
    return run


def pictures(run):
    return {path.name for path in (run / "figures").iterdir()}


def visit(browser, run, tmp_path):
    """Opens a copy of the page alone, and checks that every picture shows and every link leads somewhere."""
    browser.get(shutil.copy(run / "report.html", tmp_path / "alone.html").as_uri())
    widths = browser.execute_script("return [...document.images].map(image => image.naturalWidth)")
    frames = len(browser.find_elements("class name", "frame"))
    assert len(widths) == len(pictures(run) - {"play.gif"}) + frames and min(widths) > 100
    assert not browser.execute_script("return [...document.links].filter(a => !document.querySelector(a.hash)).length")
    assert not browser.execute_script("return performance.getEntriesByType('resource').length")
    assert not browser.get_log("browser")


def test_a_run_s_figures_are_files_too_and_every_rule_is_on_the_page(office):
    assert pictures(office) == {"abstraction.png", "learning.png", "play.gif"}
    assert Image.open(office / "figures" / "play.gif").n_frames > 1
    spacat, page = RunFolder.open(office).load_agent().spacat, (office / "report.html").read_text(encoding="utf-8")
    assert spacat.tree.approximate.any()
    assert sorted(map(int, re.findall(r'href="#leaf-(\d+)"', page))) == spacat.tree.leaves.tolist()
    assert re.findall(r'<section id="(\w+)"', page)[:2] == ["rules", "replay"] and "<script" not in page


def test_rules_are_counted_and_the_replay_shows_the_one_in_force(pearl, trained, browser, tmp_path):
    run = trained("tidy", "env: {id: pearl/Tabletop-v0, task: tidy}\nsteps: 1000\nseed: 100\nevaluation_episodes: 5")
    pearl("report", run)
    visit(browser, run, tmp_path)
    env, agent = gym.make("pearl/Tabletop-v0", task="tidy"), RunFolder.open(run).load_agent()
    rules, episodes = {rule.leaf: rule for rule in words.rules(agent.spacat)}, []
    for seed in range(int(re.search(r"of (\d+) greedy episodes", browser.find_element("id", "rules").text)[1])):
        policy, (observation, _), leaves, over = agent.policy(), env.reset(seed=seed), [], False
        while not over:
            leaves.append(agent.spacat.leaf(observation))
            observation, _, terminated, truncated, info = env.step(policy(observation))
            over = terminated or truncated
        episodes.append((leaves, info["is_success"]))
    for row in browser.find_elements("css selector", "#rules tbody tr"):
        leaf = int(row.find_element("tag name", "a").get_attribute("hash").removeprefix("#leaf-"))
        _, condition, action, fired, ended, _ = (cell.text for cell in row.find_elements("tag name", "td"))
        assert (condition, action) == rules[leaf][1:3] and re.search("red|green|blue|tray", action)
        assert int(fired.split()[0]) == sum(leaves.count(leaf) for leaves, _ in episodes)
        assert ended.startswith(f"{sum(won for leaves, won in episodes if leaf in leaves)} succeeded")

    def shown():
        (frame,) = [each for each in browser.find_elements("class name", "frame") if each.is_displayed()]
        return frame

    browser.find_elements("css selector", ".replay input")[1].click()
    for step, leaf in enumerate(episodes[0][0], start=1):
        in_force = shown().find_element("class name", "in-force").text
        assert (
            f"step {step} of" in shown().text and rules[leaf].condition in in_force and rules[leaf].action in in_force
        )
        browser.switch_to.active_element.send_keys(Keys.ARROW_RIGHT)
    assert "The episode succeeded" in shown().text


def test_a_failed_run_s_page_says_why(office):
    (first, *_) = json.loads((office / "summary.json").read_text())["diagnoses"]
    assert first["kind"] == "no_reward" and first["finding"] in (office / "report.html").read_text(encoding="utf-8")


def test_the_tree_folds_and_a_rule_opens_its_leaf(office, browser, tmp_path):
    visit(browser, office, tmp_path)
    spacat = RunFolder.open(office).load_agent().spacat
    link = browser.find_element("css selector", "#rules a")
    (rule,) = [each for each in words.rules(spacat) if link.get_attribute("hash") == f"#leaf-{each.leaf}"]
    values = browser.find_element("id", f"leaf-{rule.leaf}")
    assert not values.is_displayed()
    link.click()
    assert values.text.splitlines()[1] == f"{rule.action} {spacat.actions.q[spacat.best_action(rule.leaf)]:.5g}"
    browser.execute_script("document.querySelector('.tree summary').click()")
    assert not values.is_displayed()


def test_names_stay_text(pearl, line, browser, tmp_path):
    pearl("report", line, "--import", "report_line")
    visit(browser, line, tmp_path)
    assert browser.title == "<b>line" == browser.find_element("tag name", "h1").text
    tree = browser.find_element("class name", "tree").get_attribute("textContent")
    assert NAME in tree and ACTION in tree


def test_a_module_is_played_only_on_request(pearl, line, capsys):
    pearl("report", line)
    assert "--import report_line" in capsys.readouterr().out
    page = (line / "report.html").read_text(encoding="utf-8")
    assert 'id="abstraction"' in page and 'id="replay"' not in page
    pearl("report", line, "--import", "report_line")
    assert Image.open(line / "figures" / "play.gif").n_frames > 1


def test_a_real_robot_is_never_played(pearl, line, tmp_path, capsys):
    run = shutil.copytree(line, tmp_path / "copy")
    (run / "config.yaml").write_text("env: {id: pearl/Ros-v0}\nagent: {learner: td}")
    pearl("report", run)
    assert "a real robot, which a report does not move" in capsys.readouterr().out


def test_a_stream_s_page_has_every_plan_and_option(maze, browser, tmp_path):
    agent = RunFolder.open(maze).load_agent()
    options = {f"option-{option.number}.png" for option in agent.options}
    assert options and pictures(maze) == {"tasks.png", "plan-1.png", "plan-2.png", "learning.png", "play.gif"} | options
    visit(browser, maze, tmp_path)
    for number, task in enumerate(TaskRecords.read(maze / TASKS, agent.steps).tasks, start=1):
        links = browser.find_elements("css selector", f"#task-{number} a")
        assert [link.text for link in links] == [f"option {each}" for each in task.chain]
    assert all(str(each) in browser.find_element("id", f"option-{each.number}").text for each in agent.options)


def test_half_a_row_of_metrics_is_passed_over_and_a_damaged_one_named(pearl, line, tmp_path):
    run = shutil.copytree(line, tmp_path / "copy")
    (run / "summary.json").unlink()
    rows = (run / "metrics.csv").read_bytes()
    (run / "metrics.csv").write_bytes(rows.replace(b"\n", b"\r\n") + b"99,12")
    pearl("report", run)
    assert 'id="learning"' in (run / "report.html").read_text(encoding="utf-8")
    (run / "metrics.csv").write_bytes(rows.replace(b"\n0,", b"\nx,"))
    with pytest.raises(PearlError, match="metrics.csv, line 2"):
        pearl("report", run)


def unit_cube(*names):
    variables = tuple(Variable(name=name, low=0, high=1) for name in names)
    return SpaCat.coarsest(Signature(variables=variables, labels=(Label(name="a"), Label(name="b"))))


@pytest.mark.parametrize("extent", [(0, 1, 0, 1), (0, 1, 1, 0)])
def test_an_svm_region_is_drawn_where_it_is_whichever_way_the_map_runs(extent):
    spacat = unit_cube("x", "y")
    spacat.refine({0: Split(LINEAR_SVM, np.array([2.0, -1.0, 0.0]), np.zeros((2, 2)), np.ones((2, 2)))})
    spacat.actions.q[spacat.actions.rows(2)[1]] = 1  # b where y > 2x
    backdrop = Backdrop(np.full((8, 8, 3), 255, np.uint8), 0, 1, extent)
    image, rows, _ = regions_image(Plane.of(spacat, lambda _=None: backdrop), spacat, np.zeros(2))
    labels = spacat.actions.label[rows]
    top_left, bottom_left = (1, 0) if extent[3] else (0, 1)
    assert (labels[10, 50], labels[-10, 50]) == (top_left, bottom_left)
    assert labels.mean() == pytest.approx(0.25, abs=0.01)
    assert image[10, 50] == pytest.approx((1 + np.array(to_rgb(colour(top_left)))) / 2)


def test_a_lone_action_is_coloured_by_its_parameter():
    spacat = SpaCat.coarsest(Adapter(gym.make("Pendulum-v1")).signature)
    spacat.actions = spacat.actions.halved([0], spacat.signature)
    palette = Palette.of(spacat)
    assert [palette.names[shade] for shade in palette.shade] == ["parameter -1.2 to -0.4", "parameter 0.4 to 1.2"]


def test_without_a_map_the_plane_is_of_the_two_most_split_variables():
    spacat = unit_cube("once", "thrice", "never", "twice")
    for variable, threshold in ((0, 0.5), (1, 0.1), (1, 0.2), (1, 0.9), (3, 0.3), (3, 0.6)):
        leaf = spacat.leaf([1, 1, 1, 1])
        spacat.refine({leaf: spacat.tree.grid_split(leaf, [variable], [threshold])})
    plane = Plane.of(spacat, None)
    assert (plane.across, plane.down) == (1, 3)
    assert [plane.caption(state) for state in plane.slices([])] == ["once = 0.5"]


def test_the_office_has_a_panel_for_each_context_those_of_the_episode_first():
    env = gym.make("pearl/Office-v0")
    spacat = SpaCat.coarsest(Adapter(env).signature)
    for state in ([0.1, 0.1, 0, 0], [0.9, 0.9, 1, 1]):
        note_state(spacat.ranges, np.array(state))
    plane = Plane.of(spacat, env.unwrapped.backdrop)
    slices = plane.slices([np.array([[0.1, 0.1, 0, 0], [0.2, 0.1, 1, 0], [0.3, 0.1, 1, 0]])])
    assert [plane.caption(state) for state in slices] == [
        f"has_coffee = {coffee}, has_mail = {mail}" for coffee, mail in ((0, 0), (1, 0), (0, 1), (1, 1))
    ]
