"""A tree of coordinate frames, as tf has it (REP 105). Only the latest transform of each link is kept."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation


class Transform(NamedTuple):
    """Where one frame is in another. `stamp` is that of the oldest link between them; None if all are static."""

    translation: NDArray[np.float64]
    rotation: Rotation
    stamp: float | None = None

    @property
    def yaw(self) -> float:
        """The heading of the frame's x axis, seen from above."""
        x, y, _ = self.rotation.apply([1.0, 0.0, 0.0])
        return float(np.arctan2(y, x))

    def compose(self, child: "Transform") -> "Transform":
        stamp = min((each for each in (self.stamp, child.stamp) if each is not None), default=None)
        translation = self.translation + self.rotation.apply(child.translation)
        return Transform(translation, self.rotation * child.rotation, stamp)

    def inverse(self) -> "Transform":
        rotation = self.rotation.inv()
        return Transform(-rotation.apply(self.translation), rotation, self.stamp)


class _Link(NamedTuple):
    parent: str
    translation: NDArray[np.float64]
    quaternion: NDArray[np.float64]
    stamp: float | None


class Frames:
    """One thread may `hear` while another looks up. As in tf2, a leading slash is no part of a name."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child

    @property
    def names(self) -> set[str]:
        links = self._links.copy()
        return set(links) | {link.parent for link in links.values()}

    def hear(self, parent: str, child: str, translation: ArrayLike, quaternion: ArrayLike, stamp: float | None) -> None:
        """Take a link, with its quaternion as (x, y, z, w) and no stamp if it is static. A senseless one is ignored."""
        link = _Link(parent.lstrip("/"), np.array(translation, float), np.array(quaternion, float), stamp)
        if np.isfinite(link.translation).all() and abs(np.linalg.norm(link.quaternion) - 1) < 0.1:
            self._links[child.lstrip("/")] = link

    def lookup(self, reference: str, frame: str) -> Transform | None:
        """Where `frame` is in `reference`, as tf2's `lookup_transform` has it. None if they are not joined."""
        links = self._links.copy()
        up, down = _ancestry(links, reference.lstrip("/")), _ancestry(links, frame.lstrip("/"))
        common = next((name for name in up if name in down), None)
        if common is None:
            return None
        return _chain(links, up[: up.index(common)]).inverse().compose(_chain(links, down[: down.index(common)]))


def _ancestry(links: dict[str, _Link], frame: str) -> list[str]:
    """The frame, its parent, and so on up to the root, or once round a loop."""
    names = [frame]
    while names[-1] in links and links[names[-1]].parent not in names:
        names.append(links[names[-1]].parent)
    return names


def _chain(links: dict[str, _Link], names: list[str]) -> Transform:
    """The first of `names` in the parent of the last."""
    transform = Transform(np.zeros(3), Rotation.identity())
    for link in map(links.__getitem__, names):
        transform = Transform(link.translation, Rotation.from_quat(link.quaternion), link.stamp).compose(transform)
    return transform
