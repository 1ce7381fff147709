"""The driver node: plays a saved agent's episodes on `env/*`, taking each action from the abstraction server."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.client import Client

from pearl_interfaces.srv import GetTree, QueryAction
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.episodes import Episode
from pearl_ros.envs.recorder import MAX_INTERRUPTIONS
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import missing_peer
from pearl_ros.nodes.graph.messages import spacat_from_message
from pearl_ros.nodes.graph.option_messages import shelf_from_message
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.graph.remote_env import EnvLink, RemoteEnv
from pearl_ros.nodes.graph.side_node import SideNode
from pearl_ros.nodes.robot.parameters import DriverParameters
from pearl_ros.nodes.robot.topics import Collisions
from pearl_ros.nodes.serving.option_answers import Shelf
from pearl_ros.options.goals import Condition, read_expression
from pearl_ros.plurals import counted
from pearl_ros.robot.deployment import Deployment, DeploymentFolder, refuse_other_spaces

_LOADING_TIMEOUT = 300.0  # a server's first start compiles its kernels


class Driver:
    _max_futile_steps = 5  # in a row; fewer could be bad luck

    def __init__(self, process: Process, parameters: DriverParameters, halt: threading.Event | None = None) -> None:
        """`halt` ends the call to the environment that is in progress. By default the end of the process does."""
        node = process.node
        self._process, self._logger = process, node.get_logger()
        self._parameters = parameters
        out = self._parameters.out
        self._folder = process.cleanup.enter_context(closing(DeploymentFolder(out))) if out else None
        self._link = process.cleanup.enter_context(
            closing(EnvLink(node, parameters.peer_timeout, halt or process.stop))
        )
        self._side = process.cleanup.enter_context(closing(SideNode(node, "abstraction")))
        self._tree = self._side.client(GetTree, protocol.TREE)
        self._act = self._side.client(QueryAction, protocol.ACT)
        self._collisions = Collisions(node)
        self._episodes: list[Episode] = []
        self._shelf: Shelf | None = None  # of a CHiRP agent
        self._n_abstract_states = self._interrupted_in_a_row = 0

    def start(self) -> None:
        self._process.unfinished = self._parameters.episodes > 0
        self._process.report(self._diagnose)
        self._process.work(self._work)

    def _work(self) -> None:
        try:
            with suppress(KeyboardInterrupt):
                self._drive()
        finally:
            if self._episodes:
                self._record([])
        self._process.unfinished &= not self._finished()
        self._logger.info(self._summary().sentence())
        self._process.stop.set()

    def _connect(self) -> tuple[SpaCat, RemoteEnv]:
        answer = self._ask(self._tree, GetTree.Request(), _LOADING_TIMEOUT)
        spacat, self._shelf = spacat_from_message(answer.spacat), next(map(shelf_from_message, answer.library), None)
        self._n_abstract_states = spacat.n_abstract_states
        env = RemoteEnv(self._link)
        refuse_other_spaces(spacat.signature, env.signature)
        return spacat, env

    def _drive(self) -> None:
        _, env = self._connect()
        while not self._finished():
            with self._dropping_interrupted():
                self._play(env, self._served_policy(Adapter(env)), self._goal(env))

    def _goal(self, env: RemoteEnv, text: str = "") -> Condition | None:
        """What `text` states or else, for a CHiRP agent, what its last task did."""
        text = text or (self._shelf.library.goal_expression if self._shelf else "")
        return read_expression(text, env.signature) if text else None

    @contextmanager
    def _dropping_interrupted(self) -> Iterator[None]:
        """Around an episode. An interrupted one is begun again, but not without end."""
        try:
            yield
            self._interrupted_in_a_row = 0
        except EpisodeInterrupted as error:
            self._interrupted_in_a_row += 1
            if self._interrupted_in_a_row >= MAX_INTERRUPTIONS:
                raise PearlError(f"{MAX_INTERRUPTIONS} episodes in a row were interrupted: {error}") from None

    def _finished(self) -> bool:
        return 0 < self._parameters.episodes <= len(self._episodes)

    def _called_away(self) -> bool:
        """Whether to leave the episode in progress, which then does not count."""
        return False

    def _served_policy(self, adapter: Adapter) -> Callable[[Any], Any]:
        request = QueryAction.Request()

        def policy(state: Any) -> Any:
            request.state = state.tolist()
            answer = self._ask(self._act, request, self._parameters.peer_timeout)
            if answer.unfamiliar:
                raise PearlError(f"stopping, since the policy could only guess: {answer.message}")
            request.draws = answer.draws
            return adapter.action(answer.action.label, answer.parameters)

        return policy

    def _play(self, env: RemoteEnv, policy: Callable[[Any], Any], goal: Condition | None = None) -> None:
        """With a `goal`, the episode ends once that holds, and nothing else counts as success."""
        state, info = env.reset()
        steps, futile, total, over = 0, 0, 0.0, bool(goal and goal.holds(state))
        while not over:
            if self._called_away():
                return
            before = state
            state, reward, terminated, truncated, info = env.step(policy(state))
            steps, total, over = steps + 1, total + reward, terminated or truncated or bool(goal and goal.holds(state))
            futile = futile + 1 if (state == before).all() else 0
            if futile == self._max_futile_steps and not over:
                self._logger.warning(f"ending the episode: the policy is blocked, and {futile} steps changed nothing")
                break
        index, so_far = len(self._episodes), sum(episode.steps for episode in self._episodes) + steps
        won = goal.holds(state) if goal else info.get("is_success")
        episode = Episode(index, so_far, steps, total, won, self._n_abstract_states)
        self._episodes.append(episode)
        self._record([episode])
        self._logger.info(f"episode {index + 1}: {'won' if episode.success else 'not won'} in {counted(steps, 'step')}")

    def _ask(self, client: Client, request: Any, timeout: float, peer: str = "the abstraction server") -> Any:
        def keep_waiting(waited: float) -> None:
            if self._process.stop.is_set():
                raise KeyboardInterrupt
            if waited > timeout:
                raise missing_peer(peer, client.srv_name, timeout)

        response = self._side.call(client, request, keep_waiting)
        if not response.success:
            raise PearlError(f"{client.srv_name}: {response.message}")
        return response

    def _summary(self) -> Deployment:
        return Deployment.of(self._episodes, self._finished(), self._link.interruptions, self._collisions.count)

    def _record(self, episodes: list[Episode]) -> None:
        if self._folder:
            self._folder.write(episodes, self._summary())

    def _diagnose(self) -> Diagnosis:
        level = DiagnosticStatus.WARN if self._link.trouble else DiagnosticStatus.OK
        return level, self._link.trouble or "driving", self._summary().model_dump(exclude={"format_version"})


def main() -> None:
    run_node("driver", lambda process: Driver(process, read_parameters(process.node, DriverParameters)).start())


if __name__ == "__main__":
    main()
