"""A run's policy in one of the forms of `pearl_ros.policy.export`."""

from contextlib import closing

from pearl_ros import Chirp, Pearl
from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import PearlError
from pearl_ros.policy.export.behaviour_tree import BehaviourTree
from pearl_ros.policy.export.description import describe_chain, describe_policy
from pearl_ros.policy.export.names import one_line
from pearl_ros.policy.export.python_file import python_file
from pearl_ros.runs.config.stream_tasks import LocalTasks
from pearl_ros.runs.folder.run_folder import TASKS, Agent, RunFolder
from pearl_ros.runs.folder.task_records import TaskRecords


def export_run(folder: RunFolder, form: str, task: int | None, module: str | None) -> tuple[str, list[str]]:
    """The text, as `python`, `json` or `bt`, and what its user should know."""
    agent, notes = folder.load_agent(), list[str]()
    if isinstance(agent, Chirp):
        notes += _choose_chain(agent, folder, task)
    elif task is not None:
        raise PearlError(f"--task is for a stream, and {folder.path} has one policy; leave it out")
    adapter = agent.adapter
    assert adapter is not None
    if form != "bt":
        try:
            adapter = _own_forms(agent, adapter, folder, module)
        except PearlError as error:
            notes.append(f"It takes a flat array, and gives a label or a (label, parameters) pair, because {error}")
    if isinstance(agent, Pearl):
        policy = describe_policy(agent.spacat, adapter)
    else:
        policy = describe_chain(agent.policy().position, adapter)
    if form != "bt":
        return python_file(policy, adapter) if form == "python" else policy.json_text(), notes
    tree = BehaviourTree(policy)
    inputs = (key if key == name else f"{key} ({one_line(name)})" for key, name in tree.inputs.items())
    notes.append(f"Before each tick, set these on the blackboard: {', '.join(inputs)}")
    if policy.legs:
        notes.append("It always takes a rule's best action. The chain itself tries others while that gets nowhere.")
    return tree.text, notes


def _choose_chain(agent: Chirp, folder: RunFolder, task: int | None) -> list[str]:
    """Returns what its user should know of the chain."""
    records = TaskRecords.read(folder.path / TASKS, agent.steps).tasks
    record = next((each for each in records[-1:] if each.total_steps == agent.steps), None)
    if task is not None:
        record = next((each for each in records if each.number == task), None)
        if record is None:
            raise PearlError(f"{folder.path} has not finished task {task}")
        if not agent.recall(record.chain, record.goal):
            raise PearlError(
                f"{folder.path} no longer has all the options that task {task} used; "
                "choose a later task, or solve that one again"
            )
    if not agent.chain:
        raise PearlError(f"{folder.path} has no chain of options for that task; choose a solved one with --task")
    if record and record.solved:
        return []
    return ["That task was not solved, so its chain may not reach the goal. Choose a solved one with --task."]


def _own_forms(agent: Agent, stored: Adapter, folder: RunFolder, module: str | None) -> Adapter:
    """An agent that learnt over ROS, or is of format 1, knows only flat forms. Its environment has the real ones."""
    if folder.config.env.is_robot or stored.stored_spaces() != Adapter.restored(agent.signature, None).stored_spaces():
        return stored
    with closing(LocalTasks(folder.config, module)) as tasks:
        return agent.adapter_for(tasks.env)
