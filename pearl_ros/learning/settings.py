"""Every setting of the learners, with its type, default and meaning."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pearl_ros.abstraction.spacat import Sampling
from pearl_ros.abstraction.state_tree import MAX_SVM_CLASSES
from pearl_ros.errors import PearlError, did_you_mean, explain

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Refinement = Literal["flexible", "uniform"]


class CommonSettings(BaseModel):
    """What both learners have."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    horizon: Count | None = Field(
        None,
        description="An episode is cut after this many steps. By default the environment's own time limit holds, "
        "or 10,000 where it declares none.",
    )
    action_slots: dict[str, list[int]] | list[list[int]] | None = Field(
        None, description="For Tuple(Discrete, Box): which slots of the Box belong to each label."
    )


class TdSettings(CommonSettings):
    """The paper's learner (PEARL, Tables 1 and 2). The defaults are the office's."""

    learner: Literal["td"] = "td"
    refinement: Refinement = Field("flexible", description="Split by clustering and an SVM, or by halving.")
    alpha: Share = Field(0.05, gt=0, description="Learning rate.")
    gamma: Share = Field(0.99, gt=0, description="Discount factor.")
    trace_decay: Share = Field(0.1, description="The λ of Q(λ).")
    epsilon_min: Share = Field(0.05, description="Least exploration rate.")
    epsilon_decay: Share = Field(
        0.9989, description="The exploration rate starts at 1 and shrinks by this per episode."
    )
    max_episodes: Count | None = Field(None, description="Learning stops after this many episodes in all.")
    n_refine: Count = Field(100, le=100_000, description="Episodes between refinements.")
    k_cap: int | None = Field(
        None, ge=0, description="Most abstract states split per refinement; by default 8 if flexible, 5 if uniform."
    )
    k_cap_actions: int | None = Field(None, ge=0, description="Most abstract actions split; the default is as k_cap's.")
    max_clusters: int = Field(4, ge=2, le=MAX_SVM_CLASSES, description="Most children of a flexible split.")
    kernel: Literal["linear", "rbf"] = Field("linear", description="The SVM kernel of a flexible split.")
    variables_to_split: int = Field(4, ge=1, le=10, description="Most variables halved by one uniform split.")
    beta_decay: Share = Field(0.02, description="Fall per refinement of β, the weight of TD errors in a leaf's score.")
    beta_min: Share = Field(0.15, description="Least β.")
    initial_splits: list[list[str | int]] | None = Field(
        None, description="The variables halved at each first level; by default the first 8 bounded ones, once."
    )
    initial_action_splits: int = Field(0, ge=0, le=6, description="How often every parameter is halved at first.")
    sampling: Sampling = Field("uniform", description="Draw parameters uniformly, or take their interval's midpoint.")


class FitSettings(CommonSettings):
    """How steps are stored and trees are fitted to them, in `Pearl` and in `Chirp`."""

    learner: Literal["replay"] = "replay"
    refinement: Refinement | Literal["threshold"] = Field(
        "threshold", description="Split at the best threshold on one variable, by halving, or by a linear SVM."
    )
    gamma: float = Field(0.99, gt=0, lt=1, description="Discount factor.")
    max_leaves: int = Field(128, ge=1, le=10_000, description="Most abstract states in the policy's tree.")
    capacity: int = Field(
        100_000, ge=1000, le=10**7, description="Most steps kept; beyond it, old episodes are thinned out."
    )
    horizon: int | None = Field(None, ge=1, le=10**6, description=CommonSettings.model_fields["horizon"].description)
    steps_per_fit: int = Field(
        20_000, ge=1000, le=10**7, description="Most steps that one fit uses. It bounds the pause between episodes."
    )
    # Each of these turns off one part, to measure what it buys.
    planning: bool = Field(True, description="The explorer plans routes; if false it only tries what is rare nearby.")
    walls: bool = Field(True, description="The models' trees also split where few steps cross.")
    forests: bool = Field(True, description="Values come from several trees; if false, from one.")
    practice: bool = Field(True, description="Some episodes follow the policy with detours.")
    contest: bool = Field(True, description="A new tree must prove itself; if false it is used at once.")


class ReplaySettings(FitSettings):
    """The default learner. Its defaults are the same for every environment."""

    features: dict[str, str] = Field(
        {}, max_length=64, description="Named expressions that the tree may split on, as in {gap: cube.x - hand.x}."
    )
    without: list[str] = Field([], description="Teachers and explorers to leave out, such as relational_teacher.")
    exploration: float = Field(0.15, gt=0, lt=1, description="Exploration's share of the steps while policies win.")
    trials: int = Field(30, ge=1, le=100, description="Trials after which a tree's record is fully trusted.")
    size_penalty: float = Field(
        0.04, ge=0, lt=1, description="The share of its score that a tree must gain to be worth twice the leaves."
    )
    patience: Count = Field(30, description="A trial has failed after this many steps that lead nowhere new.")
    fit_growth: float = Field(
        0.08, gt=0, le=10, description="A teacher is asked when the steps have grown by this share."
    )


Settings = ReplaySettings | TdSettings
LEARNERS: dict[str, type[Settings]] = {"replay": ReplaySettings, "td": TdSettings}
DEFAULT_LEARNER = "replay"


def parse_settings(values: Mapping[str, Any], learners: Mapping[str, type[Settings]] = LEARNERS) -> Settings:
    """The settings of the learner that `values` names."""
    learner = values.get("learner", DEFAULT_LEARNER)
    if not isinstance(learner, str) or learner not in learners:
        raise PearlError(f"unknown learner '{learner}'. {did_you_mean(learner, learners)}")
    model = learners[learner]
    for key in sorted(values.keys() - model.model_fields.keys(), key=str):
        for other, other_model in learners.items():
            if key in other_model.model_fields:
                raise PearlError(f"'{key}' is a setting of the {other} learner. Remove it, or set 'learner: {other}'.")
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        raise PearlError(explain(error, model)) from None
