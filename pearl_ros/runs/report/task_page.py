"""The pictures and words of a PEARL run's page."""

from pearl_ros import Pearl
from pearl_ros.runs.report.animation import add_animation
from pearl_ros.runs.report.page import Page
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.policy_text import policy_text
from pearl_ros.runs.report.regions import abstraction_figure
from pearl_ros.runs.report.rollouts import Stage, play

_EPISODES = 5


def describe_task(page: Page, agent: Pearl, stage: Stage) -> None:
    rollouts = []
    with page.optional_play():
        rollouts = [play(agent, stage.env(), seed) for seed in range(_EPISODES)]
    plane = Plane.of(agent.spacat, stage.backdrop() if rollouts else None)
    page.values |= {"policy": policy_text(agent.spacat), "has_map": plane.backdrop is not None}
    page.add_figure("abstraction.png", abstraction_figure(plane, [rollout.states for rollout in rollouts]))
    if rollouts:
        add_animation(page, agent, plane, agent.spacat, rollouts, stage.env)
