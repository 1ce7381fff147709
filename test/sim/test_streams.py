import json

import gymnasium as gym
import pytest

import pearl_sim  # noqa: F401


@pytest.mark.parametrize("name", ["Maze", "FourRooms", "Taxi", "OfficeGrid", "Minecraft", "Office", "MultiCity"])
def test_a_stream_is_plain_keywords_that_depend_on_the_seed_alone(name):
    env = gym.make(f"pearl/{name}-v0").unwrapped
    tasks = env.tasks(4, seed=5)
    assert json.loads(json.dumps(tasks)) == tasks and len({json.dumps(task) for task in tasks}) == 4
    assert env.tasks(2, seed=5) == tasks[:2] != env.tasks(2, seed=6)
    goals = {str(gym.make(f"pearl/{name}-v0", **task).unwrapped.goal) for task in tasks}
    assert len(goals) > 1


def test_a_minecraft_stream_returns_to_a_few_forests():
    tasks = gym.make("pearl/Minecraft-v0").unwrapped.tasks(20, seed=0)
    assert 1 < len({tuple(task["wood"]) for task in tasks}) <= 4
    assert {task["axe"] for task in tasks} == {"iron", "stone"}


def test_office_tasks_stay_on_the_side_of_the_wall_that_has_the_coffee(tmp_path):
    path = tmp_path / "halves.cfg"
    path.write_text("polygon 0.5 0 0.501 0 0.501 1 0.5 1\npolygon 0.1 0.5 0.4 0.5 0.4 0.9 0.1 0.9\n")
    env = gym.make("pearl/Office-v0", map=path, coffee=(0.1, 0.1), mail=(0.3, 0.3)).unwrapped
    for task in env.tasks(15, seed=0):
        assert task["start"][0] < 0.5 and task["target"][0] < 0.56
        assert not env.map.inside(task["start"]) and not env.map.inside(task["target"])


def test_multi_city_tasks_need_streets_wide_enough_to_reach_an_airport(tmp_path):
    path = tmp_path / "alley.cfg"
    path.write_text("polygon 0.5 0 0.6 0 0.6 0.48 0.5 0.48\npolygon 0.5 0.53 0.6 0.53 0.6 1 0.5 1\n")
    places = {name: {"city": city, "position": (0.2, 0.8)} for city, name in enumerate(("start", "package", "target"))}
    env = gym.make("pearl/MultiCity-v0", maps=[path] * 3, airports=[[(0.2, 0.2)]] * 3, **places).unwrapped
    for task in env.tasks(8, seed=0):
        assert (task["start"]["city"], task["target"]["city"]) == (0, 2)
        assert task["start"]["position"][0] < 0.5 and task["target"]["position"][0] < 0.56


@pytest.mark.parametrize(("count", "seed", "name"), [(-1, 0, "count"), (10**9, 0, "count"), (1, 0.5, "seed")])
def test_a_bad_count_or_seed_is_named(count, seed, name):
    with pytest.raises(ValueError, match=f"{name}: expected a whole number"):
        gym.make("pearl/Maze-v0").unwrapped.tasks(count, seed)
