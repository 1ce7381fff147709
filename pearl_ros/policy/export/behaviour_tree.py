"""A policy as BehaviorTree.CPP 4 XML. A tick reads the variables from the blackboard, and runs one action."""

from __future__ import annotations

import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pearl_ros.abstraction.signature import Parameter
from pearl_ros.errors import PearlError
from pearl_ros.policy.export.description import Bound, Classifier, Description, Leg, Rule, Tree, Value
from pearl_ros.policy.export.names import Identifiers, one_line
from pearl_ros.policy.export.scripts import Term, in_boxes, is_number, number, rounded, term_of

_MAIN = "Policy"
_SCRIPT_WORDS = ("SUCCESS", "FAILURE", "RUNNING", "IDLE", "SKIPPED")
_ATTRIBUTES = ("name", "ID")  # which no port may be called
_LIBRARY_NODES = """
    Action AlwaysFailure AlwaysSuccess AsyncFallback AsyncSequence BehaviorTree Condition Control Decorator Delay
    Fallback ForceFailure ForceSuccess IfThenElse Inverter KeepRunningUntilFailure LoopBool LoopDouble LoopInt
    LoopString Parallel ParallelAll Precondition ReactiveFallback ReactiveSequence Repeat RetryUntilSuccessful Root
    RunOnce Script ScriptCondition Sequence SequenceWithMemory SetBlackboard SkipUnlessUpdated Sleep SubTree Switch2
    Switch3 Switch4 Switch5 Switch6 Timeout TreeNodesModel TryCatch UnsetBlackboard WaitValueUpdate WasEntryUpdated
    WhileDoElse include root
"""
# Multiples of these roots spread evenly over the unit interval, and independently of each other.
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53)


class BehaviourTree:
    """`text` is the XML. `inputs` are the blackboard's keys that must be set before a tick, and what each holds."""

    def __init__(self, policy: Description) -> None:
        self._policy, self._keys = policy, Identifiers([*_SCRIPT_WORDS, *_ATTRIBUTES])
        self._variables = [self._keys.new(variable.name, "variable") for variable in policy.variables]
        self.inputs = {key: variable.name for key, variable in zip(self._variables, policy.variables, strict=True)}
        nodes = Identifiers([_MAIN, *_LIBRARY_NODES.split()])
        self._nodes = {label: nodes.new(policy.labels[label].name, "action") for label in policy.labels_used}
        self._parameters = {
            label: [self._keys.new(f"{node}_{each.name}", "parameter") for each in policy.labels[label].parameters]
            for label, node in self._nodes.items()
        }
        self._partial: set[str] = set()  # the keys of features that may not be numbers
        self._shares: dict[int, str] = {}  # by a parameter's position: where in its interval it falls at this tick

        root = Element("root", BTCPP_format="4", main_tree_to_execute=_MAIN)
        tick, first = SubElement(SubElement(root, "BehaviorTree", ID=_MAIN), "Sequence"), []
        if policy.legs:
            leg = self._keys.new("leg", "")
            first.append(f"{leg} := 0.0")
            _script(tick, "which leg runs", list(self._advance(policy.legs, leg)))
            choice = SubElement(tick, "Fallback", name="legs")
            for index, (each, tree) in enumerate(zip(policy.legs, policy.trees, strict=True)):
                branch, name = SubElement(choice, "Sequence", name=one_line(each.text)), nodes.new(f"Leg{index}", "")
                SubElement(branch, "ScriptCondition", code=f"{leg} == {index}")
                SubElement(branch, "SubTree", ID=name, _autoremap="true")
                self._add_rules(SubElement(SubElement(root, "BehaviorTree", ID=name), "Sequence"), tree)
        else:
            self._add_rules(tick, policy.trees[0])
        self._add_memory(tick, first)
        self._add_models(SubElement(root, "TreeNodesModel"))
        indent(root)
        self.text = tostring(root, "unicode", xml_declaration=False) + "\n"

    def _add_memory(self, tick: Element, first: list[str]) -> None:
        steps = []
        for position, key in self._shares.items():
            first.append(f"{key} := 0.5")
            steps += [f"{key} += {math.sqrt(_PRIMES[position % len(_PRIMES)]) % 1:.6f}", f"{key} -= ({key} >= 1.0)"]
        before = Element("Sequence")
        if first:
            _script(SubElement(before, "RunOnce"), "begin the episode", first)
        _script(before, "move within the intervals", steps)
        tick[:0] = list(before)

    def _advance(self, legs: list[Leg], leg: str) -> Iterator[str]:
        """As `Chain.leg_at`. A leg only ever gives way to a later one, so one pass in order is enough."""
        inside, ended = (
            [self._keys.new(f"{word}_{at}", "") for at in range(len(legs))] for word in ("inside", "ended")
        )
        readings = self._variables.copy()
        for at, (key, precision) in enumerate(zip(self._variables, self._policy.precision, strict=True)):
            if precision:
                readings[at] = self._keys.new(f"rounded_{key}", "")
                yield f"{readings[at]} := {rounded(f'{key} * {number(precision)}')} / {number(precision)}"
        for at, each in enumerate(legs):
            yield f"{inside[at]} := {in_boxes([each.context], readings)}"
            yield f"{ended[at]} := {in_boxes(each.ends, readings)}"
        slips = [
            f"(({leg} == {at}) && !({' || '.join([inside[at], *(ended[later] for later in each.ahead)])}) "
            f"&& ({' || '.join(inside[other] for other in each.apart)}))"
            for at, each in enumerate(legs)
            if each.apart
        ]
        if slips:
            yield f"{(slipped := self._keys.new('slipped', ''))} := {' || '.join(slips)}"
            for at in reversed(range(len(legs))):
                yield f"{leg} := ({slipped} && {inside[at]}) ? {number(at)} : {leg}"
        for at, each in enumerate(legs):
            for later in (later for later in reversed(each.ahead) if legs[later].ends):
                yield f"{leg} := (({leg} == {at}) && {ended[later]}) ? {number(later + 1)} : {leg}"

    def _add_rules(self, parent: Element, tree: Tree) -> None:
        columns, lines, used = [Term(key) for key in self._variables], [], tree.columns_used()
        anchors = {value.anchor for rule in tree.rules for value in rule.actions[0].parameters}
        for column, feature in enumerate(tree.features, start=len(columns)):
            term = term_of(feature, self._variables)
            if column not in used:
                columns.append(Term(""))
            elif term is None or (term.is_squared and column in anchors):
                columns.append(Term(self._keys.new(feature.name, "feature")))
                self.inputs[columns[-1].text] = feature.name
            else:
                key = self._keys.new(f"{'squared_' * term.is_squared}{feature.name}", "feature")
                columns.append(Term(key, term.is_squared))
                lines.append(f"{key} := {term.text}")
            if term is None or "/" in term.text:
                self._partial.add(columns[-1].text)
        _script(parent, "features", lines)
        sides = [self._keys.new(f"side_{index}", "") for index in range(len(tree.classifiers))]
        for key, classifier in zip(sides, tree.classifiers, strict=True):
            _script(parent, key, list(self._votes(classifier, key)))
        choice = SubElement(parent, "Fallback", name="rules")
        for rule in tree.rules:
            self._add_rule(SubElement(choice, "Sequence", name=one_line(rule.text)), rule, columns, sides)

    def _add_rule(self, branch: Element, rule: Rule, columns: list[Term], sides: list[str]) -> None:
        """The conditions exclude each other, so an action that fails is not followed by another rule's."""
        tests = [f"({sides[each.classifier]} == {each.side})" for each in rule.sides]
        tests += [test for bound in rule.bounds for test in self._tests(bound, columns[bound.column])]
        if tests:
            SubElement(branch, "ScriptCondition", code=" && ".join(tests))
        label, values = rule.actions[0].label, rule.actions[0].parameters
        parameters = zip(self._parameters[label], self._policy.labels[label].parameters, values, strict=True)
        lines = [line for at, each in enumerate(parameters) for line in self._assignments(at, *each, columns)]
        _script(branch, "parameters", lines)
        SubElement(branch, self._nodes[label], name=one_line(self._policy.labels[label].name))

    def _tests(self, bound: Bound, column: Term) -> Iterator[str]:
        """A feature that is not a number is below every threshold."""
        defined = is_number(column.text) if column.text in self._partial else ""
        for sign, end, if_undefined in ((">=", bound.low, "0.0"), ("<", bound.high, "1.0")):
            if end is not None:
                test = f"({column.text} {sign} {number(end * abs(end) if column.is_squared else end)})"
                yield f"({defined} ? {test} : {if_undefined})" if defined else test

    def _assignments(self, at: int, key: str, limits: Parameter, value: Value, columns: list[Term]) -> Iterator[str]:
        text = number(value.low)
        if value.low < value.high:
            share = self._shares[at] = self._shares.get(at) or self._keys.new(f"share_{at}", "")
            low, width = value.low - limits.integer / 2, value.high - value.low + limits.integer
            text = f"{number(low)} + {number(width)} * {share}"
        if value.anchor is not None:
            anchor = columns[value.anchor].text
            anchor = f"({is_number(anchor)} ? {anchor} : 0.0)" if anchor in self._partial else anchor
            text = f"{anchor} + {text}"
        yield f"{key} := {rounded(text) if limits.integer and text != number(value.low) else text}"
        if value.anchor is not None or (limits.integer and value.low < value.high):
            lowest, highest = number(limits.low), number(limits.high)
            yield f"{key} := ({key} < {lowest}) ? {lowest} : (({key} > {highest}) ? {highest} : {key})"

    def _votes(self, classifier: Classifier, key: str) -> Iterator[str]:
        if classifier.scales is not None:
            raise PearlError(
                "a behaviour tree's scripts cannot compute an RBF kernel's split; export to python or json"
            )
        votes = [self._keys.new(f"{key}_votes_{side}", "") for side in range(classifier.n_sides)]
        yield from (f"{each} := 0.0" for each in votes)
        for duel in classifier.duels:
            products = (
                f"{number(weight)} * {name}" for weight, name in zip(duel.weights, self._variables, strict=True)
            )
            yield f"{key} := ({' + '.join([number(duel.intercept), *products])}) > 0.0"
            yield f"{votes[duel.sides[0]]} += {key}; {votes[duel.sides[1]]} += 1.0 - {key}"
        for side in reversed(range(classifier.n_sides)):
            is_most = " && ".join(f"({votes[side]} >= {other})" for other in votes if other != votes[side])
            yield f"{key} := ({is_most}) ? {number(side)} : {key}"

    def _add_models(self, models: Element) -> None:
        """Ports default to the entries that the scripts write, so a node that declares none can be used too."""
        for label, node in self._nodes.items():
            model, ports = SubElement(models, "Action", ID=node, editable="true"), Identifiers(_ATTRIBUTES)
            for parameter, key in zip(self._policy.labels[label].parameters, self._parameters[label], strict=True):
                port = SubElement(model, "input_port", name=ports.new(parameter.name, "parameter"), type="double")
                port.set("default", f"{{{key}}}")
                port.text = one_line(str(parameter))
        main = SubElement(models, "SubTree", ID=_MAIN, editable="true")
        for key, name in self.inputs.items():
            SubElement(main, "input_port", name=key, type="double", default=f"{{{key}}}").text = one_line(name)


def _script(parent: Element, name: str, lines: list[str]) -> None:
    if lines:
        SubElement(parent, "Script", name=name, code="; ".join(lines))
