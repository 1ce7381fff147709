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
    fewest_checks: Count = Field(
        100, description="Fewer are enough if nothing can go wrong but time, and that is ample."
    )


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

    checks: Count = Field(60, description=OptionSettings.model_fields["checks"].description)
    fewest_checks: Count = Field(5, description=OptionSettings.model_fields["fewest_checks"].description)
    max_leaves: int = Field(128, ge=1, le=10_000, description="Most abstract states in an option's tree.")


ChirpSettings = ChirpReplaySettings | ChirpTdSettings
LEARNERS: dict[str, Any] = {"replay": ChirpReplaySettings, "td": ChirpTdSettings}


def parse_chirp_settings(values: Mapping[str, Any]) -> ChirpSettings:
    return cast(ChirpSettings, parse_settings(values, LEARNERS))
