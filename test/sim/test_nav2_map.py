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


@pytest.mark.parametrize("changes", [{}, {"pixels": np.array([[0, 100, 255], [0, 0, 50]], np.uint8), "mode": "raw"}])
def test_walls_are_told_from_unknown_cells(write, changes):
    grid = read_nav2_map(write(**changes))
    rows, columns = np.nonzero(grid.occupied)
    assert grid.to_metres(columns + 0.5, rows + 0.5).tolist() == [[1.75, 2.75]]


def test_a_file_saved_on_windows(write):
    path = write()
    path.write_bytes(b"\xef\xbb\xbf# saved\r\n" + path.read_bytes().replace(b"\n", b"  \r\n"))
    assert free_centres(path) == FREE


@pytest.mark.parametrize(
    "edit",
    [
        ("negate: 0\n", "negate: 0\nresolution: 0.50\n"),
        ("\n", "\t\n"),
        (": ", ":\t"),
        ("negate: 0\n", "negate: no\t# as saved\n\t\n\t# end\n"),
        ("[1, 2, 0]", "[1, 2, -0.000001]"),
    ],
)
def test_yaml_that_nav2_loads(write, edit):
    path = write()
    path.write_text(path.read_text().replace(*edit))
    assert free_centres(path) == FREE


def rooms():
    """Two rooms that were explored in part, one through a gap in its wall."""
    shades = np.full((120, 163), 205, np.uint8)
    shades[19:101, 21:142] = 0
    shades[21:99, 23:140] = 254
    shades[21:70, 80:82] = 0
    shades[30:60, 100:140] = 205
    shades[99:113, 41:66] = 254
    return shades


def web_palette(shades, dither):
    return Image.fromarray(shades).convert("RGB").convert("P", dither=dither)


SAVERS = {
    "204.pgm": lambda shades, path: Image.fromarray(np.where(shades == 205, np.uint8(204), shades)).save(path),
    "210.png": lambda shades, path: Image.fromarray(np.where(shades == 205, np.uint8(210), shades)).save(path),
    "web.png": lambda shades, path: web_palette(shades, Image.Dither.NONE).save(path),
    "dithered.gif": lambda shades, path: web_palette(shades, Image.Dither.FLOYDSTEINBERG).save(path),
    "shifted.png": lambda shades, path: Image.fromarray(shades.astype(np.uint16) << 8).save(path),
    "shifted.pgm": lambda shades, path: Image.fromarray(shades.astype(np.uint16) << 8).save(path),
    "fine.jpg": lambda shades, path: Image.fromarray(shades).save(path, quality=90),
    "usual.jpg": lambda shades, path: Image.fromarray(shades).save(path),
    "coarse.jpg": lambda shades, path: Image.fromarray(shades).save(path, quality=50),
}


@pytest.mark.parametrize("mode", ["trinary", "scale"])
@pytest.mark.parametrize("name", SAVERS)
def test_unknown_cells_stay_unknown_however_the_image_was_saved(write, tmp_path, name, mode):
    truth = free_centres(write(rooms()))
    SAVERS[name](rooms(), tmp_path / name)
    found = free_centres(write(None, image=name, free_thresh="0.25", mode=mode))
    assert found <= truth and len(found) > 0.98 * len(truth)


def test_a_drawn_map_with_a_grey_floor_follows_its_threshold(write):
    assert free_centres(write(np.array([[220, 0, 0], [220, 220, 0]], np.uint8))) == FREE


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
        ({"origin": "[1, 2, 1.57]"}, "the yaw is 1.57, which RViz applies and AMCL ignores"),
        ({"negate": "0\nnegate: 1"}, "line 5: 'negate' is already given on line 4"),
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
