from fractions import Fraction

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pearl_sim.core.map_files import MAX_MAP_BYTES
from pearl_sim.polygon.polygon_map import MAX_CORNERS, read_polygon_map
from pearl_sim.polygon.walls import blocked, wall_table

TRIANGLE = "polygon 0 0 0.5 0 0 0.25\n"


def read(folder, text):
    path = folder / "café map.cfg"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_polygon_map(path)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TRIANGLE.replace("\n", "\r\n"),
        "# a comment\n\n  Polygon\t0 0  5e-1 0.0 +0 .25  # another \t\n\n",
        "title An office\npolygon 0 0 0.5 0 0 0.25",
    ],
)
def test_maps_as_people_save_them(tmp_path, text):
    assert [each.tolist() for each in read(tmp_path, text).polygons] == [[[0, 0], [0.5, 0], [0, 0.25]]]


def test_pinballs_items(tmp_path):
    found = read(tmp_path, TRIANGLE + "ball 0.02\ntarget 0.9 0.2 0.04\nstart 0.3 0.8\n")
    assert (found.ball, found.target, found.start) == ((0.02,), (0.9, 0.2, 0.04), (0.3, 0.8))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("polygon 0 0 1 1", "found 4 values"),
        ("polygon 0 0 1 1 0 1 0", "found 7 values"),
        ("polygon 0 0 0,5 1 0 1", "'0,5'"),
        ("polygon 0 0 nan 1 0 1", "finite"),
        ("polygon 0 0 100 100 0 100", "unit square"),
        ("polgon 0 0 1 1 0 1", "did you mean 'polygon'"),
        ("polygon,0,0,1,1,0,1", "spaces between"),
        ("0.5 0.5", "on one line"),
        ("ball", "ball radius"),
        pytest.param("polygon" + " 0 0" * MAX_CORNERS, "at most", id="too many corners"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, line, message):
    with pytest.raises(ValueError, match=f"café map.cfg, line 2: .*{message}"):
        read(tmp_path, TRIANGLE + line)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no polygon"), (TRIANGLE.encode("utf-16"), "UTF-8"), (" " * (MAX_MAP_BYTES + 1), "at most")],
    ids=["empty", "utf-16", "too large"],
)
def test_what_is_no_map_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"café map.cfg: .*{message}"):
        read(tmp_path, text)


WORDS = st.sampled_from(["polygon", "ball", "start", "\n", "0", "0.5", "1 1", "1e999", "#"]) | st.text(max_size=3)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(WORDS, max_size=20), st.booleans())
def test_any_text_gives_a_map_or_a_clear_error(tmp_path_factory, words, after_a_polygon):
    try:
        found = read(tmp_path_factory.getbasetemp(), TRIANGLE * after_a_polygon + " ".join(words))
    except ValueError as error:
        assert "café map.cfg" in str(error) and "\n" not in str(error)
    else:
        assert np.isfinite(found.edges()).all()


def test_the_inside_of_a_concave_polygon(tmp_path):
    cup = read(tmp_path, "polygon 0.1 0.1 0.3 0.1 0.3 0.7 0.7 0.7 0.7 0.1 0.9 0.1 0.9 0.9 0.1 0.9")
    assert cup.free_point("start", (0.5, 0.5)) == (0.5, 0.5)
    for position, radius in [((0.2, 0.7), 0), ((0.5, 0.68), 0.03)]:
        with pytest.raises(ValueError, match="in a wall"):
            cup.free_point("start", position, radius)


def test_the_wall_table_misses_no_edge():
    def crosses(move, edge):
        (x, y, u, v), (a, b, c, d) = map(Fraction, move), map(Fraction, edge)
        determinant = (u - x) * (d - b) - (v - y) * (c - a)
        along_move = ((a - x) * (d - b) - (b - y) * (c - a)) / determinant
        along_edge = ((a - x) * (v - y) - (b - y) * (u - x)) / determinant
        return 0 <= along_move <= 1 and 0 <= along_edge <= 1

    rng = np.random.default_rng(0)
    edges, starts = rng.random((12, 4)), rng.uniform(0.05, 0.95, (1000, 2))
    moves = np.hstack([starts, starts + rng.uniform(-0.05, 0.05, starts.shape)])
    table, test = wall_table(edges, 0.1), numba.njit(blocked.py_func)
    expected = [any(crosses(move, edge) for edge in edges) for move in moves]
    assert [test(table, 0, *move) for move in moves] == expected and sum(expected) > 100
