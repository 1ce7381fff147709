"""An option's greedy steps, compiled."""

from __future__ import annotations

from pearl_ros.abstraction.arrays import tight_kernel
from pearl_ros.abstraction.ranges import Ranges, note_state
from pearl_ros.data.buffer import ReplayBuffer, add_state, add_step
from pearl_ros.envs.handle import ABORTED, RUNNING, CompiledHandle, step
from pearl_ros.envs.target import ARRIVED, Target, judge
from pearl_ros.policy.decide import Greedy
from pearl_ros.policy.escape import CIRCLING, Cursor, decide_or_escape

STALLED = ARRIVED + 1


@tight_kernel
def follow(
    handle: CompiledHandle,
    policy: Greedy,
    cursor: Cursor,
    target: Target,
    patience: int,
    ranges: Ranges,
    buffer: ReplayBuffer,
    max_steps: int,
) -> int:
    """Take up to `max_steps` steps and store them. Returns the last status, or STALLED after `patience` in one spot."""
    status = RUNNING
    add_state(buffer, handle.state)
    for _ in range(max_steps):
        label = policy.actions.label[decide_or_escape(policy, cursor, handle.state, handle.parameters)]
        status = step(handle, label)
        if status == ABORTED:
            break
        status = judge(target, handle, status)
        note_state(ranges, handle.state)
        add_step(buffer, handle, label, status, True)
        if status != RUNNING:
            break
        if cursor.counts[CIRCLING] >= patience:
            cursor.counts[CIRCLING] = 0
            return STALLED
    return status
