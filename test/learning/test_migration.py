from pathlib import Path

import numpy as np
import pytest

from pearl_ros import Pearl

RELEASED = Path(__file__).parents[1] / "formats" / "1"


@pytest.mark.parametrize("name", ["replay.pearl", "replay_run/agent.pearl"])
def test_format_1_keeps_its_steps_its_tree_and_its_record_through_a_save(name, tmp_path):
    Pearl.load(RELEASED / name).save(tmp_path / "agent")
    with np.load(RELEASED / name) as old, np.load(tmp_path / "agent") as new:
        for before, after in (("memory.experience.", "collector.buffer."), ("champion.", "gate.incumbent.")):
            keys = [key for key in old if key.startswith(before)]
            assert len(keys) > 5
            assert all(np.array_equal(old[key], new[key.replace(before, after)]) for key in keys)
        assert new["gate.incumbent.wins"].any()
    assert Pearl.load(tmp_path / "agent").revision == Pearl.load(RELEASED / name).revision > 0
