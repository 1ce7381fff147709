from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import yaml

import pearl_sim  # noqa: F401

UP, DOWN, LEFT, RIGHT, PICK_UP, DROP_OFF = range(6)
DOMAINS = {"maze": "Maze", "rooms": "FourRooms", "taxi": "Taxi", "office_grid": "OfficeGrid", "minecraft": "Minecraft"}
NO_SLIP = 0  # the first number drawn from this seed is 0.88


def make(name, **keywords):
    return gym.make(f"pearl/{name}-v0", **keywords).unwrapped


def sure_step(env, action):
    env._rng[0] = NO_SLIP
    state, reward, terminated, *_ = env.step(action)
    return state.round(9).tolist(), reward, terminated


def winning_states(env):
    """Every state in which an episode can be won, with the fewest steps to it, found by trying every action."""
    front, seen, wins = [env.reset()[0].round(9).tolist()], set(), {}
    for steps in range(1, env.horizon):
        states, front = front, []
        for state in states:
            for action in range(env.action_space.n):
                env._state[:] = state
                following, _, won = sure_step(env, action)
                if won:
                    wins.setdefault(tuple(following), steps)
                elif tuple(following) not in seen:
                    seen.add(tuple(following))
                    front.append(following)
    return wins


@pytest.fixture
def room(tmp_path):
    """Makes a domain on five rows of six cells, of which only (2, 3) is a wall."""
    path = tmp_path / "room.map"
    path.write_text("......\n......\n...#..\n......\n......\n")
    places = {
        "Maze": {"goal": (4, 5)},
        "OfficeGrid": {"coffee": (4, 0), "mail": (4, 2), "desk": (4, 4)},
        "Minecraft": dict.fromkeys(("wood", "workbench", "iron", "stone", "toolshed"), (4, 5)),
    }
    return lambda name, **keywords: make(name, **{"map": path, "start": (1, 1)} | places.get(name, {}) | keywords)


@pytest.mark.parametrize(("name", "stride"), [("Maze", 0.6), ("Taxi", 0.6), ("OfficeGrid", 0.6), ("Minecraft", 0.45)])
def test_a_move_goes_to_each_side_one_time_in_ten(room, name, stride):
    env, shifts = room(name), Counter()
    for seed in range(2000):
        start, _ = env.reset(seed=seed)
        shifts[tuple(((env.step(UP)[0] - start)[:2] / stride).round(9))] += 1
    assert shifts == pytest.approx({(-1, 0): 1600, (0, -1): 200, (0, 1): 200}, abs=60)


@pytest.mark.parametrize(
    ("name", "start", "action", "end", "reward"),
    [
        ("Maze", (2, 1.85), RIGHT, (2, 2.45), -1),
        ("Maze", (2, 1.95), RIGHT, (2, 1.95), -2),
        ("Maze", (1, 5.3), RIGHT, (1, 5.9), -1),  # nearest to column 6, which is capped at 5
        ("Maze", (0.5, 1), UP, (0.5, 1), -2),
        ("OfficeGrid", (1, 3), DOWN, (1, 3), 0),
        ("Taxi", (2, 2.39), RIGHT, (2, 2.99), -1),
        ("Taxi", (2, 2.399), RIGHT, (2, 2.399), -1),  # 2.999 rounds to the wall's 3.00
        ("Taxi", (4.399, 2), DOWN, (4.399, 2), -1),
        ("Minecraft", (2, 2.549), RIGHT, (2, 2.999), -1),
        ("Minecraft", (2, 4.4), LEFT, (2, 4.4), -5),
    ],
)
def test_walls_and_edges_block_by_each_domains_rule(room, name, start, action, end, reward):
    state, *outcome = sure_step(room(name, start=start), action)
    assert (tuple(state[:2]), *outcome) == (end, reward, False)


def test_the_mazes_last_step_may_enter_a_wall_but_not_leave_the_map(room):
    assert sure_step(room("Maze", start=(2, 2), goal=(2, 3)), RIGHT) == ([2, 2.6], 500, True)
    assert sure_step(room("Maze", start=(2, 5.5), goal=(2, 5.9)), RIGHT) == ([2, 5.5], -2, False)


def test_the_taxi_picks_up_and_drops_off_only_at_the_right_stands(room):
    env = room("Taxi", start=(0.5, 0.7), stands={"1": [0, 1], "2": [0, 0]}, passenger=2, destination=1)
    steps = [sure_step(env, action) for action in (DROP_OFF, PICK_UP, PICK_UP, DROP_OFF, RIGHT, DROP_OFF)]
    assert [(*state[2:], reward, won) for state, reward, won in steps] == [
        (2, 0, -100, False),
        (-4, 1, 0, False),
        (-4, 1, -100, False),
        (-4, 1, -100, False),
        (-4, 1, -1, False),
        (1, 0, 500, True),
    ]


def test_the_mail_waits_for_the_coffee_and_the_desk_for_both(room):
    env = room("OfficeGrid", start=(1, 1.2), mail=(1, 2), desk=(1, 2), coffee=(1, 1))
    steps = [sure_step(env, action) for action in (RIGHT, LEFT, RIGHT, RIGHT)]
    assert [(*state[2:], reward) for state, reward, _ in steps] == [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 500)]


@pytest.mark.parametrize(("axe", "flags"), [("iron", [1, 1, 1, 0, 1]), ("stone", [1, 1, 0, 1, 1])])
def test_minecraft_does_one_stage_in_a_step_in_the_recipes_order(room, axe, flags):
    env = room("Minecraft", start=(4, 5), axe=axe)
    steps = [sure_step(env, action) for action in (UP, DOWN, UP, DOWN)]
    assert [(sum(state[4:]), reward) for state, reward, _ in steps] == [(1, -1), (2, -1), (3, -1), (4, 1000)]
    assert steps[-1] == ([4, 5, 4, 5, *flags], 1000, True)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Maze", {"goal": (0, 5.8)}),
        ("Taxi", {}),
        ("OfficeGrid", {"desk": (0, 5)}),
        ("OfficeGrid", {"desk": (2, 3)}),
        ("Minecraft", {"toolshed": (0.5, 2)}),
    ],
)
def test_the_goal_is_the_tightest_box_around_the_winning_states(room, name, keywords):
    starts = [(1 + shift, 1 + shift) for shift in np.arange(0.003, 0.6, 0.04)]
    wins = np.array([win for start in starts for win in winning_states(room(name, start=start, **keywords))])
    env = room(name, **keywords)
    assert all(map(env.goal.contains, wins))
    assert env.observation_space.contains(env.goal.low) and env.observation_space.contains(env.goal.high)
    np.testing.assert_allclose([wins.min(axis=0), wins.max(axis=0)], [env.goal.low, env.goal.high], atol=0.05)


@pytest.mark.parametrize("name", DOMAINS.values())
def test_the_shipped_task_and_generated_ones_can_be_won_well_within_the_horizon(name):
    for task in [{}, *make(name).tasks(2, seed=1)]:
        env = make(name, **task)
        assert 10 < min(winning_states(env).values()) <= env.horizon / 2


def test_generated_tasks_keep_to_what_can_be_reached(tmp_path):
    path = tmp_path / "two halves.map"
    path.write_text("......#..\n" * 4)
    keywords = {"map": path, "start": (0, 0), "coffee": (0, 1), "mail": (3, 1), "desk": (0, 0)}
    tasks = make("OfficeGrid", **keywords).tasks(30, seed=0)
    assert all(task["start"][1] < 5.5 and task["desk"][1] < 6 for task in tasks)
    with pytest.raises(ValueError, match="can be solved on this map"):
        make("OfficeGrid", **keywords | {"mail": (0, 8)}).tasks(1, seed=0)


def test_the_backdrop_has_its_walls_where_the_states_do(room):
    env = room("Maze")
    image, across, down, (left, right, bottom, top) = env.backdrop()
    assert (across, down, left, right, bottom, top) == (1, 0, 0, 6, 5, 0)
    dark = np.argwhere(image[: len(image) * 2 // 3].max(axis=2) < 128) * 5 / len(image)
    np.testing.assert_allclose([dark.min(axis=0), dark.max(axis=0)], [(1.5, 2.5), (2.5, 3.5)], atol=0.03)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("Maze", {"start": (1.6, 2.6)}, r"start: .* in a wall of .*room.map"),
        ("Maze", {"start": (5, 0)}, "start: .* outside the map"),
        ("Maze", {"goal": (0, 6)}, "goal: .* outside the map"),
        ("Maze", {"goal_tolerance": 0}, "goal_tolerance: expected a number above 0"),
        ("Taxi", {"passenger": 5}, "passenger: expected a whole number from 1 to 4"),
        ("Taxi", {"stands": {1: [0, 0], 3: [1, 1]}}, "stands: expected two to four cells"),
        ("Taxi", {"stands": "corners"}, "stands: expected two to four cells"),
        ("Taxi", {"stands": [[0, 0], [2, 3]]}, r"stands: 2: .* in a wall"),
        ("OfficeGrid", {"desk": (0.5, 1)}, "desk: expected a cell"),
        ("Minecraft", {"axe": "gold"}, "axe: expected 'iron' or 'stone'"),
    ],
)
def test_a_bad_keyword_is_named(room, name, keywords, message):
    with pytest.raises(ValueError, match=message):
        room(name, **keywords)


def authors_tasks(instances, domain):
    stream = yaml.safe_load((instances / "streams" / f"{domain}.yaml").read_text())
    shared = {key: value for key, value in stream.items() if key not in ("domain", "tasks", "budget_per_task")}
    return [make(DOMAINS[domain], **shared | task | {"map": instances / stream["map"]}) for task in stream["tasks"]]


@pytest.mark.parametrize("domain", DOMAINS)
def test_random_play_matches_the_authors_environment(instances, domain):
    expected = yaml.safe_load((instances / "statistics.yaml").read_text())["random_policy"][domain]
    env, rng, rows = authors_tasks(instances, domain)[0], np.random.default_rng(0), []
    flags = {env.variable_names.index(name): mean for name, mean in expected.get("final_means", {}).items()}
    for seed in range(300):
        env.reset(seed=seed)
        rewards = []
        for action in rng.integers(env.action_space.n, size=env.horizon).tolist():
            state, reward, won, _, _ = env.step(action)
            rewards.append(reward)
            if won:
                break
        rows.append([sum(rewards), len(rewards), *state[:2], won, *state[list(flags)]])
    shares = np.array([expected["success_rate"], *flags.values()])
    means, deviations = (
        np.hstack([expected[name][moment] for name in ("return", "length", "final_position")] + [rest])
        for moment, rest in (("mean", shares), ("std", np.sqrt(shares * (1 - shares))))
    )
    variances = deviations**2 / expected["episodes"] + np.maximum(np.var(rows, axis=0), deviations**2) / len(rows)
    np.testing.assert_array_less(np.abs(np.mean(rows, axis=0) - means), 4 * np.sqrt(variances) + 1e-9)
