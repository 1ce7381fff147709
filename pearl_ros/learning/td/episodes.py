"""The learning phase (PEARL, Algorithm 1, lines 4 to 11), compiled."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable, best_row, ground
from pearl_ros.abstraction.arrays import Floats, Ints, Rng, below, tight_kernel, uniform
from pearl_ros.abstraction.ranges import Ranges, note_state
from pearl_ros.abstraction.state_tree import StateTree, find_leaf
from pearl_ros.envs.episodes import log_episode
from pearl_ros.envs.handle import ABORTED, RUNNING, WON, CompiledHandle, is_terminal, reset, step
from pearl_ros.envs.target import ARRIVED, Target, judge

# Concrete states kept between refinements; older ones are overwritten. Both sizes are powers of two.
RECENT_STATES = 2**16
LONGEST_TRACE = 2**10
FAINTEST_TRACE = 1e-6
# An abstract action ends when no variable changes by this much in a step.
STANDSTILL = 1e-5


class Rule(NamedTuple):
    """The settings that the kernels need."""

    alpha: float
    gamma: float
    trace_decay: float
    epsilon_min: float
    epsilon_decay: float
    midpoint: bool


class ErrorLog(NamedTuple):
    """The logs Γ of Algorithm 1, since the last refinement. They use the Q-values frozen then.

    `errors` and `estimates` hold a count, a sum and a sum of squares for each abstract action: of its TD errors
    (Eq. 2), and of the value estimates of the concrete states that it ran in (Eq. 1). `states`, `rows` and `targets`
    are the most recent of those states, with their abstract action and estimate.
    """

    frozen_q: Floats
    frozen_value: Floats
    errors: Floats
    estimates: Floats
    states: Floats
    rows: Ints
    targets: Floats
    n_states: Ints

    @classmethod
    def empty(cls, actions: ActionTable, n_variables: int) -> ErrorLog:
        errors, estimates = np.zeros((2, len(actions.q), 3))
        recent = np.empty((RECENT_STATES, n_variables)), np.empty(RECENT_STATES, np.int64), np.empty(RECENT_STATES)
        return cls(actions.q.copy(), actions.values(), errors, estimates, *recent, np.zeros(1, np.int64))


class Model(NamedTuple):
    """What an episode reads and changes. The trace is a ring of its abstract actions, and each one's decay."""

    tree: StateTree
    actions: ActionTable
    ranges: Ranges
    visits: Ints
    log: ErrorLog
    trace_rows: Ints
    trace_decays: Floats
    epsilon: Floats
    rng: Rng


@tight_kernel
def run_episodes(handle: CompiledHandle, model: Model, rule: Rule, max_steps: int, episode_log: Floats) -> int:
    """Fill `episode_log` with episodes, unless the steps run out or the environment fails. Returns how many."""
    last_step = handle.clock[1] + max_steps
    for episode in range(len(episode_log)):
        status = reset(handle, model.rng)
        if status == RUNNING:
            status = run_episode(handle, model, rule, last_step, None)
        if handle.clock[0] == 0:
            return episode
        log_episode(episode_log, episode, handle, status)
        decay_epsilon(model.epsilon, rule)
        if status == ABORTED or handle.clock[1] >= last_step:
            return episode + 1
    return len(episode_log)


@tight_kernel
def run_episode(handle: CompiledHandle, model: Model, rule: Rule, last_step: int, target: Target | None) -> int:
    """Act ε-greedily and learn, from the present state until the episode ends. Returns the last step's status.

    With a `target` this is an option's MDP (CHiRP, Algorithm 1, line 10), which ends there with a reward.
    """
    actions, log, state = model.actions, model.log, handle.state
    note_state(model.ranges, state)
    leaf, status, n_taken = find_leaf(model.tree, state), RUNNING, 0
    while status == RUNNING and handle.clock[1] < last_step:
        row = _choose(actions, leaf, model.epsilon[0], model.rng)
        first_logged, next_leaf, reward, discount, moving = log.n_states[0], leaf, 0.0, 1.0, True
        while status == RUNNING and next_leaf == leaf and moving and handle.clock[1] < last_step:
            slot = log.n_states[0] % RECENT_STATES
            for variable in range(log.states.shape[1]):
                log.states[slot, variable] = state[variable]
            ground(actions, row, rule.midpoint, model.rng, handle.parameters)
            status = step(handle, actions.label[row])
            if status == ABORTED:
                log.n_states[0] = first_logged
                return ABORTED
            earned = handle.reward[0]
            if target is not None:
                status = judge(target, handle, status)
                earned += target.reward if status in (WON, ARRIVED) else 0.0
            log.rows[slot], log.targets[slot] = row, earned
            log.n_states[0] += 1
            model.visits[leaf] += 1
            reward += discount * earned
            discount *= rule.gamma
            note_state(model.ranges, state)
            next_leaf, moving = find_leaf(model.tree, state), False
            for variable in range(log.states.shape[1]):
                moving |= abs(state[variable] - log.states[slot, variable]) >= STANDSTILL

        value, frozen_value = actions.q[best_row(actions, next_leaf)], log.frozen_value[next_leaf]
        if is_terminal(status) or status == ARRIVED:
            value = frozen_value = 0.0
        _log_errors(log, row, first_logged, frozen_value, rule.gamma)
        model.trace_rows[n_taken % LONGEST_TRACE] = row
        model.trace_decays[n_taken % LONGEST_TRACE] = discount * rule.trace_decay
        n_taken += 1
        _update(model, n_taken, rule.alpha * (reward + discount * value - actions.q[row]))
        leaf = next_leaf
    return status


@tight_kernel
def decay_epsilon(epsilon: Floats, rule: Rule) -> None:
    epsilon[0] = max(rule.epsilon_min, epsilon[0] * rule.epsilon_decay)


@tight_kernel
def _choose(actions: ActionTable, leaf: int, epsilon: float, rng: Rng) -> int:
    """With probability ε a random label, then one of its intervals; else the best action, with ties at random."""
    first, end = actions.start[leaf], actions.start[leaf + 1]
    if uniform(rng) < epsilon:
        label = below(rng, actions.label[end - 1] + 1)
        while actions.label[first] < label:
            first += 1
        while actions.label[end - 1] > label:
            end -= 1
        return int(first + below(rng, end - first))
    best, ties = first, 1
    for row in range(first + 1, end):
        if actions.q[row] > actions.q[best]:
            best, ties = row, 1
        elif actions.q[row] == actions.q[best]:
            ties += 1
            if below(rng, ties) == 0:
                best = row
    return int(best)


@tight_kernel
def _update(model: Model, n_taken: int, change: float) -> None:
    """Q(λ) with accumulating traces (Eq. 2): share `change` among the episode's abstract actions, newest first."""
    weight = 1.0
    for age in range(min(n_taken, LONGEST_TRACE)):
        slot = (n_taken - 1 - age) % LONGEST_TRACE
        if age > 0:
            weight *= model.trace_decays[slot]
        if weight < FAINTEST_TRACE:
            break
        model.actions.q[model.trace_rows[slot]] += weight * change


@tight_kernel
def _log_errors(log: ErrorLog, row: int, first_logged: int, next_value: float, gamma: float) -> None:
    """Turn the rewards of one run of `row` into each concrete state's value estimate (Eq. 1), and log the TD error."""
    estimate = next_value
    for index in range(log.n_states[0] - 1, max(first_logged, log.n_states[0] - RECENT_STATES) - 1, -1):
        slot = index % RECENT_STATES
        estimate = log.targets[slot] = log.targets[slot] + gamma * estimate
        _accumulate(log.estimates, row, estimate)
    _accumulate(log.errors, row, estimate - log.frozen_q[row])


@tight_kernel
def _accumulate(moments: Floats, row: int, value: float) -> None:
    moments[row, 0] += 1.0
    moments[row, 1] += value
    moments[row, 2] += value * value
