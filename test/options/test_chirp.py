import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from playing import wins

import pearl_sim  # noqa: F401
from pearl_ros import Chirp, Pearl, PearlError
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.options.evaluation import evaluate_chain
from pearl_ros.runs.config.schema import load_config

TD = {"learner": "td", "epsilon_decay": 0.99, "n_refine": 20, "alpha": 0.2}


class Counting(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action)


class Silent(gym.Wrapper):
    def step(self, action):
        return *self.env.step(action)[:4], {}


@pytest.mark.parametrize("settings", [{}, TD], ids=["replay", "td"])
def test_taxi_options_are_the_papers_four_kinds_and_are_reused(rooms, settings):
    agent = Chirp(seed=0, **settings)
    first = agent.solve(rooms("pearl/Taxi-v0", passenger=1, destination=4))
    to_passenger, pick_up, to_destination, drop_off = first.chain
    assert first.solved and first.reused == 0
    assert [option.changes_context for option in first.chain] == [False, True, False, True]
    assert to_passenger.outcome[:2].max() < 1 and to_destination.outcome[:2].min() > 7.9
    assert str(pick_up).endswith("→ passenger = -4, in_taxi = 1") and "→ passenger = 4, in_taxi = 0" in str(drop_off)

    env = rooms("pearl/Taxi-v0", passenger=1, destination=2, start=(3.13, 2.22))
    second = agent.solve(env)
    assert second.solved and pick_up in second.chain and pick_up.tasks == (0, 1)
    assert wins(agent, env) >= 0.9


def test_the_library_levels_off_and_later_tasks_are_cheap(rooms):
    agent, sizes, steps = Chirp(), [], []
    for task in rooms("pearl/Taxi-v0").unwrapped.tasks(14, seed=0):
        result = agent.solve(rooms("pearl/Taxi-v0", **task))
        assert result.solved
        sizes.append(len(agent.options))
        steps.append(result.steps)
    assert max(sizes) <= 24  # four kinds at four stands, and up to five more by the seed; unmerged, 56
    assert np.median(steps[-7:]) < np.median(steps[:3])


@pytest.mark.parametrize("settings", [{}, TD], ids=["replay", "td"])
def test_every_step_counts_and_compiled_equals_stepped(rooms, settings):
    env, episodes, compiled, stepped = Counting(rooms()), [], Chirp(3, **settings), Chirp(3, **settings)
    result = stepped.solve(env, on_episodes=episodes.extend)
    assert result.solved and result.steps == env.steps == stepped.steps == sum(each.steps for each in episodes)
    assert compiled.solve(rooms()).steps == result.steps


def test_the_policy_is_what_was_checked(rooms):
    agent, env = Chirp(), rooms("pearl/Taxi-v0")
    agent.solve(env)
    seeds, actions = [], []

    class Recording(gym.Wrapper):
        def reset(self, seed):
            seeds.append(seed)
            return self.env.reset(seed=seed)

        def step(self, action):
            actions.append(action)
            return self.env.step(action)

    evaluate_chain(agent, Recording(env), env.unwrapped.goal, episodes=1)
    observation, policy = env.reset(seed=seeds[0])[0], agent.policy()
    for action in actions:
        assert policy(observation) == action
        observation = env.step(action)[0]


@pytest.mark.parametrize("settings", [{}, TD], ids=["replay", "td"])
def test_an_unreachable_goal_ends_unsolved_with_the_library_intact(rooms, settings):
    agent = Chirp(**settings)
    agent.solve(rooms(goal=(7, 2)))
    options, env = agent.options, Counting(rooms(shut=(1, 7)))
    result = agent.solve(env, budget=3000)
    assert not result.solved and result.steps == env.steps == 3000
    assert agent.options == options and wins(agent, env, 2) == 0
    again = agent.solve(rooms(goal=(7, 2)))
    assert again.solved and again.reused


def test_a_goal_box_away_from_the_environments_own_is_not_solved_by_reaching_that(rooms):
    in_the_wall = spaces.Box(np.array([3.8, 3.8]), np.array([4.2, 4.2]), dtype=np.float64)
    assert not Chirp().solve(rooms(), in_the_wall, budget=4000).solved


@pytest.mark.parametrize("seed", range(12))
def test_a_closed_door_is_noticed_and_the_way_round_is_found(rooms, seed):
    agent = Chirp(seed)
    assert agent.solve(rooms()).solved
    assert agent.solve(env := rooms(shut=(1,)), budget=15_000).solved and wins(agent, env) >= 0.9


def test_a_moved_item_replaces_its_stale_option(rooms):
    agent, places = Chirp(), {"mail": (7, 7), "desk": (1, 7), "horizon": 300}
    stale = next(
        o for o in agent.solve(rooms("pearl/OfficeGrid-v0", coffee=(7, 0), **places)).chain if o.changes_context
    )
    env = rooms("pearl/OfficeGrid-v0", coffee=(4, 8), **places)
    assert agent.solve(env, budget=20_000).solved and wins(agent, env) >= 0.9
    assert stale not in agent.options


@pytest.mark.parametrize("wrapper", [gym.Wrapper, Silent])
@pytest.mark.parametrize(("low", "high"), [((0, 5), (4, 9)), ((0.99, 6.99), (1.01, 7.01))], ids=["loose", "tight"])
def test_the_box_need_not_fit_and_info_may_be_empty(rooms, wrapper, low, high):
    agent, env = Chirp(), wrapper(rooms())
    assert agent.solve(env, spaces.Box(np.array(low), np.array(high), dtype=np.float64), budget=20_000).solved
    assert wins(agent, env) >= 0.9


def test_where_the_environment_never_ends_the_task_the_box_does(rooms):
    agent, box = Chirp(), spaces.Box(np.array([6.0, 1]), np.array([8.0, 3]), dtype=np.float64)
    assert agent.solve(env := rooms(shut=(1, 7)), box, budget=20_000).solved
    assert evaluate_chain(agent, env, box).success_rate >= 0.9


def test_options_over_parameterized_actions():
    agent, results = Chirp(), []
    for task in gym.make("pearl/Office-v0").unwrapped.tasks(2, seed=0):
        results.append(agent.solve(env := gym.make("pearl/Office-v0", **task), budget=60_000))
    assert all(result.solved for result in results) and results[1].reused and wins(agent, env) >= 0.9


def test_contexts_that_can_be_left_and_entered_again_are_each_searched():
    agent, env = Chirp(), gym.make("pearl/MultiCity-v0")
    assert agent.solve(env, budget=60_000).solved and wins(agent, env) >= 0.9


def test_a_slip_into_an_earlier_context_takes_the_chain_up_again_there(rooms):
    agent, env = Chirp(), rooms("pearl/Taxi-v0", passenger=1, destination=4)
    to_passenger, _, to_destination, _ = agent.solve(env).chain
    policy, acting = agent.policy(), []
    for state in ([5, 2, 1, 0], [0.5, 0.5, -4, 1], [3, 2, -4, 1], [3, 2, 1, 0]):
        policy(np.array(state, float))
        acting.append(policy.option)
    assert acting == [to_passenger, to_destination, to_destination, to_passenger]


def test_a_change_that_lies_on_the_way_is_put_first_and_the_old_order_is_a_way_back(tmp_path):
    (hall := tmp_path / "hall.cfg").write_text("polygon 0 0 1 0 1 0.45 0 0.45\npolygon 0 0.55 1 0.55 1 1 0 1\n")
    places = {"map": hall, "coffee": (0.3, 0.5), "mail": (0.7, 0.5), "target": (0.5, 0.5)}
    agent = Chirp()
    to_coffee = agent.solve(gym.make("pearl/Office-v0", start=(0.1, 0.5), **places)).chain[0]
    # From the hall's other end, this policy takes the mail and then paces to and fro.
    to_coffee.spacat = pacing = SpaCat.coarsest(agent.signature)
    pacing.refine({0: pacing.tree.grid_split(0, [0], [0.6])})
    pacing.actions.q[:] = [0, 1, 0, 0, 1, 0, 0, 0]
    result = agent.solve(env := gym.make("pearl/Office-v0", start=(0.9, 0.5), **places), budget=5_000)
    assert result.solved and wins(agent, env) >= 0.9
    assert next(option for option in result.chain if option.changes_context).outcome[2:].tolist() == [0, 1]
    agent.save(tmp_path / "agent")
    for policy in (agent.policy(), Chirp.load(tmp_path / "agent").policy()):
        assert policy(np.array([0.4, 0.5, 1, 0]))[1] > 0  # towards the mail
        assert policy.option.outcome[2:].tolist() == [1, 1] and policy.option.number == agent.ways_back[0].number


def test_with_the_papers_learner_options_save_steps_where_every_goal_is_new():
    steps, tasks = {}, gym.make("pearl/FourRooms-v0").unwrapped.tasks(12, seed=0)
    for transfer in ("none", "both"):
        agent = Chirp(**load_config("four_rooms_td").agent | {"transfer": transfer})
        assert all(agent.solve(gym.make("pearl/FourRooms-v0", **task)).solved for task in tasks)
        steps[transfer] = agent.steps
    assert steps["both"] < 0.8 * steps["none"], steps


def test_variables_that_are_pure_noise_do_no_harm(rooms):
    rng, agent = np.random.default_rng(0), Chirp()
    space = spaces.Box(np.zeros(4), np.array([9.0, 9, 1, 1]), dtype=np.float64)
    for goal in ((1, 7), (7, 7)):
        env = gym.wrappers.TransformObservation(rooms(goal=goal), lambda it: np.append(it, rng.random(2)), space)
        box = env.unwrapped.goal
        box = spaces.Box(np.append(box.low, [0, 0]), np.append(box.high, [1, 1]), dtype=np.float64)
        assert agent.solve(env, box, budget=40_000).solved and wins(agent, env) >= 0.9


def test_more_moving_variables_than_a_roadmap_has(rooms):
    def with_diagonals(state):
        return np.append(state, [state.sum(), state[0] - state[1]])

    agent, space = Chirp(), spaces.Box(-18, 18, (4,), np.float64)
    env, box = gym.wrappers.TransformObservation(rooms(), with_diagonals, space), rooms().unwrapped.goal
    box = spaces.Box(np.append(box.low, [-18, -18]), np.append(box.high, [18, 18]), dtype=np.float64)
    assert agent.solve(env, box, budget=40_000).solved and wins(agent, env) >= 0.9


@pytest.mark.parametrize("settings", [{}, TD], ids=["replay", "td"])
def test_a_later_process_goes_on_with_the_stream(rooms, tmp_path, settings):
    agent = Chirp(1, **settings)
    agent.solve(env := rooms("pearl/Taxi-v0"))
    agent.save(tmp_path / "agent")
    loaded = Chirp.load(tmp_path / "agent")
    assert list(map(str, loaded.options)) == list(map(str, agent.options)) and wins(loaded, env, 10) >= 0.9
    results = [each.solve(rooms("pearl/Taxi-v0", destination=2)) for each in (agent, loaded)]
    assert results[0].steps == results[1].steps and loaded.steps == agent.steps
    with pytest.raises(PearlError, match="holds a CHiRP agent"):
        Pearl.load(tmp_path / "agent")


@pytest.mark.parametrize(("transfer", "reuses"), [("none", 0), ("experience", 0), ("options", 1), ("both", 1)])
def test_transfer(rooms, transfer, reuses):
    agent = Chirp(transfer=transfer)
    agent.solve(rooms())
    assert agent.solve(rooms()).reused == reuses


@pytest.mark.parametrize("transfer", ["none", "experience"])
def test_a_forgotten_chain_is_not_recalled_as_a_later_one(rooms, transfer):
    agent = Chirp(transfer=transfer)
    first = agent.solve(rooms())
    agent.solve(rooms(goal=(7, 7)))
    agent.recall([option.number for option in first.chain], None)
    assert first.chain and not agent.chain


def test_an_interrupted_episode_is_dropped_and_any_other_error_passes_through(rooms):
    class Failing(Counting):
        def step(self, action):
            if self.steps in errors:
                raise errors.pop(self.steps)
            return super().step(action)

    errors, agent = {30: EpisodeInterrupted(), 150: OSError("gone")}, Chirp()
    with pytest.raises(OSError, match="gone"):
        agent.solve(Failing(rooms()))
    assert agent.steps == 150 and agent.solve(rooms()).solved


def test_mistakes_are_named(rooms):
    agent = Chirp()
    with pytest.raises(PearlError, match="no task yet"):
        agent.policy()
    with pytest.raises(PearlError, match=r"2 values at each end \(row, column\), not 3"):
        agent.solve(rooms(), spaces.Box(0, 1, (3,)))
    with pytest.raises(PearlError, match="outside the observation space"):
        agent.solve(rooms(), spaces.Box(20, 21, (2,)))
    with pytest.raises(PearlError, match="Did you mean 'transfer'"):
        Chirp(tranfer="none")
    assert agent.solve(rooms(), budget=0)[:2] == (False, 0)
    with pytest.raises(PearlError, match="must share their spaces"):
        agent.solve(rooms("pearl/Taxi-v0"))


def test_the_environments_own_time_limit_holds():
    class Conveyor(gym.Env):
        observation_space, action_space = spaces.Box(0, 2500, (1,)), spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            self.place = 0
            return np.zeros(1, np.float32), {}

        def step(self, action):
            self.place = self.place + (1 if self.place != 1200 else action)
            return np.full(1, self.place, np.float32), -1.0, self.place == 2500, False, {}

    agent, env = Chirp(checks=3), gym.wrappers.TimeLimit(Conveyor(), 3000)
    assert agent.solve(env, goal := spaces.Box(2500, 2500, (1,)), budget=30_000).solved
    assert evaluate_chain(agent, env, goal, episodes=1).mean_steps >= 2500 and wins(agent, env, 1) == 1


def test_a_long_stream_keeps_no_more_steps_than_it_can_use(rooms, tmp_path):
    """The time that a task takes grows with the steps that are stored."""
    agent, stored = Chirp(steps_per_fit=1000, fewest_checks=20), []
    for task in rooms().unwrapped.tasks(20, seed=0):
        assert agent.solve(rooms(**task), budget=5_000).solved
        agent.save(tmp_path / "agent")
        stored.append(len(np.load(tmp_path / "agent")["learner.label"]))
    assert max(stored[10:]) < 3000 < agent.steps / 2


def test_an_id_stands_for_an_environment_and_predict_follows_the_policy():
    agent, env, state = Chirp(), gym.make("pearl/OfficeGrid-v0"), None
    assert agent.solve("pearl/OfficeGrid-v0", budget=30_000).solved
    policy, (observation, _) = agent.policy(), env.reset(seed=0)
    for _ in range(40):
        action, state = agent.predict(observation, state)
        assert action == policy(observation)
        observation = env.step(action)[0]
