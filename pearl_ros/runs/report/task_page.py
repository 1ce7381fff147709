"""The sections that PEARL's and CHiRP's pages share, and PEARL's own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium as gym

from pearl_ros import Pearl
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.folder.run_folder import METRICS, Agent, RunFolder
from pearl_ros.runs.report import animation
from pearl_ros.runs.report.curves import learning_curves
from pearl_ros.runs.report.markup import Page
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.policy_text import folding_tree, rules_table
from pearl_ros.runs.report.regions import abstraction_figure
from pearl_ros.runs.report.rollouts import Rollout, play

_EPISODES = 5


def describe_task(page: Page, folder: RunFolder, agent: Pearl, module: str | None) -> None:
    spacat, env, rollouts = agent.spacat, None, []
    with ExitStack() as held:
        with optional_play(page):
            env = held.enter_context(make_env(folder.config.env, module, **unseen(folder)))
            rollouts = [play(agent, env, seed) for seed in range(_EPISODES)]
        plane = Plane.of(spacat, env if rollouts else None)
        where = "over the map" if plane.env else "in a slice over the two variables that the tree splits most"
        figure = abstraction_figure(plane, [rollout.states for rollout in rollouts])
        page.section(
            "Abstraction",
            f"Each region is an abstract state, drawn {where} and coloured by its greedy action; a pale one has not "
            "been used lately. A panel's title says where the other variables are held."
            + " The line is one greedy episode."
            * bool(rollouts),
            page.picture("abstraction.png", figure, "The abstract states, coloured by action"),
        )
        add_learning(page, folder)
        if rollouts:
            add_animation(
                page,
                agent,
                plane,
                spacat,
                rollouts,
                lambda **more: make_env(folder.config.env, module, **unseen(folder) | more),
            )
    page.section("Rules", "The whole policy: one rule for each abstract state, most used first.", rules_table(spacat))
    page.section(
        "Tree",
        "The SPA-CAT. Open a leaf for its abstract actions, each a label with an interval for every parameter, and "
        "their Q-values. “About” marks the box around a region that an SVM bounds.",
        folding_tree(spacat),
    )


def add_learning(page: Page, folder: RunFolder) -> None:
    if curves := learning_curves(folder.path / METRICS):
        page.section(
            "Learning",
            "Training episodes, with their running mean. They include exploration, so the greedy policy does better.",
            page.picture("learning.png", curves, "Learning curves, and the size of the abstraction"),
        )


def add_animation(
    page: Page,
    agent: Agent,
    plane: Plane,
    spacat: SpaCat,
    rollouts: list[Rollout],
    make: Callable[..., gym.Env[Any, Any]],
    goal: StateSet | None = None,
) -> None:
    try:
        with make(render_mode="rgb_array") as env:
            film, how = animation.rendered(agent, env, rollouts, goal), "as the environment renders it"
    except Exception:  # rendering is optional, and environments without it fail in many ways
        film = animation.traced(plane, spacat, rollouts)
        how = "as a dot in the abstraction, since the environment gave no rgb_array"
    page.section("Play", f"The greedy policy, {how}.", page.picture("play.gif", film, "The greedy policy at play"))


def unseen(folder: RunFolder) -> dict[str, Any]:
    """Keywords that keep the run's environment from opening a window."""
    return {key: off for key, off in (("gui", False), ("render_mode", None)) if key in folder.config.env.keywords}


@contextmanager
def optional_play(page: Page) -> Iterator[None]:
    """A run can be read where its environment cannot be had."""
    try:
        yield
    except ValueError as error:
        page.note(f"There is no map and no greedy episode here. {error}")
