"""One learner on a stream of tasks, each judged afterwards by separate greedy episodes (CHiRP, Sec. 4.1)."""

from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate
from typing import NamedTuple

from pearl_bench.figures import CHECK_EPISODES, Outcome, passes
from pearl_bench.running.stopwatch import Stopwatch
from pearl_bench.running.task_trial import task_trial
from pearl_bench.suites.trials import Rules
from pearl_ros import Chirp
from pearl_ros.errors import PearlError
from pearl_ros.options.evaluation import evaluate_chain
from pearl_ros.runs.config.schema import Config, StreamConfig
from pearl_ros.runs.config.stream_tasks import LocalTasks, TaskChoice, stated_goal


class _Attempt(NamedTuple):
    """`claimed` is what the learner said, and `solved` what the greedy episodes showed."""

    claimed: bool
    solved: bool
    steps: float
    cpu_seconds: float
    options: int | None


def stream_trial(config: Config, stream: StreamConfig, rules: Rules, seed: int) -> Outcome:
    with closing(LocalTasks(config)) as source:
        attempts = list((_chirp if rules.peer is None else _each_afresh)(config, stream, source, rules, seed))
    steps, seconds = [each.steps for each in attempts], sum(each.cpu_seconds for each in attempts)
    solved = list(accumulate(int(each.solved) for each in attempts))
    figures = {
        "tasks_solved": solved[-1],
        "false_claims": sum(each.claimed and not each.solved for each in attempts),
        "steps": sum(steps),
        "first_task_steps": steps[0],
        "later_steps": sum(steps[len(steps) // 2 :]),
        "options": attempts[-1].options,
        "cpu_seconds": seconds,
        "steps_per_cpu_second": sum(steps) / seconds,
    }
    points: list[dict[str, float | None]] = [
        {"steps": total, "share_solved": count / len(attempts), "options": each.options}
        for total, count, each in zip(accumulate(steps), solved, attempts, strict=True)
    ]
    return Outcome.of(figures, points)


def _chirp(config: Config, stream: StreamConfig, source: LocalTasks, rules: Rules, seed: int) -> Iterator[_Attempt]:
    agent = Chirp(seed, **config.agent)
    for number in range(1, stream.length + 1):
        goal, clock = source.choose(TaskChoice(number)), Stopwatch()
        with clock.running():
            result = agent.solve(source.env, goal, stream.budget)
        assert goal is not None  # or solve would have refused
        solved = passes(evaluate_chain(agent, source.env, goal, CHECK_EPISODES, seed).success_rate)
        yield _Attempt(result.solved, solved, result.steps, clock.seconds, len(agent.options))


def _each_afresh(
    config: Config, stream: StreamConfig, source: LocalTasks, rules: Rules, seed: int
) -> Iterator[_Attempt]:
    """A peer sees no goal, so it learns each task from nothing. Its checks cost it no steps."""
    for keywords in source.tasks:
        if stated_goal(keywords, source.env):
            raise PearlError("PPO cannot be given a stated goal; compare with the method {agent: {transfer: none}}")
        task = config.override(env={"id": config.env.id, **config.env.keywords, **keywords}, steps=stream.budget)
        figures = task_trial(task, rules._replace(until_solved=True), seed).figures
        solved = passes(figures.get("success"))
        yield _Attempt(solved, solved, figures["steps"], figures["cpu_seconds"], None)
