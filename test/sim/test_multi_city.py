from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import pearl_sim  # noqa: F401

LEFT, RIGHT, UP, DOWN, FLY = range(5)
AIRPORTS = [[(0.2, 0.2)], [(0.2, 0.5), (0.8, 0.8)]]


def place(city, x, y):
    return {"city": city, "position": (x, y)}


@pytest.fixture
def towns(tmp_path):
    """Makes two cities: the first has a wall from x = 0.5, the second from x = 0.95."""
    maps = [tmp_path / "first.cfg", tmp_path / "second.cfg"]
    for path, x in zip(maps, (0.5, 0.95), strict=True):
        path.write_text(f"polygon {x} 0 1 0 1 1 {x} 1\n")
    task = {"start": place(0, 0.2, 0.2), "package": place(1, 0.2, 0.5), "target": place(0, 0.2, 0.2)}
    return lambda **given: gym.make("pearl/MultiCity-v0", maps=maps, **task | {"airports": AIRPORTS} | given).unwrapped


def first_step(env, action, seed=0):
    env.reset(seed=seed)
    state, reward, *_ = env.step(action)
    return tuple(state.round(9).tolist()), reward


def test_a_flight_lands_on_a_random_airport_of_the_chosen_city(towns):
    env = towns(start=place(0, 0.25, 0.15))
    assert env.action_space[FLY] == gym.spaces.Box(0, 1, (1,), np.int64)
    landings = Counter(first_step(env, (FLY, [1]), seed) for seed in range(400))
    assert set(landings) == {((0.2, 0.5, 0, 1), -1), ((0.8, 0.8, 0, 1), -1)} and min(landings.values()) > 160
    assert first_step(env, (FLY, [0.9])) == first_step(env, (FLY, [-5])) == ((0.2, 0.2, 0, 0), -1)
    assert first_step(env, (FLY, [9]))[0][3] == 1


def test_away_from_an_airport_flying_goes_nowhere(towns):
    assert first_step(towns(start=place(0, 0.2, 0.5)), (FLY, [1])) == ((0.2, 0.5, 0, 0), -1)


def test_the_disc_keeps_its_radius_from_the_walls_of_its_own_city(towns):
    assert first_step(towns(start=place(0, 0.44, 0.5)), (RIGHT, [0.029])) == ((0.469, 0.5, 0, 0), -1)
    assert first_step(towns(start=place(0, 0.44, 0.5)), (RIGHT, [0.031])) == ((0.44, 0.5, 0, 0), -2)
    assert first_step(towns(start=place(1, 0.44, 0.5)), (RIGHT, [0.031])) == ((0.471, 0.5, 0, 1), -1)


def test_the_package_is_fetched_and_delivered_by_moves_in_the_right_cities(towns):
    env = towns(airports=[[(0.2, 0.2)], [(0.2, 0.5)]])
    env.reset(seed=0)
    steps = [env.step(action) for action in [(UP, [0]), (FLY, [1]), (UP, [0]), (FLY, [0]), (UP, [0])]]
    assert [(state[2], reward) for state, reward, *_ in steps] == [(0, -1), (0, -1), (1, 0), (1, -1), (1, 10_000)]
    state, _, terminated, _, info = steps[-1]
    assert terminated and info["is_success"] and env.goal.contains(state) and not env.goal.contains(steps[0][0])


def test_the_shipped_task_can_be_done_well_within_its_horizon():
    env = gym.make("pearl/MultiCity-v0").unwrapped
    state, _ = env.reset(seed=0)
    legs = {
        0: (env.airports[0][0], None),
        1: (env.package.position, env.airports[1][1]),
        2: (None, env.target.position),
    }
    for _ in range(env.horizon // 4):
        has_package, city = map(int, state[2:])
        gap = np.subtract(legs[city][has_package], state[:2])
        if abs(gap[1]) > 0.05:  # landed in another street
            action = FLY, [city]
        elif abs(gap[0]) > 0.05:
            action = RIGHT if gap[0] > 0 else LEFT, [gap[0]]
        else:
            action = FLY, [city + 1]
        state, _, done, _, _ = env.step(action)
        if done:
            break
    assert done


def test_the_backdrop_is_that_of_the_observations_city(towns):
    env = towns()
    assert (env.backdrop().image == env.backdrop([0, 0, 1, 0]).image).all()
    assert (env.backdrop().image != env.backdrop([0, 0, 0, 1]).image).any()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": (0.2, 0.2)}, "start: expected {city"),
        ({"start": place(0, 0.48, 0.2)}, "start: .* in a wall"),
        ({"package": place(2, 0.2, 0.2)}, "package.city: expected a whole number from 0 to 1"),
        ({"target": place(0, 2, 0.2)}, "target.position: .* outside the map"),
        ({"airports": AIRPORTS[:1]}, "1 lists for 2 maps"),
        ({"airports": [[], [(0.1, 0.1)]]}, "airports of city 0: expected a list"),
        ({"airports": [(0.1, 0.1), (0.2, 0.2)]}, "airports of city 0: expected two numbers"),
    ],
)
def test_a_bad_keyword_is_named(towns, keywords, message):
    with pytest.raises(ValueError, match=message):
        towns(**keywords)
