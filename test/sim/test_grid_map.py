import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pearl_sim.grid.grid_map import MAX_SIDE, read_grid_map

CLEAN = "#..#\n####\n....\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "mon étage 1.map"
        path.write_bytes(text.encode())
        return read_grid_map(path).walls.tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.strip(),
        "\n  #..#  \n\t####\t\n\n....\n \n\n",
        "# Ground floor.\n#\n## 3 x 4\n#..#  # two doors\n#### #wall\n....\n# end # really",
    ],
)
def test_a_map_reads_alike_however_it_was_saved(read, text):
    assert read(text) == [[True, False, False, True], [True] * 4, [False] * 4]


def test_a_map_may_be_one_cell_wide(read):
    assert read(".\n#\n.\n") == [[False], [True], [False]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("....\n\n...\n", "line 3: the row has 3 cells, but line 1 has 4"),
        ("....\n#S.#\n", "line 2: 'S' is not a cell"),
        ("....\n#### x\n", "line 2: ' ' is not a cell"),
        ("# . #\n. . .\n", "line 1: ' ' is not a cell"),
        ("#floor\n....\n", "line 1: .* start a comment with '# '"),
        ("", "no free cell"),
        ("##\n##\n", "no free cell"),
        ("." * (MAX_SIDE + 1), "line 1: .* at most 1,000"),
        (".\n" * (MAX_SIDE + 1), "line 1001: .* at most 1,000"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mistake_is_named_with_its_file_and_line(read, text, message):
    with pytest.raises(ValueError, match=rf"1\.map.*{message}"):
        read(text)


@settings(max_examples=200, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.binary() | (st.text() | st.text("#.\n\r \tx") | st.text("#.\n", max_size=9)).map(str.encode))
def test_any_file_gives_a_map_or_a_short_error_that_names_it(tmp_path, content):
    path = tmp_path / "any.map"
    path.write_bytes(content)
    try:
        grid = read_grid_map(path)
    except ValueError as error:
        assert str(error).startswith(str(path)) and len(str(error).splitlines()) == 1
    else:
        assert grid.walls.ndim == 2 and 0 < len(grid.free_cells()) <= content.count(b".")
