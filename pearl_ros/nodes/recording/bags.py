"""ROS 2 bags, read through the YAML file that describes the robot."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pearl_ros.data.demonstrations.log import Demonstration, at
from pearl_ros.data.demonstrations.plain import as_episode
from pearl_ros.envs.adapter import Adapter, FlatEnv
from pearl_ros.errors import PearlError
from pearl_ros.robot.frames import Frames
from pearl_ros.robot.recording.calls import CallFollower
from pearl_ros.robot.recording.transcript import Transcript
from pearl_ros.robot.skills.feeds import Feed, RobotClock
from pearl_ros.robot.skills.interfaces import type_name
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.runs.config.schema import Config, load_config

try:
    from rclpy.serialization import deserialize_message
    from rosbags.rosbag2 import Reader
    from rosgraph_msgs.msg import Clock
    from tf2_msgs.msg import TFMessage

    from pearl_ros.nodes.graph import seconds
    from pearl_ros.nodes.recording.overhearing import EVENTS, NO_CONTENTS, Overhearing, Tap
    from pearl_ros.nodes.robot.tf import hear_links
except ModuleNotFoundError as error:
    raise PearlError(f"Reading a bag needs ROS and `pip install rosbags`, and {error.name} is not installed.") from None

_TICK = 0.01  # seconds of the bag's time
_AFTERMATH = 1.0  # seconds after its last message in which a skill's `wait` may still run out

log = logging.getLogger(__name__)


def read_bag(
    bag: str | os.PathLike[str], config: str | os.PathLike[str] | Config, namespace: str | None = None
) -> list[dict[str, list[Any]]]:
    """Read the episodes in a ROS 2 bag, in the form that `learn_from` takes. It joins no ROS graph.

    The bag must hold these topics:

    - for each source under `observe`, its `topic` with a message before the first call, or `/tf` and `/tf_static`;
    - for a skill that is a topic, that topic;
    - for a service, `NAME/_service_event`, with contents;
    - for an action, `NAME/_action/send_goal/_service_event`, with contents, and `NAME/_action/status`;
    - the same for `reset`. Without it, only `success` or `failure` ends an episode;
    - with `use_sim_time: true`, `/clock`, unless the bag was itself recorded in simulated time.

    Parameters are recovered from each message through the skill's `send`. A bag with a call that no skill could have
    sent is refused. A step whose observation is missing is left out, with a warning. Convert a ROS 1 bag with
    `rosbags-convert` first.

    Args:
        bag: The bag's folder, or its one `.mcap` or `.db3` file.
        config: The configuration that describes the robot, with `env.id: pearl/Ros-v0`.
        namespace: The namespace in which its relative names were resolved. By default, the one in which the bag has its
            sources.
    """
    config = config if isinstance(config, Config) else load_config(config)
    path = Path(os.path.expanduser(bag))
    if not config.env.is_robot:
        raise PearlError(f"{path}: a bag is read through a description of skills, and {config.env.id} has none.")
    task = SkillTask.of(config)
    with at(str(path)), _opened(path) as reader:
        topics = {connection.topic for connection in reader.connections if connection.msgcount}
        playback = _Playback(task, _namespace(task, topics) if namespace is None else namespace)
        playback.refuse_if_lacking(topics)
        episodes = playback.play(reader)
    for omission in playback.transcript.omissions:
        log.warning("%s: left out: %s", path, omission)
    adapter = Adapter(FlatEnv(task.signature))
    return [as_episode(episode, adapter) for episode in episodes]


@contextmanager
def _opened(path: Path) -> Iterator[Reader]:
    try:
        with Reader(path) as reader:
            yield reader
    except PearlError:
        raise
    except Exception as error:  # damage comes out of SQLite, MCAP, YAML and the middleware as many kinds
        raise PearlError(f"it is not a whole ROS 2 bag: {' '.join(str(error).split())[:200]}") from error


def _namespace(task: SkillTask, topics: set[str]) -> str:
    names = [reading.source.topic or task.description.tf_topic for reading in task.readings]
    name = next((name for name in names if not name.startswith("/")), None) or task.skills[0].call.name
    found = sorted({topic.rpartition(f"/{name}")[0] for topic in topics if f"/{name}/" in f"{topic}/"})
    if len(found) > 1 and "" not in found:
        raise PearlError(f"it has {name} in several namespaces ({', '.join(found)}); give read_bag the `namespace`.")
    return found[0] if found else ""


class _Playback:
    """Feeds a bag to the same code that listens to a robot, by the bag's clock."""

    def __init__(self, task: SkillTask, namespace: str) -> None:
        self._task, self._namespace, self._now, self._frames = task, namespace.strip("/"), 0.0, Frames()
        clock = RobotClock(lambda: self._now)
        self._feeds = [Feed(reading, clock) for reading in task.readings]
        self.transcript = Transcript(task.signature, misfit=self._refuse)
        self._follower = CallFollower(task, self._feeds, clock, self.transcript)
        self._calls = Overhearing(task, self._follower, self._resolve).taps
        self._sources = {
            f"observe.{feed.reading.name}": Tap(self._resolve(topic), feed.reading.message_type, feed.hear_message)
            for feed in self._feeds
            if (topic := feed.reading.source.topic)
        }

    def refuse_if_lacking(self, topics: set[str]) -> None:
        for feed in self._feeds:
            key = f"observe.{feed.reading.name}"
            if key in self._sources and self._sources[key].topic not in topics and feed.values is None:
                raise PearlError(f"{key}: the bag has no message on {self._sources[key].topic}.")
        if not (wanted := [tap.topic for tap in self._calls if tap.has_calls]) or topics.isdisjoint(wanted):
            cure = f" For a goal or a request to be recorded, {NO_CONTENTS}." * any(EVENTS in it for it in wanted)
            raise PearlError(f"it shows no call of a skill, which would be on {', '.join(wanted)}.{cure}")

    def play(self, reader: Reader) -> list[Demonstration]:
        tf = self._resolve(self._task.description.tf_topic)
        taps = [*self._sources.values(), *self._calls]
        if any(feed.reading.source.tf for feed in self._feeds):
            taps += [
                Tap(tf + "_static" * static, TFMessage, partial(self._hear_tf, static)) for static in (False, True)
            ]
        is_simulated = self._task.description.use_sim_time and "/clock" in reader.topics
        if is_simulated:
            taps.append(Tap("/clock", Clock, lambda message: self._advance(seconds(message.clock))))
        by_topic: defaultdict[str, list[Tap]] = defaultdict(list)
        for tap in taps:
            by_topic[tap.topic].append(tap)
        connections = [connection for connection in reader.connections if connection.topic in by_topic]
        for connection in connections:
            if connection.msgtype != (wanted := type_name(by_topic[connection.topic][0].type)):
                raise PearlError(f"{connection.topic} is a {connection.msgtype} there, and not a {wanted}.")
        for connection, nanoseconds, data in reader.messages(connections):
            if not is_simulated:
                self._advance(nanoseconds * 1e-9)
            for tap in by_topic[connection.topic]:
                tap.hear(deserialize_message(bytes(data), tap.type))
            self._follower.tick()
        self._advance(self._now + _AFTERMATH)
        self._follower.finish()
        if not self.transcript.episodes:
            lacks = [f"observe.{feed.reading.name} has no value in it" for feed in self._feeds if feed.values is None]
            raise PearlError(
                f"it holds no whole step: {[*lacks, *self.transcript.omissions, 'no skill was called'][0]}."
            )
        return self.transcript.episodes

    def _resolve(self, name: str) -> str:
        return name if name.startswith("/") else "/" + "/".join(filter(None, [self._namespace, name]))

    def _advance(self, now: float) -> None:
        while self._follower.busy and 0 < self._now < now - _TICK:
            self._now += _TICK
            self._follower.tick()
        self._now = now

    def _hear_tf(self, static: bool, message: TFMessage) -> None:
        hear_links(self._frames, message, static)
        for feed in self._feeds:
            if feed.reading.source.tf:
                feed.look_up(self._frames)

    def _refuse(self, cause: str) -> None:
        episode, step = self.transcript.next_place
        raise PearlError(f"episode {episode}, step {step} (at {self._now:.2f} s): {cause}")
