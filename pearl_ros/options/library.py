"""The model of abstract options, with the universal CAT that they were invented from."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pearl_ros.abstraction.arrays import Arrays, Bools, Floats, prefixed, section
from pearl_ros.abstraction.integrity import require, require_layout
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.envs.target import rounded
from pearl_ros.options.goals import Condition
from pearl_ros.options.invention.context import Changes, context_variables
from pearl_ros.options.planning.goal_box import box_around
from pearl_ros.options.planning.planner import PlannableCat
from pearl_ros.options.roles.library import RoleLibrary
from pearl_ros.options.words import describe_option
from pearl_ros.policy.chain import Chain, Position
from pearl_ros.policy.escape import Cursor
from pearl_ros.policy.option import Option, OptionSignature, Plan

# An option is dropped once it has failed in this many tasks that were then solved without it.
MAX_FAILURES = 3
_PLAIN_FIELDS = {"steps": int, "final": bool, "number": int, "failures": int}
_WORLD_FIELDS = {"horizon": int, "is_risky": bool, "is_forked": bool, "streak": int, "goal_expression": str}


class Library:
    """`bridge_cost` is what the planner charges for a step that has to be learnt, in steps of an option."""

    def __init__(self, universal: SpaCat, bridge_cost: float) -> None:
        self.universal = universal
        self.bridge_cost = bridge_cost
        self.changes = Changes.unseen(len(universal.signature.variables))
        self.options: list[Option] = []
        self.roles = RoleLibrary()
        self.bound: list[Option] = []  # the last task's own legs: options bound to things, or a tree on trial
        self.goal_expression = ""  # the last task's goal, if it was an expression
        self.horizon = 0  # how long an episode is known to be able to last
        self.is_risky = False  # whether one has ended anywhere but at the goal
        self.is_forked = False  # whether a context can be left in several ways, so that an option may slip
        self.streak = 0  # checks won, of any chain; a failure after a win halves it
        self.next_number = 0

    @property
    def context(self) -> Bools:
        return context_variables(self.universal.tree, self.changes)

    @property
    def all_options(self) -> list[Option]:
        """With those that take arguments."""
        return sorted([*self.options, *self.roles.listed(self.universal.signature)], key=lambda option: option.number)

    def new_number(self) -> int:
        self.next_number += 1
        return self.next_number - 1

    def legs(self, chain: Sequence[int], ways_back: Sequence[int]) -> tuple[tuple[Option, ...], tuple[Option, ...]]:
        """The last task's chain and its ways back, from their options' numbers."""
        if not chain or (chain[0] < 0 and not self.bound):  # earlier versions did not store a tree on trial
            return (), ()
        by_number = {option.number: option for option in self.options}
        legs = self.bound or [by_number[number] for number in (*chain, *ways_back)]
        return tuple(legs[: len(chain)]), tuple(legs[len(chain) :])

    def read(self, state: ArrayLike) -> Floats:
        """`state` as the options see it. Raises PearlError if it is not a state of this problem."""
        return rounded(self.universal.checked(state), self.changes.precision)

    def applicable(self, state: ArrayLike) -> list[Option]:
        """The options whose initiation sets hold `state`."""
        vector = self.read(state)
        return [option for option in self.all_options if option.applies(vector)]

    def plan_to(self, state: ArrayLike, goal: StateSet | Condition) -> tuple[Plan, Chain | None]:
        """The plan for any goal and, if it has no gap and is not empty, the chain that carries it out."""
        vector, plan = self.universal.checked(state), Plan()
        if isinstance(goal, StateSet):
            plan = self.plan(vector, goal)
        elif strategy := self.roles.bind(goal, self.universal.signature, vector):
            legs, length = strategy.legs, strategy.length
            return [*legs[:length]], Chain(legs[:length], True, legs[length:]) if length else None
        elif self.roles.options and (taught := self.taught_for(goal, vector)):
            plan = [taught[0]]
        elif not goal.holds(vector):
            known = np.array([*(option.outcome for option in self.options), vector])
            box = box_around(goal, self.universal, known, np.random.default_rng(0))
            is_vague = bool(self.roles.options) or bool(box.holds(vector))  # a box cannot say what it asks
            plan = [OptionSignature(StateSet.box(vector, vector), box, True)] if is_vague else self.plan(vector, box)
        options = [step for step in plan if isinstance(step, Option)]
        return plan, self.chain(options, complete=True) if options and len(options) == len(plan) else None

    def taught_for(self, goal: Condition, state: Floats) -> list[Option]:
        """The options that lead from `state` to where `goal` holds in one go, the newest first."""
        return [each for each in self.options[::-1] if each.applies(state) and goal.would_hold(each.outcome)]

    def plan(self, state: ArrayLike, goal: StateSet, excluded: Collection[Option] = ()) -> Plan:
        """The options that lead from `state` to `goal`, with a signature for each gap between them."""
        graph = PlannableCat(
            self.universal, self.context, self.changes.stride, self.options, goal, self.bridge_cost, excluded
        )
        return graph.plan(self.read(state))

    def ways_back(self, chain: Sequence[Option]) -> tuple[Option, ...]:
        """For each other context from which options lead to `chain` or to its end, the newest that leads soonest."""
        if not chain or chain[0] in self.bound:
            return tuple(self.bound[len(chain) :]) if chain else ()
        entries = np.reshape([option.entry for option in self.options], (-1, len(chain[0].entry)))
        legs, covered = [*chain[::-1]], StateSet.joined([option.context for option in chain]).holds(entries)
        for target in legs:  # it grows
            context = target.context
            for index in np.flatnonzero(~covered)[::-1].tolist():
                option = self.options[index]
                enters = option.changes_context and not option.final and context.holds(option.outcome)
                ends = target is chain[-1] and option.termination.inside(target.termination).all()
                if (enters or ends) and not covered[index]:
                    legs.append(option)
                    covered |= option.context.holds(entries)
        return tuple(legs[len(chain) :])

    def chain(self, options: Sequence[Option], complete: bool = False) -> Chain:
        """`options` to run in turn, with every way back to them."""
        return Chain(options, complete, self.ways_back(options))

    def cursor(self) -> Cursor:
        """For an episode that is about to begin."""
        return Cursor.fresh(self.changes.noise, self.changes.spot)

    def start(self, chain: Chain) -> Position:
        return Position(chain, self.changes.precision.copy(), self.cursor())

    def add(self, option: Option) -> Option:
        """Store `option`, merged into its duplicate if it has one, and return what is stored."""
        known = next((known for known in self.options if _duplicates(known, option)), None)
        if known is None:
            option.number = self.new_number()
            self.options.append(known := option)
        else:
            kept = {
                "number": known.number,
                "tasks": known.tasks,
                "initiation": known.initiation.union(option.initiation),
            }
            vars(known).update(vars(option), **kept)
        self.describe(known)
        return known

    def describe(self, option: Option) -> None:
        option.description = describe_option(self.universal, option)

    def note_solved(self, task: int, chain: Sequence[Option], failed: Collection[Option]) -> None:
        """Credit the options that solved `task`. Those that `failed` in it are stale, and go once they are replaced."""
        self.roles.note_solved(task, {option.number for option in chain})
        for option in dict.fromkeys(chain):
            option.tasks, option.failures = (*option.tasks, task), 0
        for option in [option for option in self.options if option in failed and option not in chain]:
            option.failures += 1
            if option.failures >= MAX_FAILURES or any(_same_change(option, other) for other in chain):
                self.options.remove(option)

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        """A header and arrays for `restore`."""
        records, arrays = _store_options([*self.options, *self.bound])
        arrays |= prefixed("universal", self.universal.to_arrays()) | prefixed("changes", vars(self.changes))
        world = {name: getattr(self, name) for name in _WORLD_FIELDS}
        roles = {"roles": self.roles.model_dump_json(), "n_bound": len(self.bound)}
        return {"options": records, "next_number": self.next_number, **roles, **world}, arrays

    def restore(self, header: dict[str, Any], arrays: Arrays) -> None:
        signature = self.universal.signature
        self.universal = SpaCat.from_arrays(signature, section("universal", arrays))
        for name, array in vars(self.changes).items():
            array[:] = arrays[f"changes.{name}"]
        options = _restore_options(signature, header["options"], arrays)
        count = len(options) - int(header["n_bound"])
        self.options, self.bound = options[:count], options[count:]
        self.roles = RoleLibrary.read(header["roles"], signature)
        self.next_number = int(header["next_number"])
        vars(self).update({name: kind(header[name]) for name, kind in _WORLD_FIELDS.items()})


def _duplicates(known: Option, new: Option) -> bool:
    """Whether they can start in the same state, and one's termination set holds the other's."""
    if not (np.array_equal(known.effect, new.effect) and known.initiation.meets(new.initiation).any()):
        return False
    return bool(new.termination.inside(known.termination).all() or known.termination.inside(new.termination).all())


def _same_change(option: Option, other: Option) -> bool:
    same_ends = (option.entry == other.entry) & (option.outcome == other.outcome)
    return option.changes_context and bool(same_ends[option.pinned].all())


def _store_options(options: Sequence[Option]) -> tuple[list[dict[str, Any]], Arrays]:
    """A record for each option, and their arrays. Options that share a policy store it once."""
    records, arrays, policies = [], Arrays(), dict[int, int]()
    for index, option in enumerate(options):
        if id(option.spacat) not in policies:
            policies[id(option.spacat)] = len(policies)
            arrays |= prefixed(f"policy{len(policies) - 1}", option.spacat.to_arrays())
        plain = {name: getattr(option, name) for name in (*_PLAIN_FIELDS, "tasks", "description", "leaves")}
        records.append({**plain, "policy": policies[id(option.spacat)]})
        own = {"initiation": np.array(option.initiation), "termination": np.array(option.termination)}
        arrays |= prefixed(
            f"option{index}", {**own, "ends": np.array([option.entry, option.outcome]), "effect": option.effect}
        )
    return records, arrays


def _restore_options(signature: Signature, records: list[dict[str, Any]], arrays: Arrays) -> list[Option]:
    """The inverse of `_store_options`. Raises PearlError unless the arrays are sound."""
    options = []
    policies = {
        number: SpaCat.from_arrays(signature, section(f"policy{number}", arrays))
        for number in {record["policy"] for record in records}
    }
    for index, record in enumerate(records):
        own = section(f"option{index}", arrays)
        entry, outcome = own["ends"]
        sets = StateSet(*own["initiation"]), StateSet(*own["termination"])
        plain = {name: kind(record[name]) for name, kind in _PLAIN_FIELDS.items()}
        option = Option(*sets, policies[record["policy"]], entry, outcome, own["effect"], **plain)
        option.tasks, option.description = tuple(map(int, record["tasks"])), str(record["description"])
        option.leaves = tuple(map(int, record["leaves"]))
        check_option(signature, option)
        options.append(option)
    return options


def check_option(signature: Signature, option: Option) -> None:
    """Raise PearlError unless the arrays of an option from a file or a message fit `signature`."""
    count = len(signature.variables)
    for low, high in (option.initiation, option.termination):
        require_layout(np.float64, (max(len(low), 1), count), low, high)
    require_layout(np.float64, (count,), option.entry, option.outcome)
    require_layout(np.bool_, (count,), option.effect)
    require(np.isfinite([option.entry, option.outcome]), "an option's end is not a number")
    require(option.spacat.signature == signature, "an option is of another problem")
