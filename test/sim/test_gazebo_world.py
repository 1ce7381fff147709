from xml.etree import ElementTree

import numpy as np
import pytest

from pearl_sim.core.map_files import SHIPPED_MAPS
from pearl_sim.gazebo.server import PREFIX_VARIABLE, find_gazebo
from pearl_sim.gazebo.world import write_world
from pearl_sim.mobile.nav2_map import read_nav2_map


def numbers(element, path):
    return np.array(element.findtext(path).split(), float)


@pytest.mark.parametrize("kind", ["collision", "visual"])
def test_the_walls_fill_exactly_the_cells_that_are_not_free(kind):
    grid = read_nav2_map(SHIPPED_MAPS / "flat.yaml")
    world = ElementTree.fromstring(write_world(grid, (0, 0, 0), 0.1))
    rows, columns = np.indices(grid.free.shape) + 0.5
    centres, walls = grid.to_metres(columns, rows), np.zeros(grid.free.shape, int)
    for box in world.findall(f".//model[@name='building']//{kind}/geometry/box/../.."):
        walls += (np.abs(centres - numbers(box, "pose")[:2]) < numbers(box, ".//size")[:2] / 2).all(axis=-1)
    np.testing.assert_array_equal(walls, ~grid.free)


def test_a_missing_gazebo_is_explained(monkeypatch, tmp_path):
    monkeypatch.delenv(PREFIX_VARIABLE, raising=False)
    with pytest.raises(FileNotFoundError, match=f"Gazebo was not found; .* set {PREFIX_VARIABLE}"):
        find_gazebo()
    monkeypatch.setenv(PREFIX_VARIABLE, str(tmp_path))
    with pytest.raises(FileNotFoundError, match="has no bin/gz"):
        find_gazebo()
