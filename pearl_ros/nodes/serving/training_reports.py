"""What the learner publishes while it trains."""

import time
from collections.abc import Callable

from rclpy.node import Node

from pearl_interfaces import msg
from pearl_interfaces.action import Train
from pearl_ros import Pearl
from pearl_ros.envs.episodes import Episode
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED
from pearl_ros.nodes.graph.messages import episode_to_message, spacat_to_message
from pearl_ros.nodes.graph.option_messages import shelf_to_message
from pearl_ros.nodes.serving.option_answers import Shelf
from pearl_ros.plurals import counted
from pearl_ros.runs.config.schema import Config
from pearl_ros.runs.folder.run_folder import Agent
from pearl_ros.runs.folder.task_records import TaskRecord
from pearl_ros.runs.progress import RecentEpisodes

_LOG_PERIOD = 5.0
_SNAPSHOT_SHARE = 0.05  # of the learner's time, however large the tree


class TrainingReports:
    """Every episode; and, now and then, a snapshot of the abstraction, the goal's feedback and a line in the log."""

    def __init__(self, node: Node, snapshot_period: float) -> None:
        self.progress = Train.Feedback()
        self._logger = node.get_logger()
        self._episodes = node.create_publisher(msg.Episode, protocol.EPISODES, 1000)
        self._snapshots = node.create_publisher(msg.SpaCat, protocol.SNAPSHOT, LATCHED)
        self._libraries = node.create_publisher(msg.OptionLibrary, protocol.LIBRARY_SNAPSHOT, LATCHED)
        self._period = snapshot_period
        self._recent = RecentEpisodes()
        self._agent: Agent | None = None
        self._due = 0.0

    def begin(self, config: Config, send_feedback: Callable[[Train.Feedback], None]) -> None:
        self._target_steps, self._evaluation_episodes = config.steps, config.evaluation_episodes
        self._send_feedback, self._due = send_feedback, 0.0

    def observe(self, agent: Agent, episodes: list[Episode]) -> None:
        self._agent = agent
        self._recent.extend(episodes)
        for episode in episodes:
            self._episodes.publish(episode_to_message(episode))
        trained = isinstance(agent, Pearl) and agent.steps >= self._target_steps
        if trained or time.monotonic() >= self._due:
            self.publish_latest()
        if trained and self._evaluation_episodes:
            self._logger.info(f"training is over; playing {counted(self._evaluation_episodes, 'greedy episode')}")

    def note_task(self, record: TaskRecord) -> None:
        self._logger.info(record.sentence())
        self.publish_latest()

    def publish_latest(self) -> None:
        if (agent := self._agent) is None:
            return
        started = time.monotonic()
        if isinstance(agent, Pearl):
            self._snapshots.publish(spacat_to_message(agent.spacat))
        elif agent.tasks:
            self._libraries.publish(shelf_to_message(Shelf(agent.library, agent.chain, agent.ways_back)))
        self._due = started + max(self._period, (time.monotonic() - started) / _SNAPSHOT_SHARE)
        self.progress = Train.Feedback(
            steps=int(agent.steps),
            target_steps=self._target_steps,
            episodes=int(agent.episodes),
            recent_success=self._recent.success,
            recent_reward=self._recent.reward,
            n_abstract_states=int(agent.n_abstract_states),
        )
        self._send_feedback(self.progress)
        self._logger.info(self._recent.in_words(agent, self._target_steps), throttle_duration_sec=_LOG_PERIOD)
