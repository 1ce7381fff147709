"""The abstraction server: publishes the SPA-CAT or the option library, and answers questions about it."""

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus

from pearl_interfaces import msg
from pearl_interfaces.srv import ApplicableOptions, GetTree, ListOptions, PlanOptions, QueryAction, QueryState
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.words import rules
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED, messages
from pearl_ros.nodes.graph.heartbeat import SoleHeart
from pearl_ros.nodes.graph.option_messages import (
    goal_from_message,
    option_to_message,
    shelf_from_message,
    shelf_to_message,
)
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.parameters import AbstractionServerParameters
from pearl_ros.nodes.serving import answers
from pearl_ros.nodes.serving.markers import TreeMarkers
from pearl_ros.nodes.serving.option_answers import ChainAnswers, Shelf, knowledge_of
from pearl_ros.policy.option import Option
from pearl_ros.runs.folder.run_folder import RunFolder


class AbstractionServer:
    """Serves a run folder's tree, or else the learner's latest snapshot, which is latched and so survives restarts."""

    def __init__(self, process: Process) -> None:
        self._node = process.node
        run = read_parameters(self._node, AbstractionServerParameters).run
        self._source = run or self._node.resolve_topic_name(protocol.SNAPSHOT)
        self._stored = knowledge_of(RunFolder.open(run).load_agent()) if run else None
        self._latest: SpaCat | None = None
        self._publisher = self._node.create_publisher(msg.SpaCat, protocol.SPACAT, LATCHED)
        self._shelf: Shelf | None = None
        self._chain_answers = ChainAnswers()
        self._library_publisher = self._node.create_publisher(msg.OptionLibrary, protocol.LIBRARY, LATCHED)
        SoleHeart(self._node, protocol.ABSTRACTION_HEARTBEAT, "abstraction server", self._open)
        TreeMarkers(self._node, lambda: self._shelf or self._latest)
        process.report(self._diagnose)

    def _open(self) -> None:
        if isinstance(self._stored, Shelf):
            self._on_library(shelf_to_message(self._stored))
        elif self._stored:
            self._adopt(self._stored, messages.spacat_to_message(self._stored))
        else:
            self._node.create_subscription(msg.SpaCat, protocol.SNAPSHOT, self._on_snapshot, LATCHED)
            self._node.create_subscription(msg.OptionLibrary, protocol.LIBRARY_SNAPSHOT, self._on_library, LATCHED)
        self._offer(QueryState, protocol.QUERY, self._query)
        self._offer(QueryAction, protocol.ACT, self._act)
        self._offer(GetTree, protocol.TREE, self._tree)
        self._offer(ListOptions, protocol.OPTIONS, self._options)
        self._offer(ApplicableOptions, protocol.APPLICABLE, self._applicable)
        self._offer(PlanOptions, protocol.PLAN, self._plan)
        self._node.get_logger().info(f"serving the abstraction from {self._source}")

    def _on_snapshot(self, message: msg.SpaCat) -> None:
        try:
            self._adopt(messages.spacat_from_message(message), message)
        except PearlError as error:
            self._node.get_logger().error(f"ignoring a snapshot: {error}", throttle_duration_sec=5.0)

    def _on_library(self, message: msg.OptionLibrary) -> None:
        try:
            shelf = shelf_from_message(message)
        except PearlError as error:
            self._node.get_logger().error(f"ignoring a library: {error}", throttle_duration_sec=5.0)
            return
        self._chain_answers.serve(shelf)
        self._library_publisher.publish(message)
        self._adopt(shelf.library.universal, message.universal, shelf)

    def _adopt(self, spacat: SpaCat, message: msg.SpaCat, shelf: Shelf | None = None) -> None:
        self._latest, self._shelf = spacat, shelf
        self._publisher.publish(message)

    def _offer(self, service_type: Any, name: str, answer: Callable[[SpaCat, Any], dict[str, Any]]) -> None:
        def serve(request: Any, _: Any) -> Any:
            try:
                if self._latest is None:
                    raise PearlError(f"there is no tree yet: no learner has published on {self._source}")
                return service_type.Response(success=True, **answer(self._latest, request))
            except PearlError as error:
                return service_type.Response(success=False, message=str(error))

        self._node.create_service(service_type, name, serve)

    def _query(self, spacat: SpaCat, request: QueryState.Request) -> dict[str, Any]:
        return {"abstract_state": messages.state_to_message(answers.locate(spacat, request.state))}

    def _act(self, spacat: SpaCat, request: QueryAction.Request) -> dict[str, Any]:
        if self._shelf is None:
            decision = answers.decide(spacat, request.state, request.draws)
        else:
            _, decision = self._chain_answers.decide(request.state, request.draws)
        return dict(decision) | {
            "abstract_state": messages.state_to_message(decision.abstract_state),
            "action": messages.action_to_message(decision.action),
            "alternatives": [messages.action_to_message(action) for action in decision.alternatives],
        }

    def _tree(self, spacat: SpaCat, _: GetTree.Request) -> dict[str, Any]:
        policy = rules(spacat) if self._shelf is None else self._shelf.chain
        library = [] if self._shelf is None else [shelf_to_message(self._shelf)]
        return {"spacat": messages.spacat_to_message(spacat), "rules": list(map(str, policy)), "library": library}

    def _options(self, spacat: SpaCat, _: ListOptions.Request) -> dict[str, Any]:
        library, chain, _ = self._require_shelf()
        options = [option_to_message(spacat, option) for option in library.all_options]
        return {"options": options, "chain": [option.number for option in chain]}

    def _applicable(self, spacat: SpaCat, request: ApplicableOptions.Request) -> dict[str, Any]:
        options = self._require_shelf().applicable(request.state)
        return {"options": [option_to_message(spacat, option) for option in options]}

    def _plan(self, spacat: SpaCat, request: PlanOptions.Request) -> dict[str, Any]:
        plan = self._require_shelf().plan(request.state, goal_from_message(request))
        complete = all(isinstance(step, Option) for step in plan)
        return {"plan": [option_to_message(spacat, step) for step in plan], "complete": complete}

    def _require_shelf(self) -> Shelf:
        if self._shelf is None:
            raise PearlError(
                "this is a PEARL agent, which has no options; train with a configuration that has a stream"
            )
        return self._shelf

    def _diagnose(self) -> Diagnosis:
        if self._latest is None:
            return DiagnosticStatus.WARN, "no tree yet", {"source": self._source}
        values = {"source": self._source, "n_abstract_states": self._latest.n_abstract_states}
        return DiagnosticStatus.OK, "serving", values


def main() -> None:
    run_node("abstraction_server", AbstractionServer)


if __name__ == "__main__":
    main()
