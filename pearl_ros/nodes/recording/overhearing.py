"""Which topics give away a call to a robot's skill, and what their messages mean.

ROS shows a goal or a request to others only while its server or its client has introspection on.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from action_msgs.msg import GoalStatusArray

from pearl_ros.data.demonstrations.log import within_ranges
from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph import seconds
from pearl_ros.nodes.skills.ports import ENDINGS, SEND_GOAL
from pearl_ros.robot.recording.calls import CallFollower, HeardCall
from pearl_ros.robot.skills.env import Ending
from pearl_ros.robot.skills.task import Command, SkillTask

EVENTS, STATUS = "/_service_event", "/_action/status"
NO_CONTENTS = "turn on its server's introspection, with contents"

_REQUEST_EVENTS = (0, 1)  # sent and received, as service_msgs/ServiceEventInfo has them


class Tap(NamedTuple):
    """A topic to listen to. It `has_calls` unless it only tells of their ends."""

    topic: str
    type: Any
    hear: Callable[[Any], None]
    has_calls: bool = True


class Overhearing:
    """Tells `follower` of the calls in the messages of its `taps`.

    Args:
        task: The robot's description.
        follower: Makes steps of the calls.
        resolve: Gives a name in full.
    """

    def __init__(self, task: SkillTask, follower: CallFollower, resolve: Callable[[str], str]) -> None:
        self._task, self._follower = task, follower
        self.deaf = False  # while the calls are the listener's own
        self._goals: dict[bytes, HeardCall | None] = {}
        self._answers: dict[tuple[str, int], HeardCall] = {}  # awaited, by the service and the request's number
        self._unseen: set[bytes] = set()  # goals that were seen to run, but not to be sent
        by_name: dict[tuple[str, str], list[Command]] = {}
        skills = [skill.call for skill in task.skills]
        for command in [*task.skills, *(step for step in task.reset if step and step.call not in skills)]:
            by_name.setdefault((command.call.kind, resolve(command.call.name)), []).append(command)
        self.taps: list[Tap] = []
        for (kind, name), commands in by_name.items():
            interface = commands[0].interface
            service = interface.Impl.SendGoalService if kind == "action" else interface
            if kind == "topic":
                self.taps.append(Tap(name, interface, partial(self._hear_message, commands)))
            elif event := getattr(service, "Event", None):  # Humble has none
                topic = name + SEND_GOAL * (kind == "action") + EVENTS
                self.taps.append(Tap(topic, event, partial(self._hear_event, commands)))
            if kind == "action":
                self.taps.append(Tap(name + STATUS, GoalStatusArray, partial(self._hear_status, name), False))

    def _hear_message(self, commands: list[Command], message: Any) -> None:
        self._begin(commands, message)

    def _begin(self, commands: list[Command], message: Any, sent_at: float = math.inf) -> HeardCall | None:
        """Several skills may share a name, and differ in what they send."""
        if self.deaf:
            return None
        cause = f"what was sent to {commands[0].call.name} is not what {' or '.join(it.key for it in commands)} sends"
        for command in commands:
            if (values := command.template.parameters_of(message)) is not None:
                try:
                    if command in self._task.skills:
                        values = within_ranges(self._task.signature.labels[self._task.skills.index(command)], values)
                except PearlError as error:
                    cause = str(error)
                else:
                    return self._follower.begin(command, values, sent_at)
        self._follower.refuse(cause)
        return None

    def _hear_event(self, commands: list[Command], event: Any) -> None:
        call = commands[0].call
        key = call.name, event.info.sequence_number
        if event.info.event_type not in _REQUEST_EVENTS:
            if event.response and (heard := self._answers.pop(key, None)):
                if not call.action:
                    heard.ending = (
                        Ending.FAILED if getattr(event.response[0], "success", None) is False else Ending.SUCCEEDED
                    )
                elif not event.response[0].accepted:
                    heard.ending = Ending.REJECTED
        elif not event.request:
            if not self.deaf:
                self._follower.refuse(f"a call to {call.name} did not show what was sent; {NO_CONTENTS}")
        elif not call.action:
            if heard := self._begin(commands, event.request[0], seconds(event.info.stamp)):
                self._answers[key] = heard
        elif (goal := bytes(event.request[0].goal_id.uuid)) not in self._goals:
            self._unseen.discard(goal)
            if heard := self._begin(commands, event.request[0].goal, seconds(event.info.stamp)):
                self._answers[key] = heard
            self._goals[goal] = heard

    def _hear_status(self, name: str, message: GoalStatusArray) -> None:
        for status in message.status_list:
            goal, ending = bytes(status.goal_info.goal_id.uuid), ENDINGS.get(status.status)
            if heard := self._goals.get(goal):
                heard.ending = heard.ending or ending
            elif self.deaf or goal in self._goals:
                self._goals[goal] = None
            elif ending is None:
                self._unseen.add(goal)
            elif goal in self._unseen:
                self._goals[goal] = None
                self._follower.refuse(f"a goal of {name} ran, but did not show what was sent; {NO_CONTENTS}")
