from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from pearl_bench.tasks.skills import Buttons, Courier
from pearl_ros import Chirp, PearlError
from pearl_ros.cli import option_views
from pearl_ros.nodes.serving.option_answers import knowledge_of
from pearl_ros.options.evaluation import evaluate_chain
from pearl_ros.options.goals import read_expression
from pearl_ros.options.roles.evidence import Record
from pearl_ros.options.roles.layout import View, spot_at
from pearl_ros.policy.chain import ChainPolicy

RED, GREEN, BLUE = range(3)


def table(**keywords):
    return gym.make("pearl/Tabletop-v0", **{"task": "none"} | keywords)


def tower(*cubes):
    """From the top down."""

    def is_built(observation):
        gaps = -np.diff(observation[:-3].reshape(-1, 3)[list(cubes)], axis=0)
        return (np.abs(gaps - [0, 0, 0.04]) < 0.015).all() and not observation[-1]

    return is_built


def success_rate(agent, env, goal, episodes=30):
    wins = 0
    for seed in range(episodes):
        (observation, _), policy = env.reset(seed=seed), agent.policy()
        for _ in range(20):
            observation, _, terminated, truncated, _ = env.step(policy(observation))
            if goal(observation) or terminated or truncated:
                break
        wins += goal(observation)
    return wins / episodes


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    agent, path = Chirp(seed=100), tmp_path_factory.mktemp("goals") / "agent.pearl"
    for cubes in ((RED, BLUE), (GREEN, RED), (BLUE, GREEN)):
        assert agent.solve(table(), tower(*cubes), 1000).solved
    agent.save(path)
    return path


def test_a_new_tower_costs_only_its_check(saved):
    agent, goal = Chirp.load(saved), tower(RED, GREEN, BLUE)
    result = agent.solve(table(), goal, 1000)
    assert list(map(str, result.chain)) == ["put(green, blue)", "put(red, green)"]
    assert result.solved and result.reused == 2 and result.steps < 100
    assert list(map(str, agent.options)) == ["put(a, b): pick at a, place at b"]
    assert success_rate(agent, table(), goal) == 1


def test_a_loaded_agent_acts_alike_and_rests_at_the_goal(saved):
    agent, env = Chirp.load(saved), table()
    assert list(map(str, agent.chain)) == ["put(blue, green)"]
    (observation, _), policy = env.reset(seed=0), agent.policy()
    for _ in range(19):
        observation = env.step(policy(observation))[0]
    assert tower(BLUE, GREEN)(observation)


def test_the_library_does_not_grow_with_the_tasks(saved):
    agent, sizes = Chirp.load(saved), []
    for task in range(24):
        assert agent.solve(table(), tower(task % 3, (task + 1 + task // 3 % 2) % 3), 100).solved
        sizes.append((len(agent.options), len(agent.library.roles.options[0].outcomes)))
    assert sizes[6] == sizes[-1]


@pytest.mark.parametrize(
    "goal",
    [
        "red.x > 0.62 and not holding",
        "0.06 < red.y - blue.y < 0.14 and abs(red.x - blue.x) < 0.04 and not holding",
        "green.z > 0.2",
        "red.z < 0.04",
    ],
)
def test_goals_that_are_no_pair_of_things(saved, goal):
    agent = Chirp.load(saved)
    assert agent.solve(table(), goal, 1500).solved
    assert evaluate_chain(agent, table(), goal, 50).success_rate >= 0.9


def test_the_environments_own_task_is_left_until_last(saved):
    agent, goal = Chirp.load(saved), "distance(red, blue) < 0.05 and distance(green, tray) < 0.05 and not holding"
    result = agent.solve(table(task="stack"), goal, 1000)
    assert result.solved and str(result.chain[-1]) == "put(red, blue)"


class Sticky(gym.Wrapper):
    """Picks at red do nothing in a `share` of the episodes."""

    def __init__(self, share):
        super().__init__(table())
        self.share = share

    def reset(self, **keywords):
        answer = super().reset(**keywords)
        self.is_stuck = self.np_random.random() < self.share
        return answer

    def step(self, action):
        at_red = np.linalg.norm(action[1][:2] - self.unwrapped.positions[RED, :2]) < 0.02
        return super().step((1, action[1]) if action[0] == 0 and at_red and self.is_stuck else action)


def test_a_binding_that_fails_is_learnt_as_an_exception(saved):
    for goal in ("distance(red.xy, blue.xy) < 0.02 and not holding", "distance(blue, red) < 0.05 and not holding"):
        result = Chirp.load(saved).solve(Sticky(1), goal, 300)
        assert result.solved and list(map(str, result.chain)) == ["put(blue, red)"]


def test_what_often_fails_is_not_called_solved(saved):
    assert not Chirp.load(saved).solve(Sticky(0.5), tower(RED, BLUE), 300).solved


def test_earlier_wins_count_only_until_a_loss_and_with_time_to_spare():
    record = Record()
    record.lengths = [4] * 10
    assert record.suffices(33, 20, 0)
    assert not record.suffices(0, 20, 0) and not record.suffices(33, 4, 0)
    record.lengths, record.losses = [4] * 43, 1
    assert not record.suffices(33, 20, 0)


def test_a_base_goes_loads_goes_and_unloads():
    agent = Chirp(seed=100)
    assert agent.solve(Courier(), "distance(parcel, customer) < 0.5 and not carrying", 1000).solved
    result = agent.solve(Courier(), lambda seen: np.linalg.norm(seen[2:4] - seen[4:6]) < 0.5 and not seen[8], 1000)
    assert result.solved and list(map(str, result.chain)) == ["put(parcel, charger)"]
    assert "put(a, b): go to a, load, go to b, unload" in map(str, agent.options)


def test_options_that_move_nothing():
    result = Chirp(seed=100).solve(Buttons(), "lamps == 2", 1000)
    assert result.solved and list(map(str, result.chain)) == ["press(black)", "press(amber)"]


def cut_while_checking_a_taught_tree():
    agent = Chirp(seed=1)

    def is_taught(_):
        return any(str(option).startswith("until") for option in agent.library.bound)

    result = agent.solve(table(), "holding and red.z > 0.1", 1000, is_taught)
    assert not result.solved and list(map(str, result.chain)) == ["until holding and red.z > 0.1"]
    return agent


def test_a_task_that_was_cut_while_a_taught_tree_was_checked_can_be_saved(tmp_path):
    agent = cut_while_checking_a_taught_tree()
    agent.save(tmp_path / "agent.pearl")
    loaded, state = Chirp.load(tmp_path / "agent.pearl"), table().reset(seed=0)[0]
    assert np.array_equal(np.hstack(loaded.policy()(state)), np.hstack(agent.policy()(state)))
    assert loaded.solve(table(), "holding and red.z > 0.1", 1000).solved and not loaded.library.bound


def test_an_agent_that_was_saved_without_such_a_tree_keeps_the_rest(tmp_path):
    agent = cut_while_checking_a_taught_tree()
    agent.library.bound = []
    agent.save(tmp_path / "agent.pearl")
    loaded = Chirp.load(tmp_path / "agent.pearl")
    assert (loaded.chain, loaded.steps, len(loaded.options)) == ((), agent.steps, len(agent.options))


def test_the_rules_can_be_asked_for_in_the_middle_of_a_task(saved, tmp_path):
    agent, answers = Chirp.load(saved), set()

    def ask(_):
        agent.save(tmp_path / "agent.pearl")
        for each in (agent, Chirp.load(tmp_path / "agent.pearl")):
            answers.update(option_views.policy(knowledge_of(each)).lines)

    assert agent.solve(table(), tower(RED, BLUE), 300, ask).solved
    assert answers == {"There is no chain yet."}


def test_a_goal_that_holds_from_the_start_takes_no_step():
    result = Chirp(seed=100).solve(Buttons(), "lamps == 0", 300)
    assert result.solved and result.steps == 0


@pytest.mark.parametrize("seed", [1, 2])
def test_a_goal_that_a_pile_meets_by_chance_is_planned_again(seed):
    agent, goal = Chirp(seed=seed), "red.x > blue.x"
    agent.recall([option.number for option in agent.solve(table(), goal, 600).chain], goal)
    assert evaluate_chain(agent, table(), goal, 30).success_rate >= 0.9


def test_no_plan_leans_on_a_spot_that_is_off_the_table():
    agent, goal = Chirp(seed=1), "distance(red, blue) > 0.3 and not holding"
    assert agent.solve(table(), goal, 1500).solved
    assert evaluate_chain(agent, table(), goal, 30).success_rate >= 0.9
    layout, option = agent.library.roles.layout, next(each for each in agent.library.roles.options if each.carries)
    beside = [spot_at(np.array([0.0, offset]), layout.things[layout.movable[1]]) for offset in (0.1, 0.5)]
    view = View(layout.with_spots(beside), np.array([0.4, -0.2, 0.02, 0.5, 0, 0.02, 0.6, 0, 0.02, 0.4, 0.2, 0]))
    near, far = (option.forecast(view, (layout.movable[0], len(layout.things) + spot)) for spot in (0, 1))
    assert near is not None and far is None


class Corridor(gym.Env):
    """It has no things, and never ends an episode. A key lies at cell 9."""

    observation_space = spaces.Dict(cell=spaces.Discrete(10), key=spaces.Discrete(2))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = {"cell": 4, "key": 0}
        return self.state, {}

    def step(self, action):
        cell = min(max(self.state["cell"] + 2 * action - 1, 0), 9)
        self.state = {"cell": cell, "key": int(self.state["key"] or cell == 9)}
        return self.state, 0.0, False, False, {}


@pytest.mark.parametrize("goal", ["key and cell == 1", lambda seen: seen["key"] and seen["cell"] == 1])
def test_a_world_with_no_things(goal):
    agent = Chirp(seed=100)
    assert agent.solve(Corridor(), goal, 5000).solved
    assert success_rate(agent, Corridor(), lambda seen: seen == {"cell": 1, "key": 1}, 3) == 1


def test_a_goal_on_the_way_of_known_options_needs_no_bridge():
    agent = Chirp(seed=100)
    for goal in ("key", "key", "key and cell == 1", "cell == 9"):
        assert agent.solve(Corridor(), goal, 1000).solved


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ("distance(red, bleu) < 0.05", "Did you mean"),
        ("distance(red, blue)", "is no condition"),
        ("1 < 2", "is no condition"),
        (lambda seen: seen[:2] > 0.5, "must return True or False"),
        (3, "an expression of those, or a function"),
    ],
)
def test_a_bad_goal_is_refused_before_any_step(goal, cause):
    agent = Chirp()
    with pytest.raises(PearlError, match=cause):
        agent.solve(table(), goal)
    assert agent.steps == 0


def test_the_library_plans_an_expression_without_a_step(saved):
    library, (state, _) = Chirp.load(saved).library, table().reset(seed=0)
    plan, chain = library.plan_to(state, read_expression("distance(green, tray) < 0.05", library.universal.signature))
    assert list(map(str, plan)) == list(map(str, chain.options)) == ["put(green, tray)"]
    assert library.plan_to(state, read_expression("tray.x < 0.3", library.universal.signature))[1] is None


def shown(env, upper, lower):
    """One cube put on another."""
    observations, actions = [env.reset(seed=upper)[0]], []
    while not actions or actions[-1][0] == 0:
        seen = observations[-1]
        cube = lower if seen[-1] else upper
        actions.append((int(seen[-1]), seen[3 * cube : 3 * cube + 2]))
        observations.append(env.step(actions[-1])[0])
    nothing = dict.fromkeys(("rewards", "terminations", "truncations"), [0] * len(actions))
    return {"observations": observations, "actions": actions, **nothing}


@pytest.fixture(scope="module")
def demonstrated():
    env, pairs = table(), ((RED, BLUE), (GREEN, RED), (BLUE, GREEN))
    agent = Chirp(seed=100).learn_from([shown(env, *pair) for pair in pairs], env)
    return agent, [agent.solve(env, tower(*pair), 1000) for pair in pairs]


def test_demonstrated_goals_cost_little_more_than_their_checks(demonstrated):
    _, results = demonstrated
    assert all(result.solved for result in results) and sum(result.steps for result in results) < 200


@pytest.mark.parametrize("order", list(permutations(("red", "green", "blue"))), ids="-".join)
def test_any_tower_is_rebuilt_though_no_cube_was_shown_being_put_on_the_table(demonstrated, order):
    (agent, _), env = demonstrated, table(horizon=60)
    state, _ = env.reset(seed=1)
    for top, middle, bottom in (("red", "green", "blue"), order):
        goal = read_expression(f"{top}.z > {middle}.z + 0.02 > {bottom}.z + 0.04 and not holding", agent.signature)
        if chain := agent.library.plan_to(state, goal)[1]:
            policy = ChainPolicy(agent.library.start(chain), agent.adapter_for(env))
            for _ in range(16):
                state = env.step(policy(state))[0]
        assert goal.holds(state)


def test_a_plan_from_a_tower_first_clears_what_is_in_the_way(saved):
    agent, env = Chirp.load(saved), table(horizon=40)
    state, _ = env.reset(seed=1)
    for text in ("red.z > green.z + 0.02 > blue.z + 0.04", "blue.z > green.z + 0.02 > red.z + 0.04"):
        goal = read_expression(f"{text} and not holding", agent.signature)
        policy = ChainPolicy(agent.library.start(agent.library.plan_to(state, goal)[1]), agent.adapter_for(env))
        for _ in range(12):
            state = env.step(policy(state))[0]
        assert goal.holds(state)
