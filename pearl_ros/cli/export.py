"""`pearl export`: a run's policy as a file that works without this package."""

import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from pearl_ros.errors import PearlError
from pearl_ros.files import replacing


class Form(str, Enum):
    python = "python"
    json = "json"
    bt = "bt"


def export(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    to: Annotated[Form, typer.Option(help="A Python file, JSON, or BehaviorTree.CPP 4 XML.")],
    out: Annotated[Path | None, typer.Option(help="The file to write. By default the text is printed.")] = None,
    task: Annotated[
        int | None, typer.Option(min=1, help="Of a stream: the task whose chain to export. By default the last.")
    ] = None,
    module: Annotated[
        str | None, typer.Option("--import", metavar="MODULE", help="Allow importing the run's environment module.")
    ] = None,
) -> None:
    """Write a run's policy, or its chain of options, as a file that works without this package."""
    from pearl_ros.runs.exporting import export_run
    from pearl_ros.runs.folder.run_folder import RunFolder

    folder = RunFolder.open(run)
    text, notes = export_run(folder, to.value, task, module)
    content = text.encode(errors="backslashreplace")
    if out is None:
        sys.stdout.buffer.write(content)
    else:
        out = out.expanduser()
        if folder.holds(out):
            raise PearlError(f"{out} is a part of the run; choose another name for --out")
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            with replacing(out) as stream:
                stream.write(content)
        except OSError as error:
            raise PearlError(f"{out}: cannot write it: {error.strerror}; check the path") from None
        notes.append(f"The policy is {out}")
    for note in notes:
        print(note, file=sys.stdout if out else sys.stderr)
