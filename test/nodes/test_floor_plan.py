import pytest

from pearl_ros import Pearl
from pearl_ros.nodes.serving.floor_plan import floor_plan
from pearl_sim.mobile.navigation import Navigation


def test_each_layer_tiles_the_map_with_the_states_and_actions_that_are_there():
    env = Navigation(start=(-2, -1), target=(-1.4, 0), places=[(-1.4, -1)])
    spacat = Pearl(env, seed=2).learn(1000).spacat
    layers = floor_plan(spacat)
    assert list(layers) == ["visited_1=0", "visited_1=1"] and spacat.n_abstract_states > 2
    width, height = (spacat.region(0).high - spacat.region(0).low)[:2]
    for visited, patches in enumerate(layers.values()):
        area = 0
        for patch in patches:
            assert env.action_names[spacat.actions.label[spacat.best_action(patch.leaf)]] in patch.action
            for left, bottom, right, top in patch.boxes:
                assert spacat.leaf([(left + right) / 2, (bottom + top) / 2, visited]) == patch.leaf
                area += (right - left) * (top - bottom)
        assert area == pytest.approx(width * height)
