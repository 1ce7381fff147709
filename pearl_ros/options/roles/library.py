"""The options with arguments, and how they are bound for a goal."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.integrity import require
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.errors import PearlError
from pearl_ros.options.goals import Condition
from pearl_ros.options.roles.layout import Layout, View
from pearl_ros.options.roles.option import ROLES, RoleOption
from pearl_ros.options.roles.pieces import pieces_of
from pearl_ros.options.roles.search import Imagination, Move, Moves
from pearl_ros.options.roles.spots import parking, wanted_spots
from pearl_ros.options.roles.trees import Compiler
from pearl_ros.policy.option import Option

MAX_STARTS = 40
# A strategy is robust if it meets the goal in this share of so many imagined runs, in which things land as they have.
IMAGINED_RUNS, ROBUST = 60, 0.96


class Strategy(NamedTuple):
    """Bound options that share a tree. The first `length` are the plan from the usual start, and the rest serve others.

    `moves` has each one's option and things, which are those of `layout`.
    """

    legs: list[Option]
    length: int
    moves: list[Move]
    layout: Layout
    is_robust: bool

    @property
    def chain(self) -> list[Option]:
        """The plan. If the goal holds at the usual start, one leg still stands for the tree."""
        return self.legs[: max(self.length, 1)]


class RoleLibrary(BaseModel):
    """`options` over the things of `layout`, and the states in which the latest episodes began."""

    layout: Layout | None = None
    options: list[RoleOption] = []
    starts: list[list[float]] = []

    @classmethod
    def read(cls, text: str, signature: Signature) -> RoleLibrary:
        """From its JSON. Raises PearlError unless that is sound, and fits `signature`."""
        try:
            roles = cls.model_validate_json(text or "{}")
        except ValidationError:
            raise PearlError("its options with arguments are damaged.") from None
        count, layout = len(signature.variables), roles.layout
        require([len(start) == count for start in roles.starts], "a start has the wrong length")
        require(layout is not None or not roles.options, "options with arguments have no things")
        if layout is not None:
            things = [*layout.things, *filter(None, [layout.robot])]
            terms = [
                each for thing in things for each in (*thing.point, *thing.held, *(row[2] for row in thing.matches))
            ]
            variables = [*(term[0] for term in terms), *layout.thresholds]
            require([0 <= each < count for each in variables], "a thing has an unknown variable")
            labels = [label for option in roles.options for label in option.labels]
            require(
                [0 <= label < len(layout.skills) == len(signature.labels) for label in labels],
                "an option has an unknown label",
            )
        return roles

    def relearn(self, layout: Layout, buffer: ReplayBuffer, new_number: Callable[[], int]) -> None:
        """Cut all of `buffer` afresh. An option keeps its number, its record and its exceptions."""
        known = {(option.labels, option.n_roles): option for option in self.options}
        self.layout, self.options = layout, []
        self.note(buffer, lambda: -1)
        for option in self.options:
            if old := known.get((option.labels, option.n_roles)):
                option.number, option.tasks, option.streaks = old.number, old.tasks, old.streaks
                option.exceptions = old.exceptions
            else:
                option.number = new_number()

    def note(self, buffer: ReplayBuffer, new_number: Callable[[], int]) -> None:
        """Learn from more episodes. A piece with the calls of a known option is merged into that."""
        if self.layout is None:
            return
        for piece in pieces_of(self.layout, buffer):
            labels, n_roles = piece.labels, 2 if piece.moved is not None else int(bool(piece.targets))
            option = next((each for each in self.options if (each.labels, each.n_roles) == (labels, n_roles)), None)
            if option is None:
                self.options.append(option := RoleOption(labels=labels, n_roles=n_roles, number=new_number()))
            option.note(self.layout, piece)

    def note_start(self, state: Floats) -> None:
        self.starts = [*self.starts[1 - MAX_STARTS :], state.tolist()]

    def note_solved(self, task: int, numbers: Collection[int]) -> None:
        for option in self.options:
            option.tasks += (task,) * (option.number in numbers)

    def listed(self, signature: Signature) -> list[Option]:
        """Each option as any other is shown, with its policy over things that stand for its roles."""
        listed = []
        for index, option in enumerate(self.options):
            assert self.layout is not None
            first = self.layout.movable[:1] * option.carries
            binding = tuple(dict.fromkeys([*first, *self.layout.movable, *range(len(self.layout.things))]))
            spacat = Compiler(signature, self.layout, self.options).of_move(
                Move(index, (binding * 2)[: option.n_roles])
            )
            names = [label.name for label in signature.labels]
            calls = [
                f"{names[travel]} to {role}, {names[label]}"
                if (travel := self.layout.travel_before(label)) is not None
                else f"{names[label]} at {role}"
                for label, role in zip(option.labels, ROLES[: option.n_roles], strict=False)
            ]
            name = option.name(names, ROLES[: option.n_roles])
            description = f"{name}: {', '.join(calls)}" if calls else name
            fields = {"number": option.number, "tasks": option.tasks, "description": description}
            listed.append(Option.anywhere(spacat, option.steps(self.layout), **fields))
        return listed

    def bind(
        self,
        goal: Condition,
        signature: Signature,
        state: Floats | None = None,
        also: Sequence[Floats] = (),
        effort: float = 1.0,
    ) -> Strategy | None:
        """Plans to `goal` as one tree: from `state`, from the known starts, and from those in `also`.

        None if there is no plan from `state` or, without that, from the usual start.
        """
        if self.layout is None or not self.options:
            return None
        if state is not None and self.layout.is_busy(state):
            return None
        starts = np.array([*([] if state is None else [state]), *self.starts[::-1], *also])
        rng, layout = np.random.default_rng(0), self.layout
        alike: dict[object, list[Floats]] = {}
        for start in starts[~layout.is_busy(starts)]:
            alike.setdefault(View(layout, start).key, []).append(start)
        groups = [[each for each in group if not goal.would_hold(each)] or group for group in alike.values()]
        if state is not None and goal.would_hold(state):
            return Strategy([], 0, [], layout, True)
        if state is None:
            groups.sort(key=lambda group: (goal.would_hold(group[0]), -len(group)))
        if not groups:
            return None
        # Spots widen the search, so they come in only when things alone give no plan: first those for setting aside.
        imagination = Imagination(layout, self.options, goal, effort)
        aside = parking(layout, starts, rng)
        parked = imagination.with_spots(aside)
        plan = _plan_or_clear(imagination, parked, groups[0])
        if plan is None and (spots := wanted_spots(imagination, np.array(groups[0]), rng)):
            imagination = imagination.with_spots(spots)
            parked = imagination.with_spots(aside)
            plan = _plan_or_clear(imagination, parked, groups[0])
        plans: list[tuple[Moves, list[Floats]]] = []
        for group in groups:
            if plans:
                plan = next((each for each, _ in plans if parked.serves(group, each)), None)
                if plan is None or not parked.is_likely(group[0], plan):
                    own = _plan_or_clear(imagination, parked, group)
                    plan = plan if own is None else own
            if plan is not None:
                plans.append((plan, group))
            elif not plans:
                return None
        return self._strategy(signature, parked, plans, rng)

    def _strategy(
        self,
        signature: Signature,
        imagination: Imagination,
        plans: list[tuple[Moves, list[Floats]]],
        rng: np.random.Generator,
    ) -> Strategy | None:
        layout, cases = imagination.layout, [(plan, start) for plan, group in plans for start in group]
        runs = [(plan, states) for plan, start in cases if (states := imagination.run(start, plan))]
        moves = [*plans[0][0], *dict.fromkeys(move for plan, _ in runs for move in plan if move not in plans[0][0])]
        if not moves:
            return Strategy([], 0, [], layout, True)
        spacat, leaves = Compiler(signature, layout, self.options).of_plans(runs)
        names, legs = [label.name for label in signature.labels], []
        for move in moves:
            option = self.options[move.option]
            name = option.name(names, (layout.things[index].name for index in move.binding))
            # The root stands in for a move that no leaf was left for.
            fields = {"number": option.number, "description": name, "leaves": tuple(leaves.get(move, [0]))}
            legs.append(Option.anywhere(spacat, option.steps(layout), tasks=option.tasks, **fields))
        tries = (cases[run % len(cases)] for run in range(IMAGINED_RUNS))
        wins = sum(imagination.reaches(start, plan, rng) for plan, start in tries)
        return Strategy(legs, len(plans[0][0]), moves, layout, wins >= ROBUST * IMAGINED_RUNS)


def _plan_or_clear(imagination: Imagination, parked: Imagination, starts: list[Floats]) -> Moves | None:
    """A plan that sets things aside, on the spots that `parked` adds, only if something is in the way."""
    plan, view = imagination.plan(starts), View(imagination.layout, starts[0])
    is_piled = any(sum(view.near[thing]) > 1 for thing in view.layout.movable)
    if is_piled and (plan is None or not imagination.is_likely(starts[0], plan)):
        return parked.plan(starts) or plan
    return plan
