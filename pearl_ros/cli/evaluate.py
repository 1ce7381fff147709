"""`pearl eval`: greedy episodes of a run's agent."""

from pathlib import Path
from typing import Annotated

import typer


def evaluate(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    episodes: Annotated[int | None, typer.Option(min=1, help="How many episodes. By default as in the run.")] = None,
    seed: Annotated[str | None, typer.Option(metavar="N", help="Seeds the episodes. By default the run's.")] = None,
    module: Annotated[
        str | None, typer.Option("--import", metavar="MODULE", help="Allow importing the run's environment module.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run greedy episodes with a run's last checkpoint. The run folder is not changed."""
    from pearl_ros.runs.config import Config
    from pearl_ros.runs.environments import make_env
    from pearl_ros.runs.folder import RunFolder
    from pearl_ros.runs.training import score

    folder = RunFolder.open(run)
    config = folder.config.override(seed=seed, evaluation_episodes=episodes)
    count = config.evaluation_episodes or Config.model_fields["evaluation_episodes"].default
    with make_env(config.env, allow_import=module) as env:
        scores = score(folder.load_agent(env), env, count, config.seed)
    print(scores.model_dump_json() if as_json else scores.sentence())
