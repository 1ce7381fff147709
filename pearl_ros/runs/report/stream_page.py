"""The sections of a CHiRP run's page."""

from contextlib import ExitStack, closing
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import gymnasium as gym

from pearl_ros import Chirp
from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.policy.option import Option
from pearl_ros.runs.config.stream_tasks import LocalTasks, TaskChoice
from pearl_ros.runs.folder.run_folder import TASKS, RunFolder
from pearl_ros.runs.folder.task_records import TaskRecord, TaskRecords
from pearl_ros.runs.report.charts import colour
from pearl_ros.runs.report.curves import stream_curves
from pearl_ros.runs.report.markup import Page, folded, swatch, tag
from pearl_ros.runs.report.option_maps import legs, option_figure, plan_figure
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.policy_text import MAX_ACTION_ROWS, folding_tree, rules_table
from pearl_ros.runs.report.regions import headings
from pearl_ros.runs.report.rollouts import Rollout, play
from pearl_ros.runs.report.task_page import add_animation, add_learning, optional_play, unseen

MAX_PICTURES = 100  # of plans, and of options
_PATHS_PER_OPTION, _PIXELS = 3, 360


class _Stage(NamedTuple):
    """The run's tasks, set up one at a time, each with its chain as the options are now."""

    folder: RunFolder
    agent: Chirp
    module: str | None

    def env(self, task: TaskRecord, **keywords: Any) -> gym.Env[Any, Any]:
        options = {option.number: option for option in self.agent.options}
        self.agent.chain = tuple(options[number] for number in task.chain if number in options)
        source = LocalTasks(self.folder.config, self.module, **unseen(self.folder) | keywords)
        with ExitStack() as on_failure:
            on_failure.enter_context(closing(source))
            source.choose(TaskChoice(task.number, task.keywords))
            on_failure.pop_all()
        return source.env


def describe_stream(page: Page, folder: RunFolder, agent: Chirp, module: str | None) -> None:
    tasks, stage = TaskRecords.read(folder.path / TASKS, agent.steps).tasks, _Stage(folder, agent, module)
    if tasks:
        curves = page.picture("tasks.png", stream_curves(tasks), "Tasks solved and options, against steps")
        page.section("Stream", "Every step counts here, the agent's own checks too. A grey bar is unsolved.", curves)
    if agent.options:
        with ExitStack() as held:
            played: list[tuple[Plane, Rollout]] = []
            with optional_play(page):
                for task in tasks[:MAX_PICTURES]:
                    env = held.enter_context(stage.env(task))
                    played.append((_plane(agent, env), play(agent, env, 0, _goal(task))))
            _add_plans(page, tasks, played)
            _add_options(page, agent, played)
            if solved := [index for index, task in enumerate(tasks[: len(played)]) if task.solved and task.chain]:
                last, (plane, rollout) = tasks[solved[-1]], played[solved[-1]]
                spacat = next((each for each in agent.options if each.number in last.chain), agent.options[0]).spacat
                add_animation(
                    page, agent, plane, spacat, [rollout], lambda **more: stage.env(last, **more), _goal(last)
                )
    add_learning(page, folder)


def _plane(agent: Chirp, env: gym.Env[Any, Any] | None) -> Plane:
    return Plane.of(agent.library.universal, env)._replace(pixels=_PIXELS)


def _goal(task: TaskRecord) -> StateSet | None:
    return StateSet.box(*task.goal) if task.entry_suffices else None


def _add_plans(page: Page, tasks: list[TaskRecord], played: list[tuple[Plane, Rollout]]) -> None:
    cards = []
    for index, task in enumerate(tasks):
        outcome = f"{'Solved in' if task.solved else 'Unsolved after'} {task.steps:,} steps"
        outcome += f"; {task.reused} of {len(task.chain)} options were known." if task.chain else "."
        card = tag("article", tag("h3", f"Task {index + 1}"), tag("p", tag("small", outcome)), id=f"task-{index + 1}")
        if index < len(played) and task.chain:
            figure = plan_figure(*played[index], task.chain)
            card.append(page.picture(f"plan-{index + 1}.png", figure, f"The path of task {index + 1}"))
        links = (tag("a", f"option {number}", href=f"#option-{number}") for number in task.chain)
        card.append(tag("ol.chain", *(tag("li", swatch(colour(place)), link) for place, link in enumerate(links))))
        cards.append(card)
    if cards:
        introduction = "Each task's chain of options, and one greedy episode of it with the options as they are now."
        page.section("Plans", introduction, tag("div.cards.narrow", *cards))


def _add_options(page: Page, agent: Chirp, played: list[tuple[Plane, Rollout]]) -> None:
    paths: dict[Option, list[tuple[Plane, Floats]]] = {option: [] for option in agent.options}
    by_number = {option.number: option for option in paths}
    for plane, rollout in played:
        for number, states in legs(rollout):
            if number in by_number:
                paths[by_number[number]].append((plane, states))
    usual = played[0][0] if played else _plane(agent, None)
    arrows = headings(usual, [(option.spacat, states) for option, own in paths.items() for _, states in own])
    cards = []
    for rank, option in enumerate(sorted(paths, key=lambda option: -len(option.tasks))):
        cards.append(card := _option_card(option))
        if rank < MAX_PICTURES:
            own = paths[option][:_PATHS_PER_OPTION]
            figure = option_figure(own[0][0] if own else usual, option, [states for _, states in own], arrows)
            card.append(page.picture(f"option-{option.number}.png", figure, f"Option {option.number} on the map"))
            anchor, most_rows = f"option-{option.number}-leaf", MAX_ACTION_ROWS // min(len(paths), MAX_PICTURES)
            card.append(folded(f"Rules ({option.spacat.n_abstract_states:,})", rules_table(option.spacat, anchor)))
            card.append(folded("Tree", folding_tree(option.spacat, anchor, most_rows)))
    page.section(
        "Options",
        "The library, most used first. On the left, where an option may begin, where it ends, and its path in the "
        "plans above (dotted from end to end if it has none). On the right, its own abstraction, coloured by action.",
        tag("div.cards", *cards),
    )


def _option_card(option: Option) -> Element:
    uses = f"Tasks solved with it: {', '.join(str(task + 1) for task in option.tasks) or 'none'}"
    heading, words = tag("h3", f"Option {option.number}"), tag("p", tag("code", str(option)))
    return tag("article", heading, words, tag("p", tag("small", uses)), id=f"option-{option.number}")
