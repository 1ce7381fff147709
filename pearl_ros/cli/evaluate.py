"""`pearl eval`: greedy episodes of a run's agent."""

from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from pearl_ros.errors import PearlError


def evaluate(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    episodes: Annotated[int | None, typer.Option(min=1, help="How many episodes. By default as in the run.")] = None,
    seed: Annotated[str | None, typer.Option(metavar="N", help="Seeds the episodes. By default the run's.")] = None,
    module: Annotated[
        str | None, typer.Option("--import", metavar="MODULE", help="Allow importing the run's environment module.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    video: Annotated[Path | None, typer.Option(help="Record the first episodes to this .mp4, .webm or .gif.")] = None,
    video_episodes: Annotated[int, typer.Option(min=1, help="How many to record, of each task.")] = 3,
) -> None:
    """Run greedy episodes with a run's last checkpoint. Of a stream, every finished task is played."""
    from pearl_ros import Pearl
    from pearl_ros.runs.config.schema import Config
    from pearl_ros.runs.config.stream_tasks import LocalTasks, TaskSource
    from pearl_ros.runs.folder.run_folder import RunFolder
    from pearl_ros.runs.folder.task_records import mean_scores
    from pearl_ros.runs.stream_training import score_stream
    from pearl_ros.runs.training import score
    from pearl_ros.runs.video import FilmedTasks, rendering, video_file

    folder = RunFolder.open(run)
    config = folder.config.override(seed=seed, evaluation_episodes=episodes)
    count = config.evaluation_episodes or Config.model_fields["evaluation_episodes"].default
    with ExitStack() as held:
        make = partial(LocalTasks, config, module)
        if video and config.env.is_robot:
            raise PearlError(f"{config.env.id} is a real robot, which renders nothing; leave --video out")
        local = held.enter_context(closing(rendering(make) if video else make()))
        tasks: TaskSource = local
        if video:
            add_frame = held.enter_context(video_file(video.expanduser(), local.env.metadata.get("render_fps")))
            tasks = FilmedTasks(local, add_frame, video_episodes)
        agent = folder.load_agent(tasks.env)
        if isinstance(agent, Pearl):
            scores = score(agent, tasks.env, count, config.seed)
        else:
            records = score_stream(agent, folder, tasks, count, config.seed)
            scores = mean_scores(records)
            for record in [] if as_json else records:
                print(record.sentence())
    print(scores.model_dump_json() if as_json else scores.sentence())
    if video and not as_json:
        print(f"The video is {video}")
