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
        description="The step limit of an episode. By default it is the environment's own, or 10,000 if it has none.",
    )
    action_slots: dict[str, list[int]] | list[list[int]] | None = Field(
        None, description="For `Tuple(Discrete, Box)` actions, which entries of the `Box` belong to each label."
    )


class TdSettings(CommonSettings):
    """The paper's learner (PEARL, Tables 1 and 2). The defaults are the office's."""

    learner: Literal["td"] = "td"
    refinement: Refinement = Field(
        "flexible", description="`flexible` splits a leaf by clustering and an SVM, and `uniform` halves it."
    )
    alpha: Share = Field(0.05, gt=0, description="The learning rate α.")
    gamma: Share = Field(0.99, gt=0, description="The discount factor γ.")
    trace_decay: Share = Field(0.1, description="The λ of Q(λ).")
    epsilon_min: Share = Field(0.05, description="The lowest exploration rate ε.")
    epsilon_decay: Share = Field(0.9989, description="ε starts at 1 and is multiplied by this after each episode.")
    max_episodes: Count | None = Field(None, description="Learning stops after this many episodes in all.")
    n_refine: Count = Field(100, le=100_000, description="The number of episodes between refinements of the tree.")
    k_cap: int | None = Field(
        None,
        ge=0,
        description="The most leaves that one refinement splits. By default 8 if flexible, and 5 if uniform.",
    )
    k_cap_actions: int | None = Field(
        None, ge=0, description="The most abstract actions that one refinement splits, with the same default."
    )
    max_clusters: int = Field(4, ge=2, le=MAX_SVM_CLASSES, description="The most children of a flexible split.")
    kernel: Literal["linear", "rbf"] = Field(
        "linear", description="The SVM kernel of a flexible split: `linear` or `rbf`."
    )
    variables_to_split: int = Field(4, ge=1, le=10, description="The most variables that one uniform split halves.")
    beta_decay: Share = Field(
        0.02, description="How much β, the weight of TD errors in a leaf's score, falls at each refinement."
    )
    beta_min: Share = Field(0.15, description="The lowest β.")
    initial_splits: list[list[str | int]] | None = Field(
        None,
        description="The variables to halve at each top level of the tree. By default the first 8 bounded ones, once.",
    )
    initial_action_splits: int = Field(
        0, ge=0, le=6, description="How many times each parameter's range is halved before learning."
    )
    sampling: Sampling = Field(
        "uniform", description="`uniform` draws a parameter from its interval, and `midpoint` takes the middle."
    )


class FitSettings(CommonSettings):
    """How steps are stored and trees are fitted to them, in `Pearl` and in `Chirp`."""

    learner: Literal["replay"] = "replay"
    refinement: Refinement | Literal["threshold"] = Field(
        "threshold",
        description="`threshold` splits one variable at its best value, and `uniform` halves it. `flexible` may also "
        "use a linear SVM, and is several times slower.",
    )
    gamma: float = Field(0.99, gt=0, lt=1, description="The discount factor γ.")
    max_leaves: int = Field(128, ge=1, le=10_000, description="The most leaves, and so rules, that a tree may have.")
    capacity: int = Field(
        100_000,
        ge=1000,
        le=10**7,
        description="The size of the replay buffer, in steps. Beyond it, old episodes are thinned out.",
    )
    horizon: int | None = Field(None, ge=1, le=10**6, description=CommonSettings.model_fields["horizon"].description)
    steps_per_fit: int = Field(
        20_000, ge=1000, le=10**7, description="The most steps that one fit uses. It limits the pause between episodes."
    )
    # Each of these turns off one part, to measure what it buys.
    planning: bool = Field(
        True, description="For ablations. If false, the explorer plans no routes and only tries what is rare nearby."
    )
    walls: bool = Field(
        True, description="For ablations. If false, the forest does not split at borders that few steps cross."
    )
    forests: bool = Field(True, description="For ablations. If false, values come from one tree instead of several.")
    practice: bool = Field(True, description="For ablations. If false, there are no practice episodes.")
    contest: bool = Field(
        True, description="For ablations. If false, a new tree is used at once, without passing the gate."
    )


class ReplaySettings(FitSettings):
    """The default learner. Its defaults are the same for every environment."""

    features: dict[str, str] = Field(
        {}, max_length=64, description="Named expressions that the tree may split on, such as `{gap: cube.x - hand.x}`."
    )
    without: list[str] = Field(
        [], description="Teachers and explorers to leave out, such as `[model_teacher, relational_explorer]`."
    )
    exploration: float = Field(
        0.15, gt=0, lt=1, description="The share of steps that is spent exploring once a policy succeeds."
    )
    trials: int = Field(
        30,
        ge=1,
        le=100,
        description="The number of trials after which a tree's score is trusted. More are safer, but trees shrink "
        "more slowly.",
    )
    size_penalty: float = Field(
        0.04,
        ge=0,
        lt=1,
        description="The share by which a tree must score better to be worth twice the leaves. It fades below about "
        "eight leaves.",
    )
    patience: Count = Field(30, description="A trial fails after this many steps that reach nothing new.")
    fit_growth: float = Field(
        0.08,
        gt=0,
        le=10,
        description="A new tree is fitted when the steps have grown by this share, or sooner while none succeeds "
        "reliably.",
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
