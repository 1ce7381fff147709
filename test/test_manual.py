"""The manual's examples run as they are written, its links resolve, and its tables match the code.

The examples that need ROS or a module of their own are run by skills/test_skill_launches.py, skills/test_recording.py,
nodes/test_robot_manual.py and runs/test_own_environment.py.
"""

import importlib.util
import re
import shlex
from pathlib import Path

import pytest
import typer.main

from pearl_bench.suites.suite import load_suite
from pearl_ros.cli.main import app
from pearl_ros.launching.launches import find_launch
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.robot.mobile.settings import load_robot
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.config.stream_tasks import LocalTasks

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", text(page), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Runs a page's Python examples in turn, and gives the names that they leave."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        names = {}
        for example in blocks(DOCS / name, "python"):
            exec(example, names)
        return names

    return run


@pytest.fixture(scope="module")
def tables():
    spec = importlib.util.spec_from_file_location("update_tables", ROOT / "tools" / "update_tables.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_python(run_page, capsys):
    pytest.importorskip("tensorboardX")
    names = run_page("python.md")
    assert names["arm"].steps < 5_000 and names["info"]["is_success"] and "pick at red" in capsys.readouterr().out
    assert list(Path("curves").iterdir()) and names["actions"].shape == (4,)


def test_streams(run_page, capsys):
    result = run_page("chirp.md")["result"]
    assert capsys.readouterr().out.count("True") == 3
    # The third goal is new and beyond a wall, but on ground that the first two tasks have crossed.
    assert result.reused and result.steps < 10_000


def test_goals(run_page, capsys):
    run_page("goals.md")
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print.*  # (.*)", text(DOCS / "goals.md"), re.M)


def test_demonstrations(run_page):
    names = run_page("demonstrations.md")
    assert names["agent"].steps == 100 and evaluate(names["agent"], names["env"], 20, 0).success_rate >= 0.9


def test_no_python_example_is_left_out():
    tested = {"python.md", "chirp.md", "goals.md", "demonstrations.md", "own-environment.md"}
    assert {page.name for page in PAGES if blocks(page, "python")} == tested


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(example, id=page.name)
        for page in PAGES
        if page.name not in ("skills.md", "own-environment.md")
        for example in blocks(page, "yaml")
    ],
)
def test_a_yaml_example_is_accepted(example, tmp_path):
    path = tmp_path / "example.yaml"
    path.write_text(example, encoding="utf-8")
    if "domains:" in example:
        load_suite(path)
    elif "like:" in example:
        load_robot(str(path), load_config("navigation"))
    else:
        LocalTasks(load_config(path)).close()


@each_page
def test_its_commands_have_those_options_and_launch_arguments(page):
    group = typer.main.get_command(app)
    for line in re.findall(r"^(?:\./run |\w+=\S+ )?pearl (.*)", "".join(blocks(page, "sh|bash")), re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        with group.make_context("pearl", [name]) as context:
            group.get_command(context, name).make_context(name, list(words), parent=context)
        if name == "up":
            assert {word.partition(":=")[0] for word in words[1:]} <= find_launch(words[0]).model_fields.keys(), line


@each_page
def test_its_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_lists_every_page():
    assert not [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in text(ROOT / "README.md")]


def test_the_code_names_only_pages_that_exist():
    files = [path for folder in ("pearl_ros", "pearl_bench", "sim") for path in (ROOT / folder).rglob("*.py")]
    for path in (*files, *(ROOT / "config").rglob("*.yaml"), ROOT / "run", ROOT / "setup.py"):
        assert all((ROOT / name).is_file() for name in re.findall(r"docs/[\w-]+\.md", text(path))), path


def test_the_generated_tables_are_up_to_date(tables):
    stale = [page.name for page in PAGES if tables.updated(text(page)) != text(page)]
    assert not stale, "run `./run python tools/update_tables.py`"
    assert set(re.findall(r"<!-- generated: (\w+) -->", "".join(map(text, PAGES)))) == tables.TABLES.keys()


def test_every_ros_name_has_a_row():
    sources = "".join(map(text, (ROOT / "pearl_ros" / "nodes").rglob("*.py")))
    names = re.findall(r'"((?:env|learner|abstraction|policy|robot|virtual_robot)/\w+)"', sources)
    assert names and not [name for name in names if f"| `{name}` |" not in text(DOCS / "ros-graph.md")]
