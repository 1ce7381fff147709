"""The type, default and meaning of every node parameter. Imports no ROS, so that launchers can check arguments."""

from pydantic import BaseModel, ConfigDict, Field

from pearl_ros.runs.config.schema import EnvConfig, Whole


class NodeParameters(BaseModel):
    """Command lines and YAML guess types, so `1e-3`, `"1e-3"` and `1` are numbers here, and `out:=7` is a path."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class SimulatorParameters(NodeParameters):
    config: str = Field("office", description="A shipped configuration's name, or the path of a YAML file.")
    step_timeout: float = Field(60.0, gt=0, description="Seconds after which a learner gives up on a step.")
    reset_timeout: float = Field(600.0, gt=0, description="Seconds after which a learner gives up on a reset.")
    gui: bool | None = Field(
        None, description="Open a PyBullet environment's window. By default the configuration decides."
    )
    out: str | None = Field(None, description="The run folder. By default a new one is made under runs/.")
    resume: bool = Field(False, description="Continue from the checkpoint in `out`.")

    @property
    def resumed(self) -> str | None:
        """The run that is being resumed, whose maps must be read as they were."""
        return self.out if self.resume else None

    def env_keywords(self, env: EnvConfig) -> dict[str, bool]:
        """What to lay over the configuration's keywords. An environment with no window need not be told of none."""
        return {"gui": self.gui} if self.gui or (self.gui is False and "gui" in env.keywords) else {}


class LearnerParameters(NodeParameters):
    config: str = Field("office", description="A shipped configuration's name, or the path of a YAML file.")
    out: str | None = Field(None, description="The run folder. By default a new one is made under runs/.")
    seed: Whole | None = Field(None, ge=0, description="Overrides the configuration's seed.")
    steps: Whole | None = Field(None, gt=0, description="Overrides the configuration's number of training steps.")
    episodes: Whole | None = Field(None, ge=0, description="Overrides the configuration's evaluation_episodes.")
    resume: bool = Field(False, description="Continue from the checkpoint in `out`.")
    autostart: bool = Field(True, description="Train at once and then exit. If false, wait for goals on learner/train.")
    peer_timeout: float = Field(30.0, gt=0, description="Seconds to wait for another node that has gone silent.")
    snapshot_period: float = Field(
        1.0,
        gt=0,
        description="Seconds between snapshots of the policy tree, or more if they would take over 5% of the time.",
    )


class AbstractionServerParameters(NodeParameters):
    run: str | None = Field(None, description="A run folder to serve. By default the server follows the learner.")
