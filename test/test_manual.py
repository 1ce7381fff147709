"""The manual's Python examples that need no ROS, as they are written."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Runs a page's examples in turn, and gives the names that they leave."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        names = {}
        for example in re.findall(r"```python\n(.*?)```", (DOCS / name).read_text(encoding="utf-8"), re.DOTALL):
            exec(example, names)
        return names

    return run


def test_concepts(run_page):
    assert run_page("concepts.md")["agent"].steps == 2000


def test_environments(run_page):
    assert run_page("environments.md")["frame"].shape[2] == 3


def test_python(run_page):
    pytest.importorskip("tensorboardX")
    names = run_page("python.md")
    assert names["arm"].steps < 5_000 and names["info"]["is_success"]
    assert list(Path("curves").iterdir()) and names["actions"].shape == (4,)


def test_streams(run_page, capsys):
    result = run_page("chirp.md")["result"]
    assert capsys.readouterr().out.count("True") == 3
    # The third goal is new and beyond a wall, but on ground that the first two tasks have crossed.
    assert result.reused and result.steps < 10_000


def test_the_arm(run_page, capsys):
    assert run_page("arm.md")["info"]["is_success"]
    assert "pick at red" in capsys.readouterr().out
