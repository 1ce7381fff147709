"""The subcommands of `pearl`, and how a mistake ends one."""

import sys
from typing import Annotated

import typer

from pearl_ros.cli.bench import bench
from pearl_ros.cli.check import check
from pearl_ros.cli.evaluate import evaluate
from pearl_ros.cli.export import export
from pearl_ros.cli.query import QUERY_SETTINGS, query
from pearl_ros.cli.record import record
from pearl_ros.cli.report import report
from pearl_ros.cli.send import send
from pearl_ros.cli.train import train
from pearl_ros.cli.up import up
from pearl_ros.errors import PearlError

app = typer.Typer(
    help="Learn long tasks in few steps, with a policy that a person can read.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("train")(train)
app.command("eval")(evaluate)
app.command("check")(check)
app.command("record")(record)
app.command("up")(up)
app.command("send")(send)
app.command("query", context_settings=QUERY_SETTINGS)(query)
app.command("report")(report)
app.command("export")(export)
app.command("bench")(bench)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pearl_ros {version('pearl_ros')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """The options that come before a subcommand."""


def main() -> None:
    try:
        app(prog_name="pearl")
    except PearlError as error:
        print(f"pearl: {error}", file=sys.stderr)
        sys.exit(1)
