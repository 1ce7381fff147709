"""An agent of format 1 acts exactly as it did."""

import zlib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import pearl_sim  # noqa: F401
from pearl_ros import Chirp

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"


def digest_of_actions(agent):
    """In episodes that jump between the options' ends and linger there, so that slips and escapes count too."""
    rng, actions = np.random.default_rng(0), []
    ends = np.array([end for option in agent.options for end in (option.entry, option.outcome)])
    for _ in range(20):
        policy, states = agent.policy(), ends[rng.integers(len(ends), size=12)]
        actions += [[int(policy(state))] for state in np.repeat(states, rng.choice([1, 2, 60], 12), axis=0)]
    return zlib.crc32(repr(actions).encode())


# The digests are those that the code of format 1 gives.
@pytest.mark.parametrize(("name", "digest"), [("chirp.pearl", 1692113204), ("chirp_run/agent.pearl", 1281486163)])
def test_it_acts_as_it_did_and_still_does_once_saved_again(name, digest, tmp_path):
    agent = Chirp.load(FORMAT_1 / name)
    agent.save(tmp_path / "agent")
    assert digest_of_actions(agent) == digest_of_actions(Chirp.load(tmp_path / "agent")) == digest


def test_its_options_and_steps_serve_a_new_task():
    result = Chirp.load(FORMAT_1 / "chirp_run/agent.pearl").solve(gym.make("pearl/OfficeGrid-v0"), budget=20_000)
    assert result.solved and result.reused >= 4
