"""The pictures and words of a PEARL run's page."""

from pearl_ros import Pearl
from pearl_ros.runs.report.page import Page
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.policy_text import policy_text
from pearl_ros.runs.report.regions import abstraction_figure
from pearl_ros.runs.report.replay import add_replay
from pearl_ros.runs.report.rollouts import NO_OPTION, Stage, sample

_DRAWN_EPISODES = 5


def describe_task(page: Page, agent: Pearl, stage: Stage) -> None:
    rollouts = []
    with page.optional_play():
        rollouts = sample(agent, stage.env())
    plane, policy = Plane.of(agent.spacat, stage.backdrop() if rollouts else None), policy_text(agent.spacat, rollouts)
    page.values |= {"policy": policy, "rollouts": rollouts, "has_map": plane.backdrop is not None}
    page.add_figure("abstraction.png", abstraction_figure(plane, [each.states for each in rollouts[:_DRAWN_EPISODES]]))
    if rollouts:
        add_replay(page, agent, plane, {NO_OPTION: policy}, rollouts, stage.env)
