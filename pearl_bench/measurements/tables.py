"""The measurements of the software itself that a suite may name, each as a table."""

import importlib
from collections.abc import Callable

from pearl_ros.errors import PearlError, did_you_mean

Table = list[list[str]]


def _simulator_speed() -> Table:
    from pearl_bench.measurements.simulator_speed import measure_simulator_speeds

    return [["Simulator", "Steps per CPU s", "CartPole's", "Times CartPole", "Target"]] + [
        [
            each.env_id,
            f"{each.steps_per_second:,.0f}",
            f"{each.cartpole_steps_per_second:,.0f}",
            f"{each.times_cartpole:,.1f}",
            f"{each.target:g}",
        ]
        for each in measure_simulator_speeds()
    ]


def _ros_throughput() -> Table:
    from pearl_bench.measurements.throughput import measure_throughput

    result = measure_throughput()
    return [
        ["Training steps per s", "Empty service calls per s", "Ratio"],
        [f"{result.training_steps_per_second:,.0f}", f"{result.empty_calls_per_second:,.0f}", f"{result.ratio:.2f}"],
    ]


def _stop_latency() -> Table:
    from pearl_bench.measurements.stop_latency import measure_stop_latency

    worst = measure_stop_latency()
    return [["Cause", "Worst seconds to a zero command"]] + [[cause, f"{each:.3f}"] for cause, each in worst.items()]


def _table_of(module: str, function: str) -> Callable[[], Table]:
    """Imported only when it is asked for, since it may need ROS."""
    return lambda: getattr(importlib.import_module(f"pearl_bench.measurements.{module}"), function)()


MEASUREMENTS: dict[str, Callable[[], Table]] = {
    "simulator_speed": _simulator_speed,
    "ros_throughput": _ros_throughput,
    "stop_latency": _stop_latency,
    "sensor_faults": _table_of("sensor_faults", "collision_table"),
    "skill_overhead": _table_of("skill_calls", "overhead_table"),
    "skill_cancel": _table_of("skill_calls", "cancel_table"),
    "skill_faults": _table_of("skill_calls", "fault_table"),
}


def measure(name: str) -> Table:
    if name not in MEASUREMENTS:
        raise PearlError(f"there is no measurement {name!r}. {did_you_mean(name, MEASUREMENTS)}")
    try:
        return MEASUREMENTS[name]()
    except ModuleNotFoundError as error:
        raise PearlError(f"{name} needs ROS, and {error.name} is not installed; see docs/install.md") from None
