"""All that an agent knows of a problem before it acts: its variables and parameterized actions (PEARL, Sec. 2)."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


class Variable(_Frozen):
    """A state variable with its declared bounds, which may be infinite or wrong."""

    name: str
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.name} in [{self.low:.9g}, {self.high:.9g}]"


class Parameter(_Frozen):
    """A parameter of an action. Both bounds are inclusive."""

    name: str
    low: float
    high: float
    integer: bool = False

    def __str__(self) -> str:
        return f"{'integer ' if self.integer else ''}{self.name} in [{self.low:.9g}, {self.high:.9g}]"


class Label(_Frozen):
    """An action label and its parameters, if any."""

    name: str
    parameters: tuple[Parameter, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


class Signature(_Frozen):
    """The variables and labels of a problem, in order."""

    variables: tuple[Variable, ...]
    labels: tuple[Label, ...]

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def max_parameters(self) -> int:
        return max(len(label.parameters) for label in self.labels)

    def differences(self, other: Signature) -> list[str]:
        """Why what was learnt for this signature does not fit `other`, as "ours against theirs"; empty if it fits."""
        found = []
        for kind, ours, theirs in (
            ("variable", self.variables, other.variables),
            ("action", self.labels, other.labels),
        ):
            if len(ours) != len(theirs):
                names = [", ".join(item.name for item in items) for items in (ours, theirs)]
                found.append(f"{len(ours)} {kind}s ({names[0]}) against {len(theirs)} ({names[1]})")
                continue
            for mine, yours in zip(ours, theirs, strict=True):
                if mine != yours:
                    found.append(f"{kind} {mine} against {yours}")
        return found
