"""`pearl report`: a run as one page."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    module: Annotated[
        str | None,
        typer.Option(
            "--import", metavar="MODULE", help="Allow importing the run's environment module, and playing it."
        ),
    ] = None,
) -> None:
    """Write RUN/report.html, which needs no other file, and the same figures under RUN/figures."""
    from pearl_ros.runs.folder.run_folder import RunFolder
    from pearl_ros.runs.report.build import write_report

    path, notes = write_report(RunFolder.open(run), module)
    print(*notes, f"The report is {path}", sep="\n")
