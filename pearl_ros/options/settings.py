"""Every setting of CHiRP, with its type, default and meaning. Its learner's own settings stand beside these."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, cast

from pydantic import BaseModel, Field

from pearl_ros.learning.settings import Count, FitSettings, Refinement, Share, TdSettings, parse_settings

Transfer = Literal["none", "options", "experience", "both"]


class OptionSettings(BaseModel):
    """What CHiRP has with either learner."""

    transfer: Transfer = Field(
        "both",
        description="What carries over between tasks: `none`, `options`, `experience` (the replay buffer) or `both`.",
    )
    delta_threshold: float = Field(
        0.0, ge=0, description="The paper's δ threshold. A larger context-specific distance ends an option."
    )
    sigma_threshold: Share = Field(
        1.0, description="The paper's σ threshold, as a share of the largest σ. At 1 it ends no option."
    )
    checks: Count = Field(
        100, description="The number of greedy episodes in a row that must succeed before a task counts as solved."
    )
    fewest_checks: Count = Field(
        100, description="The lowest that this number may fall when no episode has ended badly and time is ample."
    )
    trials: Count = Field(
        20,
        description="The number of runs in which the options before a gap in the plan must succeed before the gap is "
        "learnt.",
    )
    patience: Count = Field(
        100, description="A greedy run fails after this many steps in one spot. The limit grows with each such failure."
    )
    max_tunings: int = Field(
        8, ge=0, description="How many times a failing option is fine-tuned in one task before it is given up."
    )
    bridge_cost: float = Field(
        20.0, gt=0, description="The planner's cost for a step that must still be learnt, in steps of a known option."
    )


def _with_default(name: str, default: float) -> Any:
    return Field(default, gt=0, description=OptionSettings.model_fields[name].description)


class ChirpTdSettings(OptionSettings, TdSettings):
    """The paper's CHiRP (Tables 1 to 5). The defaults are the office's."""

    refinement: Refinement = Field(
        "uniform", description="`uniform` halves a leaf, as CAT+RL does, and `flexible` uses an SVM."
    )
    epsilon_decay: Share = Field(0.9991, description="ε starts at 1 and is multiplied by this after each episode.")
    option_k_cap: int = Field(5, ge=0, description="The paper's k_cap for options. `k_cap` applies to a whole task.")
    s_factor: float = Field(
        10.0, ge=1, description="An option's episode is cut at this multiple of the length of its last success."
    )
    e_max: Count = Field(200, description="An option is given up after this many episodes without success.")
    intrinsic_reward: float = Field(500.0, ge=0, description="The reward for reaching an option's termination set.")
    initial_q: float = Field(100.0, description="The Q-value that a new option starts with.")


class ChirpReplaySettings(OptionSettings, FitSettings):
    """The default. Its defaults are the same for every stream."""

    checks: Count = _with_default("checks", 60)
    fewest_checks: Count = _with_default("fewest_checks", 3)
    trials: Count = _with_default("trials", 1)
    patience: Count = _with_default("patience", 35)
    # With all steps at hand a known option is always the better way, so a bridge is a last resort.
    bridge_cost: float = _with_default("bridge_cost", 1000.0)
    option_steps: Count = Field(20_000, description="Learning one part of a task is given up after this many steps.")


ChirpSettings = ChirpReplaySettings | ChirpTdSettings
LEARNERS: dict[str, Any] = {"replay": ChirpReplaySettings, "td": ChirpTdSettings}


def parse_chirp_settings(values: Mapping[str, Any]) -> ChirpSettings:
    return cast(ChirpSettings, parse_settings(values, LEARNERS))
