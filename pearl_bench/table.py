"""Outcomes as tables: medians with intervals for people, and every trial for a spreadsheet."""

import csv
import io
import math
import os
import platform
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pearl_bench.figures import FIGURES, STREAM_FIGURES, TASK_FIGURES, Figure, Outcome
from pearl_bench.results import Cells

Table = list[list[str]]  # the first row holds the headings
INTERVALS = (
    "Medians over seeds. In brackets, the median's 95% interval; for fewer than 9 seeds, that is the whole range."
)


class Spread(NamedTuple):
    median: float
    low: float
    high: float


def spread(values: Sequence[float]) -> Spread:
    """The median, and the narrowest pair of ranks that holds the true one with 95% confidence, whatever the law.

    Below six values no pair does, and this is their range.
    """
    ordered, count, rank = sorted(values), len(values), 0
    while 40 * sum(math.comb(count, below) for below in range(rank + 2)) <= 2**count:
        rank += 1
    return Spread(statistics.median(ordered), ordered[rank], ordered[-1 - rank])


def finished(cell: dict[int, Outcome | None]) -> list[Outcome]:
    return [outcome for outcome in cell.values() if outcome is not None]


def values_of(cell: dict[int, Outcome | None], figure: str) -> list[float]:
    return [outcome.figures[figure] for outcome in finished(cell) if figure in outcome.figures]


def shown_figures(cells: Cells, asked: list[str]) -> list[str]:
    """The figures asked for or else the main ones, as far as any trial has them."""
    present = {name for cell in cells.values() for outcome in finished(cell) for name in outcome.figures}
    main = (TASK_FIGURES if "success" in present else ["reward", *TASK_FIGURES]) if "reward" in present else []
    main = main + (STREAM_FIGURES if "tasks_solved" in present else [])
    return [name for name in dict.fromkeys(asked or main) if name in present]


def summary_table(cells: Cells, figures: list[str]) -> Table:
    solving = "steps_to_solve" in figures
    table = [["Domain", "Method", "Seeds", *(FIGURES[name].heading for name in figures)]]
    table[0] += ["Reached 90%", "Slowest"] * solving
    for (domain, method), cell in cells.items():
        count = len(finished(cell))
        row = [domain, method, str(count) if count == len(cell) else f"{count} of {len(cell)}"]
        row += [_summary(values_of(cell, name), FIGURES[name]) for name in figures]
        if solving:
            steps = values_of(cell, "steps_to_solve")
            row += [str(sum(map(math.isfinite, steps))), _number(max(steps), 0)] if steps else ["", ""]
        table.append(row)
    return table


def markdown(title: str, table: Table, notes: list[str]) -> str:
    headings, *rows = ([_plain(text) for text in row] for row in table)
    lines = [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]
    return "\n\n".join([f"# {_plain(title)}", "\n".join(lines), *map(_plain, notes)]) + "\n"


def trials_csv(cells: Cells) -> str:
    names = shown_figures(cells, list(FIGURES))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["domain", "method", "seed", *names])
    for labels, cell in cells.items():
        # A spreadsheet would run a name that begins like a formula.
        safe = [f"'{label}" if label.lstrip().startswith(tuple("=+-@")) else label for label in labels]
        for seed, outcome in cell.items():
            if outcome is not None:
                values = (f"{outcome.figures[name]:.10g}" if name in outcome.figures else "" for name in names)
                writer.writerow([*safe, seed, *values])
    return text.getvalue()


def hardware() -> str:
    described = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", described.read_text(encoding="utf-8")) if described.exists() else None
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def _summary(values: list[float], figure: Figure) -> str:
    if not values:
        return ""
    median, low, high = (_number(value, figure.decimals) for value in spread(values))
    return median if low == high else f"{median} ({low} to {high})"


def _number(value: float, decimals: int) -> str:
    if value == math.inf:
        return "never"
    return f"{value:,.{1 if not decimals and abs(value) < 100 and value % 1 else decimals}f}"


def _plain(text: str) -> str:
    return re.sub(r"[\\|<\[`*&]", r"\\\g<0>", " ".join(text.split()))
