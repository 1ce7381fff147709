"""Keeps the ROS graph on this machine unless the user says otherwise: DDS itself offers it to the whole network."""

import os
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from pearl_ros.errors import PearlError

HINT = "If it runs on another machine, set PEARL_NETWORK=open here and there."

_LOOPBACK_PROFILE = str(Path(__file__).with_name("loopback.xml"))
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_LOCALHOST_ONLY = "ROS_LOCALHOST_ONLY"
_HIDDEN = (
    f"pearl_ros stays off the network with {_LOCALHOST_ONLY}=1. On Humble with this middleware, that hides it from "
    f"every node and tool started without it, even on this machine. Export {_LOCALHOST_ONLY}=1 for those too, or "
    "set PEARL_NETWORK=open here."
)
_PROFILE, _OLD_PROFILE = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_USER_VARIABLES = (
    _PROFILE,
    _OLD_PROFILE,
    "FASTDDS_BUILTIN_TRANSPORTS",
    "CYCLONEDDS_URI",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
)


def keep_local() -> None:
    """Call before `rclpy.init`, which reads the environment."""
    settings = local_settings(os.environ)
    if _LOCALHOST_ONLY in settings and os.environ.get(_LOCALHOST_ONLY) != "1":
        print(_HIDDEN, file=sys.stderr)
    os.environ.update(settings)


def local_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to set so that DDS stays on loopback; none if the user has chosen the network's reach."""
    choice = environment.get("PEARL_NETWORK") or "local"
    if choice not in ("local", "open"):
        raise PearlError(f"PEARL_NETWORK is {choice!r}: set it to local (the default) or open.")
    if choice == "open" or _has_own_settings(environment):
        return {}
    distribution = environment.get("ROS_DISTRO")
    if "fastrtps" not in (environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"):
        return {_LOCALHOST_ONLY: "1"} if distribution == "humble" else {_RANGE: "LOCALHOST"}
    # With LOCALHOST, Fast DDS would still listen on every interface; SYSTEM_DEFAULT leaves all to the profile.
    is_old = distribution in ("humble", "iron", "jazzy") if distribution else _is_before_kilted()
    return {_RANGE: "SYSTEM_DEFAULT", _OLD_PROFILE if is_old else _PROFILE: _LOOPBACK_PROFILE}


def _is_before_kilted() -> bool:
    """ROS from pip sets no ROS_DISTRO. Jazzy has rclpy 7, and Kilted warns if the old variable is set too."""
    return any(int(rclpy.version.split(".")[0]) <= 7 for rclpy in metadata.distributions(name="rclpy"))


def _has_own_settings(environment: Mapping[str, str]) -> bool:
    if any(environment.get(name) for name in _USER_VARIABLES):
        return True
    reach = environment.get(_RANGE)
    # A distribution's setup.bash exports SUBNET and ROS_LOCALHOST_ONLY=0 unasked, so there they are nobody's choice.
    if environment.get("ROS_DISTRO"):
        return reach in ("OFF", "SYSTEM_DEFAULT")
    return reach in ("OFF", "SYSTEM_DEFAULT", "SUBNET") or environment.get(_LOCALHOST_ONLY) == "0"
