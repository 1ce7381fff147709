"""Making the environment that a configuration names."""

import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

import pearl_sim  # noqa: F401  (registers the pearl/ ids)
from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.runs.config.schema import INTEGER, REAL, TRUTHS, EnvConfig, map_leaves

_MAKE_KEYWORDS = {"max_episode_steps": int, "disable_env_checker": bool}  # gym.make's own
_KINDS = {kind.__name__: kind for kind in (bool, int, float, str)}


def make_env(config: EnvConfig, allow_import: str | None = None, **keywords: Any) -> gym.Env[Any, Any]:
    """The environment, with `keywords` over those of the configuration.

    A configuration out of a run folder may be a stranger's, so its module is imported only if it is `allow_import`.
    """
    place = f"{config.source}: env" if config.source else "env"
    module, _, name = config.id.rpartition(":")
    if module and not config.trusted and module != allow_import:
        raise PearlError(
            f"{place}: making it would import the Python module {module!r}, which runs that module's code.\n"
            f"If you trust it, add --import {module}"
        )
    try:
        if module:
            _import(module, config.source.parent if config.source and config.trusted else None)
        typed = _typed_keywords(_creator(name), gym.spec(name).kwargs, {**config.keywords, **keywords})
        # Gymnasium's checker only warns, and of things that the agent copes with or refuses by itself.
        return gym.make(name, **{"disable_env_checker": True, **typed})
    except (ValueError, OSError, gym.error.Error) as error:
        raise PearlError(f"{place}: {error}") from error
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
        cause = str(error).partition(" was raised from the environment creator")[0]
        raise PearlError(f"{place}: making {config.id} failed with {type(error).__name__}: {cause}{where}") from error


def _import(module: str, beside: Path | None) -> None:
    """Import from where Python looks, else from beside the configuration or the working directory."""
    sys.path += [str(folder) for folder in (beside, Path.cwd()) if folder and str(folder) not in sys.path]
    importlib.invalidate_caches()
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise PearlError(f"there is no module {module!r}; install it, or add its folder to PYTHONPATH") from None


def _creator(name: str) -> Callable[..., Any]:
    if name not in gym.registry:
        raise PearlError(f"unknown id {name!r}. {did_you_mean(name, list(gym.registry))}")
    entry_point = gym.spec(name).entry_point
    if entry_point is None:
        raise PearlError(f"{name} is registered without an entry point")
    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


def _typed_keywords(
    creator: Callable[..., Any], registered: dict[str, Any], keywords: dict[str, Any]
) -> dict[str, Any]:
    kinds: dict[str, type | None] = {}
    # A class that takes **keywords is assumed to hand them to its base.
    for taker in creator.__mro__[:-1] if isinstance(creator, type) else [creator]:
        parameters = inspect.signature(taker).parameters.values()
        named = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        kinds = {each.name: _kind(each) for each in named} | kinds | _MAKE_KEYWORDS
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            for key in keywords if taker is creator else ():
                if key not in kinds:
                    raise PearlError(f"unknown keyword {key!r}. {did_you_mean(key, list(kinds))}")
            break
    defaults = {key: _KINDS.get(type(value).__name__) for key, value in registered.items()}
    return {key: _typed(value, kinds.get(key) or defaults.get(key)) for key, value in keywords.items()}


def _kind(parameter: inspect.Parameter) -> type | None:
    """The plain type that a keyword's annotation, or else its default, asks for."""
    annotation = parameter.annotation
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return _KINDS.get(re.sub(r"Optional\[|\]| \| None", "", text)) or _KINDS.get(type(parameter.default).__name__)


def _typed(value: Any, kind: type | None) -> Any:
    """Text as the type that is asked for. With none, only "1e-3" is a number, since "0110" may be a row of a map."""

    def convert(leaf: Any) -> Any:
        if isinstance(leaf, Path):
            return str(leaf)
        if isinstance(leaf, str) and kind is not str:
            if kind is bool:
                return TRUTHS.get(leaf.lower(), leaf)
            if REAL.match(leaf):
                leaf = float(leaf)
            elif kind and INTEGER.match(leaf):
                leaf = int(leaf)
        if kind is int and isinstance(leaf, float) and leaf.is_integer():
            return int(leaf)
        return float(leaf) if kind is float and type(leaf) is int else leaf

    return map_leaves(convert, value)
