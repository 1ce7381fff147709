import gymnasium as gym
import numpy as np

from pearl_ros import Chirp


def test_a_task_that_fails_by_chance_is_never_claimed(rooms):
    class Unlucky(gym.Wrapper):
        rng = np.random.default_rng(0)

        def step(self, action):
            *step, info = self.env.step(action)
            return *step, {"is_success": info["is_success"] and self.rng.random() < 0.75}

    assert not Chirp().solve(Unlucky(rooms()), budget=6000).solved


def test_checks_are_fewer_after_a_good_record_and_all_are_due_once_an_episode_has_ended_badly(rooms):
    agent, counts = Chirp(), []
    for is_risky in [False] * 6 + [True]:
        if is_risky:
            agent.library.is_risky = True
        agent.solve(rooms(), on_episodes=(episodes := []).extend)
        counts.append(sum(episode.success for episode in episodes))
    assert counts[0] >= 20 and counts[-2] <= 12 and counts[-1] >= 60


def test_a_reused_chain_is_checked_from_its_new_start(rooms):
    agent = Chirp(patience=200)  # so that no run is cut short and tuned
    agent.solve(rooms("pearl/Taxi-v0"))
    result = agent.solve(rooms("pearl/Taxi-v0", start=(1.73, 0.72)), on_episodes=(episodes := []).extend)
    assert result.solved and result.reused == 4
    assert len(episodes) >= agent.settings.fewest_checks and all(episode.success for episode in episodes)
