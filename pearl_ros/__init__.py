"""Learn long, sparse-reward tasks in few steps, with a policy that a person can read."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from pearl_ros.errors import PearlError

if TYPE_CHECKING:
    from pearl_ros.learning.pearl import Pearl
    from pearl_ros.options.chirp import Chirp

__all__ = ["Chirp", "Pearl", "PearlError"]

_AGENT_MODULES = {"Chirp": "pearl_ros.options.chirp", "Pearl": "pearl_ros.learning.pearl"}


def __getattr__(name: str) -> Any:
    # The agents bring in Numba, which commands and nodes that do not learn should not wait for.
    if name in _AGENT_MODULES:
        return getattr(importlib.import_module(_AGENT_MODULES[name]), name)
    raise AttributeError(f"module 'pearl_ros' has no attribute '{name}'")
