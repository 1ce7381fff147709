"""The teacher for objects: it plans over learnt operators, and gives the plan as a SPA-CAT with anchors."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.action_table import NO_ANCHOR, ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints, Rng
from pearl_ros.abstraction.signature import Label, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples, distil
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.geometry.history import History
from pearl_ros.learning.relational.operators import Operators
from pearl_ros.learning.relational.planner import RARE, Plan, Planner
from pearl_ros.learning.relational.scene import ANYWHERE, Scene, has_things
from pearl_ros.learning.relational.wording import Columns
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective

# Places that are less likely than this would only add coincidences.
MIN_BELIEF = 0.25
MAX_STARTS, MAX_KNOWN_STEPS = 50, 300
# States off the policy's way only choose between splits that are equally good on it.
WEIGHT_OF_ELSEWHERE = 1e-4


class RelationalTeacher:
    """Applies once there has been a win among things that lie about."""

    cheap = True

    def applies(self, data: Dataset, objective: Objective) -> bool:
        return bool(objective.achieved.any()) and has_things(data)

    def teach(
        self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng
    ) -> SpaCat | None:
        wins = np.isin(np.arange(data.buffer.n_rows), objective.rows[objective.achieved])
        if (scene := Scene.of(history := History(data.signature, data.buffer, wins), MIN_BELIEF)) is None:
            return None
        operators, winning = Operators.of(scene), np.isin(history.episode, history.episode[history.won])
        starts, known = scene.facts_of(history.starts[-MAX_STARTS:]), scene.before[winning][-MAX_KNOWN_STEPS:]
        plan = Planner(operators).plan(starts, known)
        if not plan.q[plan.visits > RARE].any():
            return None
        spacat = _in_columns(scene, operators.actions, _tree_over_facts(data, plan, settings.max_leaves), plan)
        spacat.ranges = data.ranges
        spacat.visits = np.bincount(
            spacat.tree.leaves_of(history.before[winning][-MAX_KNOWN_STEPS:]), minlength=spacat.tree.n_nodes
        )
        return spacat


def _tree_over_facts(data: Dataset, plan: Plan, max_leaves: int) -> SpaCat:
    """Its variables are the facts, and its labels the abstract actions.

    Any call but the planned one or its equal counts as wholly wrong, as it may lead where the tree has no rule.
    """
    n_facts, n_actions = plan.states.shape[1], plan.q.shape[1]
    signature = Signature(
        variables=tuple(Variable(name=str(fact), low=0, high=1) for fact in range(n_facts)),
        labels=tuple(Label(name=str(action)) for action in range(n_actions)),
    )
    rows = np.flatnonzero(plan.q.any(axis=1))
    weights = np.where(plan.visits[rows] > RARE, plan.visits[rows], WEIGHT_OF_ELSEWHERE / len(rows))
    choices = Choices(ActionTable.coarsest(signature), np.full(n_actions, -1), np.arange(n_actions), np.eye(n_actions))
    examples = Examples(plan.states[rows].astype(np.float64), weights, plan.equals[rows] + 1e-5 * plan.q[rows], choices)
    return distil(data._replace(signature=signature, features=()), examples, "threshold", [max_leaves])[0]


def _in_columns(scene: Scene, actions: Ints, abstract: SpaCat, plan: Plan) -> SpaCat:
    """The same tree over variables and features. A leaf has its own call, and each skill over its whole range."""
    columns, tree, signature = Columns(scene), abstract.tree, scene.history.signature
    inner = np.flatnonzero(tree.n_children)
    cuts = {}
    for node in inner[np.argsort(tree.first_child[inner])].tolist():
        fact, threshold = tree.coefficients[tree.split_start[node] :][:2]
        cuts[node] = columns.of_fact(int(fact), int(np.ceil(threshold)))
    chosen = [abstract.actions.label[abstract.best_action(leaf)] for leaf in tree.leaves]
    calls = [_abstract_action(scene, columns, actions[action]) for action in chosen]

    spacat = SpaCat.coarsest(signature, "uniform", columns.features)
    whole = spacat.actions
    for node, (column, threshold) in cuts.items():
        spacat.tree = spacat.tree.refined({node: spacat.tree.grid_split(node, [column], [threshold])})
    leaves, values = tree.leaves_of(plan.states.astype(np.float64)), plan.q.max(axis=1)
    parts = []
    for leaf, call in zip(tree.leaves, calls, strict=True):
        value = np.average(values[leaves == leaf], weights=plan.visits[leaves == leaf] + WEIGHT_OF_ELSEWHERE)
        parts += [
            whole.taken(np.arange(call.label[0] + 1), whole.start),
            call._replace(q=np.array([max(value, 1e-9)])),
            whole.taken(np.arange(call.label[0] + 1, len(whole.q)), whole.start),
        ]
    start = np.concatenate([[0], np.cumsum((tree.n_children == 0) * (len(whole.q) + 1))])
    spacat.actions = ActionTable(start, *map(np.concatenate, list(zip(*parts, strict=True))[1:]))
    return spacat


def _abstract_action(scene: Scene, columns: Columns, action: Ints) -> ActionTable:
    """A table of one row. What the place leaves open is as it was when this call worked."""
    (label, place), manner, frame, history, taken = action[:2], action[2:], scene.frame, scene.history, scene.taken
    whole = ActionTable.coarsest(history.signature)
    row = whole.taken(np.array([label]), whole.start)
    steps = taken.step[(taken.label == label) & (taken.place == place) & (taken.manner == manner).all(axis=1)]
    steps = steps[history.won[steps] | (scene.before[steps] != scene.after[steps]).any(axis=1)]
    values, anchor = np.quantile(history.parameters[steps], 0.5, axis=0, method="nearest"), row.anchor[0]
    for axis, slot in enumerate(frame.axes.slot[label]):
        if slot != ABSENT and axis < frame.planar and place != ANYWHERE:
            anchor[slot], shift = columns.of_anchor(axis, int(scene.places.variables[place, axis]))
            values[slot] = shift + scene.places.offset[place, axis] + scene.offsets[label, axis]
        elif slot != ABSENT and manner[slot] < 0:
            cue = -1 - int(manner[slot])
            anchor[slot], shift = columns.of_cue(axis, cue, place)
            wanted = scene.manners.value(axis, np.array([cue]), np.full(len(steps), place), history.before[steps])[:, 0]
            values[slot] = shift + np.median(
                history.parameters[steps, slot] - wanted.clip(row.low[0, slot], row.high[0, slot])
            )
    values = np.where(anchor == NO_ANCHOR, values.clip(row.low[0], row.high[0]), values)
    is_open = np.zeros(len(values), bool)
    if place == ANYWHERE and frame.aimed[label]:
        is_open[frame.axes.slot[label, : frame.planar]] = True
    row.low[0, ~is_open] = row.high[0, ~is_open] = values[~is_open]
    row.depth[0] = 1
    return row
