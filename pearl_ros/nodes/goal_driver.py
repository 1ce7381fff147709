"""The driver of a CHiRP agent: takes goals from RViz, and learns what they need in the simulator before it moves."""

from geometry_msgs.msg import PoseStamped

from pearl_interfaces.msg import OptionLibrary
from pearl_interfaces.srv import SetTarget
from pearl_ros import Chirp
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.driver import Driver
from pearl_ros.nodes.graph import LATCHED, TICK
from pearl_ros.nodes.graph.option_messages import shelf_to_message
from pearl_ros.nodes.graph.process import Process, read_parameters, run_node
from pearl_ros.nodes.graph.remote_env import RemoteEnv
from pearl_ros.nodes.robot import topics
from pearl_ros.nodes.robot.parameters import GoalDriverParameters
from pearl_ros.nodes.serving.option_answers import Shelf
from pearl_ros.plurals import counted
from pearl_ros.policy.escape import MAX_REPEATS
from pearl_ros.robot.deployment import refuse_other_spaces
from pearl_ros.robot.mobile.task import make_task
from pearl_ros.runs.folder.run_folder import RunFolder
from pearl_sim.core.keywords import Point


class GoalDriver(Driver):
    """A goal ends whatever the robot was doing, after its current move. The server follows this node's library."""

    # A blocked chain tries its other moves in turn, and it passed its checks with the help of that.
    _max_futile_steps = 6 * MAX_REPEATS

    def __init__(self, process: Process) -> None:
        parameters = read_parameters(process.node, GoalDriverParameters)
        super().__init__(process, parameters)
        folder = RunFolder.open(parameters.run)
        agent, stream = folder.load_agent(), folder.config.stream
        if not isinstance(agent, Chirp) or stream is None:
            raise PearlError(f"{parameters.run} is a PEARL run, which knows one target; train one with a stream")
        self._agent, self._budget = agent, stream.budget
        self._config, self._robot = parameters.load()
        self._goals: list[Point] = []
        self._taken = 0
        self._library = process.node.create_publisher(OptionLibrary, protocol.LIBRARY_SNAPSHOT, LATCHED)
        self._set_target = self._side.client(SetTarget, topics.SET_TARGET)
        process.node.create_subscription(PoseStamped, topics.GOAL, self._on_goal, 10)

    def _on_goal(self, message: PoseStamped) -> None:
        if message.header.frame_id.strip("/") in ("map", ""):
            self._goals.append((message.pose.position.x, message.pose.position.y))
        else:
            self._logger.error(f"ignoring a goal in the frame {message.header.frame_id!r}; give it in 'map'")

    def _called_away(self) -> bool:
        return len(self._goals) > self._taken

    def _drive(self) -> None:
        self._publish(Shelf(self._agent.library, ()))
        env = RemoteEnv(self._link)
        refuse_other_spaces(self._agent.signature, env.signature)
        if self._parameters.episodes and self._solve():
            while not (self._finished() or self._called_away()):
                with self._dropping_interrupted():
                    self._play(env, self._agent.policy())
        while not self._finished():
            self._logger.info(f"waiting for a goal on {topics.GOAL}")
            while not self._called_away():
                if self._process.stop.wait(TICK):
                    return
            self._taken = len(self._goals)
            self._go_to(env, self._goals[self._taken - 1])

    def _go_to(self, env: RemoteEnv, target: Point) -> None:
        """An interrupted trip is planned again from where it stopped."""
        while not self._called_away():
            try:
                request = SetTarget.Request(target=target)
                start = self._ask(self._set_target, request, self._parameters.peer_timeout, "the bridge").start
                solved = self._solve(start=start.tolist(), target=target)
            except PearlError as error:
                self._logger.error(f"ignoring the goal: {error}")
                return
            with self._dropping_interrupted():
                if solved:
                    self._play(env, self._agent.policy())
                return

    def _solve(self, **keywords: object) -> bool:
        """Whether there is now a plan that works in the simulator. False if another goal came first."""
        stop, task = self._process.stop, make_task(self._config, self._robot, **keywords)
        result = self._agent.solve(
            task, budget=self._budget, on_episodes=lambda _: stop.is_set() or self._called_away()
        )
        if stop.is_set():
            raise KeyboardInterrupt
        if self._called_away():
            return False
        if not result.solved:
            raise PearlError(f"no way to {list(task.target)} was learnt in {counted(result.steps, 'simulated step')}")
        self._publish(Shelf(self._agent.library, result.chain, self._agent.ways_back))
        self._logger.info(
            f"going to {list(task.target)} by {counted(len(result.chain), 'option')}, {result.reused} of them known, "
            f"after {counted(result.steps, 'simulated step')}"
        )
        return True

    def _publish(self, shelf: Shelf) -> None:
        self._n_abstract_states = self._agent.n_abstract_states
        self._library.publish(shelf_to_message(shelf))


def main() -> None:
    run_node("goal_driver", lambda process: GoalDriver(process).start())


if __name__ == "__main__":
    main()
