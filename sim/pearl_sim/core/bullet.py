"""A PyBullet client of one environment's own, holding frictionless bodies that slide in the plane z = 0."""

import os
import sys
import time
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from pearl_sim.core.base import KernelEnv
from pearl_sim.core.canvas import FLOOR, WALL

try:
    import pybullet
except ImportError as error:
    raise ValueError(f"PyBullet cannot be imported ({error}); run 'pip install pybullet'") from None

_UPRIGHT = (0.0, 0.0, 0.0, 1.0)


class Scene:
    """Lengths are metres. Pictures have y downwards, so Bullet's y is the opposite of the one that callers give."""

    def __init__(self, gui: bool) -> None:
        if gui and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise ValueError("gui: there is no display (DISPLAY is not set); run on a desktop, or leave gui out")
        try:
            self.client = pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)
        except pybullet.error as error:
            raise ValueError(f"gui: {error}") from None
        if self.client < 0:
            raise ValueError("PyBullet could not start; close some environments, or leave gui out")
        # Runs once at most, which matters: Bullet hands a freed number to the next client.
        self.close = weakref.finalize(self, _disconnect, self.client)
        self._gui = gui
        self._discs: list[int] = []
        self._time_step = 0.0
        # Overlaps are undone apart from velocities, so they add no energy, and no solution leans on the one before.
        pybullet.setPhysicsEngineParameter(
            restitutionVelocityThreshold=0.0,
            useSplitImpulse=1,
            splitImpulsePenetrationThreshold=0.0,
            warmStartingFactor=0.0,
            deterministicOverlappingPairs=1,
            physicsClientId=self.client,
        )

    def add_disc(self, radius: float, mass: float, restitution: float, colour: str) -> int:
        """A moving body. Two that meet rebound by the product of their restitutions."""
        shape = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius, physicsClientId=self.client)
        look = self._look(pybullet.GEOM_SPHERE, colour, radius=radius)
        self._discs.append(self._body(mass, shape, look, restitution))
        return self._discs[-1]

    def add_walls(self, edges: NDArray[np.float64], height: float) -> None:
        """One fixed, concave mesh, with a wall on each edge (x1, y1, x2, y2).

        What collides is one upright triangle for each edge, whose base is level with the discs' centres.
        A rectangle would be two, and the seam between them would knock a disc out of the plane.
        """
        ends = np.dstack([edges.reshape(-1, 2, 2) * (1, -1), np.zeros((len(edges), 2))])
        up = np.array([0, 0, height])
        triangles = np.hstack([ends, ends.mean(axis=1, keepdims=True) + up])
        shape = pybullet.createCollisionShape(pybullet.GEOM_MESH, **_mesh(triangles), physicsClientId=self.client)
        # What is shown is a rectangle with a narrow top, or it would vanish when seen edge on.
        across = np.cross(ends[:, 1:] - ends[:, :1], up)
        across *= 0.1 * height / np.maximum(np.linalg.norm(across, axis=2, keepdims=True), 1e-300)
        faces = np.vstack([np.hstack([ends - up, ends + up]), np.hstack([ends + up - across, ends + up + across])])
        both_sides = faces[:, [0, 1, 3, 0, 3, 2, 0, 3, 1, 0, 2, 3]]
        self._body(0.0, shape, self._look(pybullet.GEOM_MESH, WALL, **_mesh(both_sides)), 1.0)

    def show_floor(self, left: float, top: float, right: float, bottom: float, depth: float) -> None:
        """Draw a floor `depth` below the discs' centres, and point the window's camera at it."""
        if self._gui:
            self.show_patch(left, top, right, bottom, 1.05 * depth, FLOOR)
            pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0, physicsClientId=self.client)
            pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_MOUSE_PICKING, 0, physicsClientId=self.client)
            centre = (left + right) / 2, -(top + bottom) / 2, 0
            pybullet.resetDebugVisualizerCamera(0.7 * (bottom - top), 0, -70, centre, physicsClientId=self.client)

    def show_patch(self, left: float, top: float, right: float, bottom: float, depth: float, colour: str) -> None:
        sides = (right - left) / 2, (bottom - top) / 2, 0.01
        self._show(pybullet.GEOM_BOX, colour, ((left + right) / 2, -(top + bottom) / 2, -depth), halfExtents=sides)

    def show_spot(self, x: float, y: float, radius: float, depth: float, colour: str) -> None:
        self._show(pybullet.GEOM_CYLINDER, colour, (x, -y, -depth), radius=radius, length=0.02)

    def forget_contacts(self) -> None:
        """Part the discs from everything, so that no contact that Bullet remembers reaches into the next episode."""
        self.require_open()
        for number, disc in enumerate(self._discs, start=1):
            pybullet.resetBasePositionAndOrientation(disc, (0, 0, 1000 * number), _UPRIGHT, self.client)
        pybullet.performCollisionDetection(self.client)

    def require_open(self) -> None:
        if not self.close.alive or not pybullet.isConnected(self.client):
            raise ValueError("the environment or its window was closed; make a new one")

    def place(self, disc: int, x: float, y: float) -> None:
        pybullet.resetBasePositionAndOrientation(disc, (x, -y, 0.0), _UPRIGHT, self.client)

    def throw(self, disc: int, vx: float, vy: float) -> None:
        pybullet.resetBaseVelocity(disc, (vx, -vy, 0.0), None, self.client)

    def position(self, disc: int) -> tuple[float, float]:
        x, y, _ = pybullet.getBasePositionAndOrientation(disc, self.client)[0]
        return x, -y

    def velocity(self, disc: int) -> tuple[float, float]:
        vx, vy, _ = pybullet.getBaseVelocity(disc, self.client)[0]
        return vx, -vy

    def advance(self, seconds: float) -> None:
        """One step of Bullet's."""
        if seconds != self._time_step:
            self._time_step = seconds
            pybullet.setTimeStep(seconds, self.client)
        pybullet.stepSimulation(self.client)

    def linger(self, seconds: float) -> None:
        """Slow down to a pace that can be watched, if there is a window."""
        if self._gui:
            time.sleep(seconds)

    def _body(self, mass: float, shape: int, look: int, restitution: float) -> int:
        body: int = pybullet.createMultiBody(mass, shape, look, useMaximalCoordinates=True, physicsClientId=self.client)
        # A contact threshold above zero would brake a body just before it hits, and spoil the rebound.
        pybullet.changeDynamics(
            body,
            -1,
            restitution=restitution,
            lateralFriction=0.0,
            linearDamping=0.0,
            angularDamping=0.0,
            contactProcessingThreshold=0.0,
            physicsClientId=self.client,
        )
        return body

    def _look(self, geometry: int, colour: str, **size: Any) -> int:
        if not self._gui:
            return -1
        rgba = [channel / 255 for channel in ImageColor.getrgb(f"{colour}ff")]
        return int(pybullet.createVisualShape(geometry, **size, rgbaColor=rgba, physicsClientId=self.client))

    def _show(self, geometry: int, colour: str, position: Sequence[float], **size: Any) -> None:
        if self._gui:
            pybullet.createMultiBody(0, -1, self._look(geometry, colour, **size), position, physicsClientId=self.client)


class BulletEnv(KernelEnv):
    """A domain whose `_physics` builds a `Scene` and steps it. A copy gets a scene of its own, without a window.

    Each has its own physics client, which `close` frees. A seed gives the same episode whatever ran before it.
    """

    gui: bool
    scene: Scene

    def compiled(self) -> None:
        return None

    def close(self) -> None:
        self.scene.close()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"scene": None, "gui": False}


def _mesh(triangles: NDArray[np.float64]) -> dict[str, Any]:
    vertices = triangles.reshape(-1, 3).tolist()
    return {"vertices": vertices, "indices": list(range(len(vertices)))}


def _disconnect(client: int) -> None:
    if pybullet.isConnected(client):
        pybullet.disconnect(client)
