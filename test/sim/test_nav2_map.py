import math

import numpy as np
import pytest
from PIL import Image

from pearl_sim.mobile.nav2_map import read_nav2_map

KEYS = {
    "image": "map.png",
    "resolution": "0.5",
    "origin": "[1, 2, 0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.196",
}
SHADES = np.array([[254, 0, 205], [254, 254, 100]], np.uint8)
FREE = {(1.25, 2.25), (1.75, 2.25), (1.25, 2.75)}


@pytest.fixture
def write(tmp_path):
    def write(pixels=SHADES, **changes):
        keys = {key: value for key, value in (KEYS | changes).items() if value is not None}
        if pixels is not None:
            Image.fromarray(pixels).save(tmp_path / keys["image"])
        (tmp_path / "map.yaml").write_text("".join(f"{key}: {value}\n" for key, value in keys.items()), "utf-8")
        return tmp_path / "map.yaml"

    return write


def free_centres(path):
    grid = read_nav2_map(path)
    rows, columns = np.nonzero(grid.free)
    return set(map(tuple, grid.to_metres(columns + 0.5, rows + 0.5).round(6).tolist()))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"image": "carte é 1.pgm"},
        {"resolution": "5e-1", "negate": "false", "mode": "trinary"},
        {"free_thresh": "0.25"},
        {"pixels": 255 - SHADES, "negate": "1", "free_thresh": "0.25"},
        {"pixels": 255 - SHADES, "negate": "true"},
        {"pixels": np.dstack([SHADES] * 3)},
        {"pixels": SHADES.astype(np.uint16) * 257},
        {"pixels": np.array([[0, 100, 255], [0, 10, 50]], np.uint8), "mode": "raw"},
        {"pixels": np.dstack([SHADES * 0 + 254, (SHADES == 254) * np.uint8(255)]), "mode": "scale"},
    ],
)
def test_every_way_to_write_a_map_gives_the_same_free_cells(write, changes):
    assert free_centres(write(**changes)) == FREE


def test_a_file_saved_on_windows(write):
    path = write()
    path.write_bytes(b"\xef\xbb\xbf# saved\r\n" + path.read_bytes().replace(b"\n", b"  \r\n"))
    assert free_centres(path) == FREE


def test_the_origins_yaw_turns_the_map(write):
    assert free_centres(write(origin=f"[0, 0, {math.pi / 2}]")) == {(-0.25, 0.25), (-0.25, 0.75), (-0.75, 0.25)}


def test_the_outlines_cover_exactly_what_is_not_free(write):
    grid = read_nav2_map(write(np.random.default_rng(0).choice(np.array([0, 254], np.uint8), (9, 12))))
    covered = np.zeros(grid.free.shape, int)
    for (left, bottom), _, (right, top), _ in np.rint((grid.outlines() - grid.origin[:2]) / grid.resolution).astype(
        int
    ):
        covered[bottom:top, left:right] += 1
    assert (covered == ~grid.free).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"resolution": None}, "needs resolution"),
        ({"resolution": "0"}, "resolution: expected"),
        ({"origin": "[1, 2]"}, "origin: expected"),
        ({"origin": "[1, 2, -nan]"}, "origin: expected a finite"),
        ({"origin": "[1, 2"}, "line .*not valid YAML"),
        ({"negate": "2"}, "negate: expected"),
        ({"mode": "binary"}, "mode: expected"),
        ({"free_thresh": "0.9"}, "free_thresh <= occupied_thresh"),
        ({"pixels": None}, "cannot use .*map.png"),
        ({"pixels": None, "image": "map.yaml"}, "cannot use"),
        ({"pixels": SHADES * 0}, "no free cell"),
        ({"pixels": np.zeros((5001, 5000), bool)}, "at most 25,000,000 pixels"),
    ],
)
def test_a_mistake_is_named(write, changes, cause):
    with pytest.raises(ValueError, match=f"map.yaml.*{cause}"):
        read_nav2_map(write(**changes))
