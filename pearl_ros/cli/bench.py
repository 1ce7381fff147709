"""`pearl bench`: run a suite, and write its table and plots."""

from __future__ import annotations

import os
import signal
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pearl_bench.measurements.tables import Table, measure

if TYPE_CHECKING:
    from pearl_bench.results import Results
    from pearl_bench.running.local_workers import Finished
    from pearl_bench.running.perform import Failure


def bench(
    suite: Annotated[str | None, typer.Argument(help="A shipped suite or a YAML file. With none, lists them.")] = None,
    out: Annotated[Path | None, typer.Option(help="The folder of results. By default runs/bench-SUITE.")] = None,
    instances: Annotated[Path | None, typer.Option(metavar="DIR", help="Use the authors' maps and tasks.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, max=1000, metavar="N", help="Overrides the suite's.")] = None,
    first_seed: Annotated[int, typer.Option(min=0, max=10**9, metavar="N", help="The seeds count up from this.")] = 0,
    domain: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this domain; repeatable.")] = None,
    method: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this method; repeatable.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Trials at once. By default all cores.")] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on a Ray cluster: host:port, auto, or local.")
    ] = None,
) -> None:
    """Run domains × methods × seeds. The same command again goes on from the trials that have finished."""
    from pearl_bench import table as tables
    from pearl_bench.figures import Target, heading
    from pearl_bench.plots import draw_plots
    from pearl_bench.results import Results
    from pearl_bench.running.local_workers import on_this_machine
    from pearl_bench.running.ray_workers import on_ray
    from pearl_bench.suites.suite import find_suite, load_suite, shipped_suites
    from pearl_bench.suites.trials import plan_trials

    if suite is None:
        listed = [[name, load_suite(path).description] for name, path in shipped_suites().items()]
        return _show([["Suite", "What it measures"], *listed])
    path = find_suite(suite)
    loaded = load_suite(path).narrowed(domain or [], method or [])
    trials = plan_trials(loaded, path, instances and instances.expanduser(), seeds, first_seed)
    failures: dict[str, Failure] = {}
    stopped = False
    with Results.begin(Path(os.path.expanduser(out or f"runs/bench-{path.stem}"))) as results:
        notes = [f"Run on the Ray cluster {ray}." if ray else f"Run on {tables.hardware()}."]
        if loaded.measurement:
            table = measure(loaded.measurement)
        else:
            left = results.unfinished(trials)
            print(f"{len(trials):,} trials, {len(left):,} to run.", flush=True)
            finished = on_ray(left, ray, jobs) if ray else on_this_machine(left, jobs)
            stopped = _collect(finished, len(left), results, failures)
            cells = results.cells(trials)
            figures = tables.shown_figures(cells, loaded.figures)
            targets = {trial.domain: trial.rules.target for trial in trials}
            has_targets = set(targets.values()) != {Target()}
            table = tables.summary_table(cells, figures)
            table[0] = [heading(text, has_targets) for text in table[0]]
            results.write("trials.csv", tables.trials_csv(cells))
            draw_plots(cells, figures, results.path, has_targets)
            theirs = dict.fromkeys(trial.domain for trial in trials if trial.on_instance)
            notes = [tables.INTERVALS, f"On the authors' instances: {', '.join(theirs) or 'none'}.", *notes]
            if has_targets:
                notes.append(f"Targets: {'; '.join(f'{name}, {target}' for name, target in targets.items())}.")
            notes += loaded.notes
            notes += [f"Failed: {name}: {failure.cause}" for name, failure in failures.items()]
            _log_failures(results, failures)
        results.write("table.md", tables.markdown(loaded.description or path.stem, table, notes))
    _show(table)
    print(*notes, f"The results are in {results.path}", sep="\n")
    if stopped:
        print("Stopped. The same command goes on from here.")
    if stopped or failures:
        raise typer.Exit(128 + signal.SIGINT if stopped else 1)


def _collect(finished: Finished, total: int, results: Results, failures: dict[str, Failure]) -> bool:
    """Keep each outcome as it comes, with a bar on a terminal and a line each in a log. Says if it was interrupted."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from pearl_bench.running.perform import Failure

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with closing(finished), Progress(*columns, console=console, disable=not console.is_terminal) as bar:
            task = bar.add_task("Trials", total=total)
            for count, (trial, result) in enumerate(finished, start=1):
                if isinstance(result, Failure):
                    failures[str(trial)] = result
                    console.print(f"{count}/{total} {trial}: failed: {result.cause}")
                else:
                    results.keep(trial, result)
                    console.print(f"{count}/{total} {trial}: {result.figures['steps']:,.0f} steps")
                bar.advance(task)
    except KeyboardInterrupt:
        return True
    return False


def _log_failures(results: Results, failures: dict[str, Failure]) -> None:
    if failures:
        results.write(
            "failures.log", "\n".join(f"{name}: {each.cause}\n{each.details}" for name, each in failures.items())
        )
    else:
        (results.path / "failures.log").unlink(missing_ok=True)


def _show(table: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column
    from rich.table import Table as RichTable

    shown = RichTable(*(Column(heading, overflow="fold") for heading in table[0]), box=box.SIMPLE_HEAD)
    for row in table[1:]:
        shown.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000  # a log has no edge to wrap at
    console.print(shown)
