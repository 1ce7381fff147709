import gymnasium as gym
import pytest
from visualization_msgs.msg import Marker

import pearl_sim  # noqa: F401
from pearl_ros.abstraction.expressions import parse
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.envs.adapter import Adapter
from pearl_ros.nodes.serving.markers import _tree_markers
from pearl_ros.nodes.serving.scene_markers import block_markers


@pytest.fixture
def table():
    env = gym.make("pearl/Tabletop-v0").unwrapped
    env.reset(seed=0)
    return env


def test_the_cubes_and_the_tray_are_drawn_where_they_are(table):
    markers = {marker.ns: marker for marker in block_markers(table.blocks()).markers}
    assert {"red", "green", "blue", "tray"} < markers.keys()
    blue = markers["blue"]
    assert [blue.pose.position.x, blue.pose.position.y, blue.pose.position.z] == table.positions[2].tolist()
    assert blue.scale.x == 0.04 and blue.color.b > blue.color.r


@pytest.mark.parametrize("anchor", ["blue.x", "blue.x - red.x"])
def test_a_tree_about_things_that_move_is_shown_as_its_rules(table, anchor):
    signature = Adapter(table).signature
    spacat = SpaCat.coarsest(signature, features=[parse("blue.x - red.x", signature.names)])
    spacat.actions.anchor[:, 0] = spacat.column_names.index(anchor)
    (marker,) = _tree_markers({"": spacat})
    assert marker.type == Marker.TEXT_VIEW_FACING and anchor in marker.text
