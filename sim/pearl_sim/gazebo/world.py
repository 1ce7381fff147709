"""The Gazebo world of a Nav2 map."""

import math
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np

from pearl_sim.mobile.faults import PlanarPose
from pearl_sim.mobile.nav2_map import Nav2Map

RANGES = 0.05, 3.5  # the least and the most that the lidar measures


def beam_angles(beams: int) -> list[float]:
    """In the lidar's frame. The first points backwards."""
    return [math.tau * (beam / beams - 0.5) for beam in range(beams)]


def write_world(
    grid: Nav2Map,
    start: PlanarPose,
    radius: float,
    pillars: Sequence[Sequence[float]] = (),
    lidar: PlanarPose = (0.0, 0.0, 0.0),
    upside_down: bool = False,
    beams: int = 120,
    speed: float = 1.0,
) -> str:
    """The world as SDF text.

    Args:
        grid: Every cell of it that is not free becomes wall.
        start: The robot's pose on the map.
        radius: The robot's.
        pillars: Obstacles (x, y, radius) that are not on the map.
        lidar: Its pose on the robot.
        upside_down: Whether the lidar is.
        beams: The lidar's.
        speed: The most simulated seconds for each real one.
    """
    corners = grid.outlines()
    template = Path(__file__).with_name("world.sdf.jinja").read_text(encoding="utf-8")
    return jinja2.Template(template, undefined=jinja2.StrictUndefined).render(
        walls=np.hstack([corners.mean(axis=1), np.ptp(corners, axis=1)]).round(6).tolist(),
        pillars=pillars,
        start=start,
        radius=radius,
        lidar=lidar,
        roll=math.pi if upside_down else 0,
        angles=beam_angles(beams),
        ranges=RANGES,
        speed=speed,
    )
