"""Rewrites the manual's tables of settings, node parameters, ROS names and environments from the code.

    ./run python tools/update_tables.py

A page marks such a table with the line `<!-- generated: NAME -->` above it, where NAME is a key of `TABLES`.
test/test_manual.py fails when one is out of date.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import gymnasium as gym
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from pearl_bench.suites.suite import Suite
from pearl_ros.learning.settings import CommonSettings, ReplaySettings, TdSettings
from pearl_ros.nodes import parameters
from pearl_ros.nodes.robot import parameters as robot_parameters
from pearl_ros.nodes.skills import parameters as skill_parameters
from pearl_ros.options.settings import ChirpReplaySettings, ChirpTdSettings, OptionSettings
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_ros.robot.skills import description
from pearl_ros.runs.config.schema import Config, StreamConfig, load_config, shipped_configs

ROOT = Path(__file__).resolve().parents[1]
Row = Sequence[str]

_REGION = re.compile(r"^<!-- generated: (\w+) -->\n(?:\|.*\n)*", re.MULTILINE)
_ROS_NAME = re.compile(r'^[A-Z_]+ = "([\w/]+)"  # (service|action|topic|latched) (\w+)(?:: (.*))?$', re.MULTILINE)
_NAMESPACES = ("env", "learner", "abstraction", "policy", "robot")
_KEYS = ("Key", "Default", "Meaning")


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, [], {}) else f"`{str(value).lower() if isinstance(value, bool) else value}`"


def keys(model: type[BaseModel], but: Iterable[str] = (), prefix: str = "") -> Iterator[Row]:
    for name, field in model.model_fields.items():
        if name not in {"learner", *but}:
            yield f"`{prefix}{name}`", default(field), field.description or ""


def chirp_settings() -> Iterator[Row]:
    """What `Chirp` adds to the settings of its learner."""
    yield "Key", "Default", "With `td`", "Meaning"
    models = ChirpReplaySettings.model_fields, ChirpTdSettings.model_fields
    inherited = (ReplaySettings.model_fields | TdSettings.model_fields).keys() - OptionSettings.model_fields.keys()
    for name, field in (OptionSettings.model_fields | models[0] | models[1]).items():
        if name not in inherited:
            defaults = (default(fields[name]) if name in fields else "n/a" for fields in models)
            yield f"`{name}`", *defaults, field.description or ""


def node_parameters() -> Iterator[Row]:
    """One row for each parameter, with all the nodes in which it has the same default and meaning."""
    yield "Parameter", "Nodes", "Default", "Meaning"
    rows: dict[Row, list[str]] = {}
    for module in (parameters, robot_parameters, skill_parameters):
        for name, model in vars(module).items():
            node = re.sub(r"(?<=.)([A-Z])", r"_\1", name.removesuffix("Parameters")).lower()
            is_own = name.endswith("Parameters") and model.__module__ == module.__name__
            if is_own and (ROOT / "pearl_ros" / "nodes" / f"{node}.py").is_file():
                for row in keys(model):
                    rows.setdefault(row, []).append(node)
    for (name, *rest), nodes in rows.items():
        yield name, ", ".join(nodes), *rest


def ros_names() -> Iterator[Row]:
    """From the comments that pearl_ros/nodes/protocol.py describes."""
    yield "Name", "Kind", "Type", "Meaning"
    sources = sorted((ROOT / "pearl_ros" / "nodes").rglob("*.py"))
    found = [match for path in sources for match in _ROS_NAME.findall(path.read_text(encoding="utf-8"))]
    order = {namespace: place for place, namespace in enumerate(_NAMESPACES)}
    for name, kind, interface, meaning in sorted(found, key=lambda it: order.get(it[0].split("/")[0], len(order))):
        if path := next((ROOT / "pearl_interfaces").glob(f"*/{interface}.*"), None):
            meaning = meaning or path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
            interface = _link(interface, path)
        yield f"`{name}`", "latched topic" if kind == "latched" else kind, interface, meaning


def environments() -> Iterator[Row]:
    yield "Id", "Task", "Configurations"
    ids = {name: load_config(name).env.id for name in sorted(shipped_configs())}
    for name, spec in gym.registry.items():
        if name.startswith("pearl/") and str(spec.entry_point).startswith("pearl_sim."):
            env = gym.envs.registration.load_env_creator(str(spec.entry_point))
            path = ROOT.joinpath("sim", *env.__module__.split(".")).with_suffix(".py")
            configs = ", ".join(f"`{config}`" for config in ids if ids[config] == name)
            yield _link(f"`{name}`", path), (inspect.getdoc(env) or "").splitlines()[0], configs


def _link(text: str, path: Path) -> str:
    return f"[{text}](../{path.relative_to(ROOT).as_posix()})"


TABLES: Mapping[str, Callable[[], Iterable[Row]]] = {
    "configuration": lambda: [_KEYS, *keys(Config), *keys(StreamConfig, prefix="stream.")],
    "replay_settings": lambda: [_KEYS, *keys(ReplaySettings)],
    "td_settings": lambda: [_KEYS, *keys(TdSettings, but=CommonSettings.model_fields)],
    "chirp_settings": chirp_settings,
    "base": lambda: [_KEYS, *keys(RobotSettings)],
    "skill_task": lambda: [_KEYS, *keys(description._Outline), *keys(description.VirtualArm, prefix="virtual.")],
    "skill_source": lambda: [_KEYS, *keys(description.Source)],
    "skill": lambda: [_KEYS, *keys(description.Skill)],
    "suite": lambda: [_KEYS, *keys(Suite, but=("format_version", "methods", "domains", "description"))],
    "node_parameters": node_parameters,
    "ros_names": ros_names,
    "environments": environments,
}


def markdown(name: str) -> str:
    head, *rows = TABLES[name]()
    if empty := [row[0] for row in rows if not row[-1]]:
        raise ValueError(f"{name}: give {', '.join(empty)} a description in the code")
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (head, *rows)]
    return "\n".join([f"<!-- generated: {name} -->", lines[0], "|---" * len(head) + "|", *lines[1:], ""])


def updated(page: str) -> str:
    """The text of a page, with each marked table as the code has it now."""
    return _REGION.sub(lambda region: markdown(region[1]), page)


if __name__ == "__main__":
    for page_path in sorted((ROOT / "docs").glob("*.md")):
        if (text := updated(old := page_path.read_text(encoding="utf-8"))) != old:
            page_path.write_text(text, encoding="utf-8")
            print(f"updated {page_path.relative_to(ROOT)}")
