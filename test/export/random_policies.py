"""Hypothesis strategies for trees and chains of every kind, on spaces of every form."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from pearl_ros.abstraction.expressions import parse
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.abstraction.state_tree import LINEAR_SVM, RBF_SVM, Split
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.scalars import unflatten
from pearl_ros.policy.chain import Chain, Position
from pearl_ros.policy.escape import Cursor
from pearl_ros.policy.option import Option

seeded = settings(
    max_examples=60,
    phases=[Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

HOSTILE = ["x\nraise SystemExit", "'''\"\"\"\\", "class", "state", "np", "At", "1", "é 左", "a.b", "a_b", "<!--&]]>\0"]
HOSTILE += ["Sequence", "name", "true", "leg", "{x}", "a := 1; b", "\r\x0c\u2028"]
NAMES = st.lists(st.sampled_from(HOSTILE) | st.text(min_size=1, max_size=5), min_size=3, max_size=3, unique=True)
SCRIPTABLE = [
    "a - (b - c) * -2",
    "distance((a, b), (c, 0.3))",
    "min(distance((a, b), (0.1, 0)), 1.3)",
    "(a < b) + (b <= c) + (a == c) - (not a) + (a and b) + (c or a)",
    "max(a, b) - min(abs(c), 1e-7)",
    "a / b",
    "a ** 3",
]
FEATURES = [*SCRIPTABLE, "sqrt(a) + sin(b / c) * cos(a)", "atan2(a, b) ** c", "min(a / b, c) + max(c, sqrt(b))"]
FEATURES += ["min(c, a / b) + max(sqrt(b), c)", "1 / 0 - a"]
REAL = spaces.Box(-np.inf, np.inf, (1,), np.float64)
OBSERVATIONS = [
    spaces.Box(-9, 9, (3,)),
    spaces.Box(-9, 9, (3, 1), np.float64),
    spaces.Tuple([spaces.Discrete(9, start=-4), spaces.Dict({"z": REAL, "it's": REAL})]),
]
PARTS = [
    spaces.Box(np.float32([-1, 2, 0]), np.float32([1, 2, 0.3])),
    spaces.Box(-3, 4, (2, 1), np.int8),
    spaces.Dict({"to": spaces.Discrete(4, start=1), "how\n": spaces.Box(0, 1, (), np.float64)}),
]
ACTIONS = [
    spaces.Discrete(3, start=-1),
    spaces.OneOf(PARTS),
    spaces.Tuple([spaces.Discrete(3, start=2), *PARTS]),
    *PARTS,
    spaces.MultiDiscrete([2, 3]),
    spaces.MultiBinary(2),
]


def random_tree(signature, rng, features, splits):
    texts = rng.permutation(features)[: rng.integers(4)]
    expressions = [parse(str(text), "abc")._replace(text=str(rng.choice([text, *HOSTILE]))) for text in texts]
    spacat = SpaCat.coarsest(signature, rng.choice(["uniform", "midpoint"]), expressions)
    for kind in rng.choice(splits, rng.integers(6)):
        leaf, everywhere = int(rng.choice(spacat.tree.leaves)), np.full((3, 3), np.inf)
        if kind == "grid":
            columns = rng.permutation(3 + len(texts))[: rng.integers(1, 3)].tolist()
            split = spacat.tree.grid_split(leaf, columns, rng.choice([-1, 0, 1, rng.normal()], len(columns)))
        else:
            duels = rng.normal(size=(3, 4 if kind == "linear" else 10))
            if kind == "rbf":
                duels[:, 0], duels[:, 1] = 2, duels[:, 1] / 20
            numbers = np.append(rng.random(3 if kind == "rbf" else 0), duels)
            split = Split(LINEAR_SVM if kind == "linear" else RBF_SVM, numbers, -everywhere, everywhere)
        spacat.refine({leaf: split})
        spacat.actions = spacat.actions.halved(rng.choice(len(spacat.actions.q), 2).tolist(), signature)
    table = spacat.actions
    table.q[:] = rng.standard_cauchy(len(table.q)).round()
    for row, label in enumerate(table.label):
        for column in range(len(signature.labels[label].parameters)):
            table.anchor[row, column] = rng.integers(3 + len(texts)) if rng.random() < 0.4 else -1
    return spacat


def random_chain(signature, rng, features, splits):
    def option():
        entry, ends = rng.integers(-1, 2, 3).astype(float), np.sort(rng.normal(size=(2, 2, 3)) * 2, axis=0)
        ends = np.where(rng.random(ends.shape) < 0.5, [[[-np.inf]], [[np.inf]]], ends)
        start = StateSet.agreeing(entry, np.array([True, rng.random() < 0.3, False]))
        tree, effect = random_tree(signature, rng, features, splits), rng.random(3) < 0.2
        return Option(start, StateSet(*ends), tree, entry, entry, effect, 1, description=str(rng.choice(HOSTILE)))

    chain = Chain([option() for _ in range(rng.integers(1, 6))], True, [option() for _ in range(rng.integers(3))])
    return Position(chain, rng.choice([0.0, 1.0, 10.0], 3), Cursor.fresh(np.full(3, 0.05), np.full(3, 0.5)))


@st.composite
def policies(draw, make, features=FEATURES, splits=("grid", "grid", "grid", "linear", "rbf")):
    """A tree or a chain, its adapter, and observations: on thresholds, between them, and standing still for long."""
    env, rng = gym.Env(), np.random.default_rng(draw(st.integers(0, 10**6)))
    env.observation_space, env.action_space = OBSERVATIONS[rng.integers(3)], ACTIONS[rng.integers(len(ACTIONS))]
    names, count = draw(NAMES), len(Adapter(env).signature.labels)
    env.action_names = draw(NAMES)[:count]
    if isinstance(env.observation_space, spaces.Box):
        env.variable_names = names
    adapter = Adapter(env)
    states = np.where(rng.random((40, 3)) < 0.6, rng.integers(-1, 2, (40, 3)), rng.normal(size=(40, 3)))
    states = np.repeat(states, rng.choice([1, 8, 70], 40, p=[0.9, 0.07, 0.03]), axis=0)
    observations = [unflatten(env.observation_space, iter(state)) for state in states]
    return make(adapter.signature, rng, features, splits), adapter, observations
