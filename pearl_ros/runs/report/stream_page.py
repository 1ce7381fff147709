"""The pictures and words of a CHiRP run's page."""

from collections.abc import Callable
from functools import partial

from pearl_ros import Chirp
from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.options.goals import Condition, read_expression
from pearl_ros.policy.option import Option
from pearl_ros.runs.folder.task_records import TaskRecord
from pearl_ros.runs.report.curves import stream_curves
from pearl_ros.runs.report.option_maps import legs, option_figure, plan_figure
from pearl_ros.runs.report.page import Page
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.policy_text import MAX_ACTION_ROWS, policy_text
from pearl_ros.runs.report.regions import headings
from pearl_ros.runs.report.replay import add_replay
from pearl_ros.runs.report.rollouts import Rollout, Stage, play, sample
from pearl_sim.backdrop import Backdrop

MAX_PICTURES = 100  # of plans, and of options
_PATHS_PER_OPTION, _PIXELS = 3, 360


def describe_stream(page: Page, agent: Chirp, stage: Stage, tasks: list[TaskRecord]) -> None:
    page.values |= {"tasks": tasks, "options": [], "chain": []}
    if tasks:
        page.add_figure("tasks.png", stream_curves(tasks))
    if not agent.options:
        return
    played: list[tuple[Plane, Rollout]] = []
    with page.optional_play():
        for number, task in enumerate(tasks[:MAX_PICTURES], start=1):
            played.append((_plane(agent, stage.backdrop(task)), play(agent, stage.env(task), 0, _goal(agent, task))))
            if task.chain:
                page.add_figure(f"plan-{number}.png", plan_figure(*played[-1], task.chain))
    _add_options(page, agent, played)
    if solved := [index for index, task in enumerate(tasks[: len(played)]) if task.solved and task.chain]:
        last, (plane, _) = tasks[solved[-1]], played[solved[-1]]
        rollouts, options = sample(agent, stage.env(last), _goal(agent, last)), agent.greedy_chain().legs
        policies = {each.number: policy_text(each.spacat, rollouts, each.number, 0) for each in options}
        chain = [(each, policies[each.number]) for each in agent.chain]
        page.values |= {"chain": chain, "chain_task": solved[-1] + 1, "rollouts": rollouts}
        add_replay(page, agent, plane, policies, rollouts, partial(stage.env, last), _goal(agent, last))


def _plane(agent: Chirp, backdrop: Callable[..., Backdrop] | None) -> Plane:
    return Plane.of(agent.library.universal, backdrop)._replace(pixels=_PIXELS)


def _goal(agent: Chirp, task: TaskRecord) -> StateSet | Condition | None:
    if isinstance(task.goal, str):
        return read_expression(task.goal, agent.signature)
    return StateSet.box(*task.goal) if task.entry_suffices else None


def _add_options(page: Page, agent: Chirp, played: list[tuple[Plane, Rollout]]) -> None:
    paths: dict[Option, list[tuple[Plane, Floats]]] = {option: [] for option in agent.options}
    by_number = {option.number: option for option in paths}
    for plane, rollout in played:
        for number, states in legs(rollout):
            if number in by_number:
                paths[by_number[number]].append((plane, states))
    usual = played[0][0] if played else _plane(agent, None)
    arrows = headings(usual, [(option.spacat, states) for option, own in paths.items() for _, states in own])
    ranked = sorted(paths, key=lambda option: -len(option.tasks))
    shown, rest = ranked[:MAX_PICTURES], ranked[MAX_PICTURES:]
    for option in shown:
        own = paths[option][:_PATHS_PER_OPTION]
        figure = option_figure(own[0][0] if own else usual, option, [states for _, states in own], arrows)
        page.add_figure(f"option-{option.number}.png", figure)
    described = [(option, policy_text(option.spacat, max_rows=MAX_ACTION_ROWS // len(shown))) for option in shown]
    page.values["options"] = described + [(option, None) for option in rest]
