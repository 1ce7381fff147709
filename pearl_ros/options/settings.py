"""Every setting of CHiRP, with its type, default and meaning. Its learner's own settings stand beside these."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, cast

from pydantic import BaseModel, Field

from pearl_ros.learning.settings import Count, FitSettings, Refinement, Share, TdSettings, parse_settings

Transfer = Literal["none", "options", "experience", "both"]


class OptionSettings(BaseModel):
    """What CHiRP has with either learner."""

    transfer: Transfer = Field("both", description="What is carried from task to task. td keeps no experience.")
    delta_threshold: float = Field(0.0, ge=0, description="δ_thre: a greater context-specific distance ends an option.")
    sigma_threshold: Share = Field(1.0, description="σ_thre: so does this share of the greatest σ; 1 cuts nowhere.")
    checks: Count = Field(100, description="Greedy episodes in a row that a chain must win.")
    fewest_checks: Count = Field(100, description="As few may do if nothing can go wrong but time, and that is ample.")
    trials: Count = Field(20, description="Runs in which the options before a bridge must succeed before it is learnt.")
    patience: Count = Field(100, description="Steps in one spot after which a greedy run counts as failed.")
    max_tunings: int = Field(8, ge=0, description="How often an option is tuned in a task before it is given up.")
    bridge_cost: float = Field(20.0, gt=0, description="What a plan pays for a step to be learnt, in known steps.")


def _with_default(name: str, default: float) -> Any:
    return Field(default, gt=0, description=OptionSettings.model_fields[name].description)


class ChirpTdSettings(OptionSettings, TdSettings):
    """The paper's CHiRP (Tables 1 to 5). The defaults are the office's."""

    refinement: Refinement = Field("uniform", description="Split by halving, as CAT+RL does, or by an SVM.")
    epsilon_decay: Share = Field(0.9991, description="The exploration rate shrinks by this per episode.")
    option_k_cap: int = Field(5, ge=0, description="The paper's k_cap for options; k_cap is for a whole task.")
    s_factor: float = Field(10.0, ge=1, description="An option's episode is cut at this times its last success.")
    e_max: Count = Field(200, description="Episodes without success after which an option is given up.")
    intrinsic_reward: float = Field(500.0, ge=0, description="The reward for reaching an option's termination set.")
    initial_q: float = Field(100.0, description="The Q-value that a new option starts with.")


class ChirpReplaySettings(OptionSettings, FitSettings):
    """The default. Its defaults are the same for every stream."""

    checks: Count = _with_default("checks", 60)
    fewest_checks: Count = _with_default("fewest_checks", 5)
    trials: Count = _with_default("trials", 1)
    patience: Count = _with_default("patience", 35)
    # With all steps at hand a known option is always the better way, so a bridge is a last resort.
    bridge_cost: float = _with_default("bridge_cost", 1000.0)
    option_steps: Count = Field(20_000, description="Steps after which anything less than the whole task is given up.")


ChirpSettings = ChirpReplaySettings | ChirpTdSettings
LEARNERS: dict[str, Any] = {"replay": ChirpReplaySettings, "td": ChirpTdSettings}


def parse_chirp_settings(values: Mapping[str, Any]) -> ChirpSettings:
    return cast(ChirpSettings, parse_settings(values, LEARNERS))
