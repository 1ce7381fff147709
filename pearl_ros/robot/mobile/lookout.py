"""What is known of the way ahead: from the scan, from what earlier scans saw, and from the map."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from pearl_ros.robot.mobile.locator import Locator
from pearl_ros.robot.mobile.poses import Points, Pose
from pearl_ros.robot.mobile.scans import LOOKOUT, Beams, Mask, Scan, UselessScan
from pearl_ros.robot.mobile.senses import Senses
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_sim.mobile.floor import Floor

_MAX_GAP = math.radians(30.5)  # the widest sector ahead that may say nothing, as behind a mast
_MIN_SPEAKING = 0.5  # the share of the beams ahead that must say something
_MIN_WALLS = math.radians(15)  # of mapped wall in range, to judge by it whether the lidar works
_MIN_ECHOES = 0.25  # the share of those walls' beams that a working lidar returns
_BLIND_MARGIN = 0.1  # metres beyond `range_min` within which no return may mean too near
_MEMORY_RANGE, _MEMORY_CELL = 1.0, 0.02  # metres: how far beyond the body and the blind zone, and how finely
_FROZEN_AFTER = 0.05, 0.1  # metres or radians of motion that must change a scan
_MAST_EDGE = np.arange(-5, 6)  # degrees by which a mast's edge may flicker
_MAX_RAYS = 180


class Lookout:
    """A beam with no return is evidence of a clear way only where the map has no wall in range along it.

    Args:
        settings: The robot.
        floor: The map, inside the geofence.
        senses: Its odometry and scan. Ask for `obstacles` and `room_inside_fence` only while they have no trouble.
    """

    def __init__(self, settings: RobotSettings, floor: Floor, senses: Senses) -> None:
        self.senses, self.locator = senses, Locator(senses)
        self.reach = 0.0  # how far the last scan sees
        self._settings, self._floor = settings, floor
        self._scan: Scan | None = None
        self._taken_at = Pose()  # by odometry, as are the next three
        self._known_before: Points = np.empty(0, complex)  # the last scan
        self._known = self._suspected = self._known_before
        self._first_frame = senses.first_frame
        self._judged: object = None
        self._fault = ""
        self._seen_past_body = np.zeros(360, bool)  # by degree
        floor.free_run((0, 0), 0, 1, 1)  # loads the kernels now, and not while the robot drives
        floor.clearance((0, 0))

    def trouble(self) -> str:
        """Why the robot must not move by its senses; empty if it may."""
        pose = self.locator.pose()  # which has to follow the odometry, whatever the trouble
        if trouble := self.senses.trouble():
            return trouble
        self._take_scan(pose)
        return self._fault

    def obstacles(self) -> Points:
        """What is seen or remembered, in the frame of the robot as it stands now."""
        self._take_scan(self.locator.pose())
        assert self.senses.odometry
        return self.senses.odometry.pose.to_local(np.concatenate([self._known, self._suspected]))

    def allow_for(self, motion: Pose, earlier: Points) -> None:
        """The robot may have made any part of `motion`, unseen by odometry, since it had the `earlier` obstacles."""
        here = np.concatenate([earlier, self.obstacles()])
        assert self.senses.odometry
        parts = [Pose(share * motion.position, share * motion.yaw).to_local(here) for share in np.linspace(0, 1, 5)]
        self._known = self._known_before = self.senses.odometry.pose.to_parent(np.concatenate(parts))

    def is_inside_fence(self) -> bool:
        pose = self.locator.pose()
        return pose is not None and self._floor.clearance(pose.xy) > 0

    def room_inside_fence(self, turn: float = 0.0) -> float:
        """How far the body can go, `turn` off its heading, inside the geofence and the free cells."""
        pose = self.locator.pose()
        return self._floor.free_run(pose.xy, pose.yaw + turn, self.reach, self._settings.radius) if pose else 0.0

    def _take_scan(self, pose: Pose | None) -> None:
        senses, scan = self.senses, self.senses.scan
        assert senses.odometry and scan
        now = senses.odometry.pose
        if self._first_frame != senses.first_frame:  # odometry has jumped, and the obstacles have not
            shift = senses.first_frame.compose(self._first_frame.inverse())
            self._first_frame, self._known, self._scan = senses.first_frame, shift.to_parent(self._known), None
        if scan is not self._scan and not self._repeats(scan):
            self._scan, self._known_before, self._judged = scan, self._known, None
        if scan is self._scan:  # the odometry of its stamp may come after it
            self._taken_at = senses.track.at(scan.stamp)
        basis = self._taken_at, self.locator.correction, scan.mount is None
        if basis != self._judged:
            self._judged = basis
            try:
                self._judge(Beams(scan, self._settings), pose and pose.compose(now.inverse()).compose(self._taken_at))
                self._fault = ""
            except UselessScan as fault:
                self._fault = str(fault)
        moved = self._taken_at.inverse().compose(senses.track.at(scan.stamp))
        if abs(moved.position) > _FROZEN_AFTER[0] or abs(moved.yaw) > _FROZEN_AFTER[1]:
            self._fault = "the scan is frozen: it stays the same while the robot moves; check the lidar's driver"

    def _repeats(self, scan: Scan) -> bool:
        """Whether it is the last scan under a new stamp. One that sees nothing but the robot may well be the same."""
        last = self._scan
        if last is None or scan.stamp < last.stamp or not np.array_equal(scan.ranges, last.ranges, equal_nan=True):
            return False
        ranges = np.asarray(scan.ranges)
        return bool(((ranges > max(scan.range_min, 2 * self._settings.radius)) & (ranges < scan.range_max)).any())

    def _judge(self, beams: Beams, pose: Pose | None) -> None:
        """Update what is known from a scan taken at `pose` on the map. Raises UselessScan if the robot is blind."""
        remembered, blind_zone = self._taken_at.to_local(self._known_before), beams.range_min + _BLIND_MARGIN
        body = beams.body | self._mast(beams)
        hit = beams.hit & ~body
        walls = np.full(len(hit), math.inf) if pose is None or hit.all() else self._walls(beams, pose)
        unseen = remembered[np.abs(remembered - beams.origin) < blind_zone]
        too_near = ~hit & ~body & ((walls < blind_zone) | beams.passing(unseen, 1.5 * _MEMORY_CELL))

        due = np.isfinite(walls) & ~body & ~too_near
        testable = due.sum() * beams.width >= _MIN_WALLS
        dead = testable and hit.sum() < _MIN_ECHOES * due.sum()
        # Some drivers send NaN for no return. That is believed only of a lidar that is seen to work.
        clear = (beams.empty | (beams.invalid & testable)) & np.isinf(walls) & (pose is not None and not dead)

        self.reach = beams.reach
        self._known = self._taken_at.to_parent(
            np.concatenate([beams.ends[hit], self._still_hidden(remembered, beams, hit, clear)])
        )
        suspect = beams.near & ~body & ~too_near
        speaking = hit | clear | too_near | (suspect & (beams.ranges < 0))
        blind = pose is not None and _is_blind(beams, speaking)
        if blind and (np.abs(unseen - beams.origin) < beams.range_min).any():
            # It may be more of what is known to be too near. Calling that a fault would forbid turning away from it.
            suspect, blind = suspect | (~speaking & ~body), False
        # The lidar cannot say how near these are, so they count as touching.
        self._suspected = self._taken_at.to_parent(self._settings.radius * beams.directions[suspect])
        if dead:
            raise UselessScan("the scan does not see the walls that the map has in range; check the lidar and the pose")
        if blind:
            raise UselessScan("the scan says too little about the way ahead; check the lidar and the pose")

    def _mast(self, beams: Beams) -> Mask:
        """The beams that end inside the robot's circle, in a direction where none has ever got out of it."""
        degrees = np.rint(np.degrees(beams.bearings)).astype(int) % 360
        inside = (beams.hit | beams.near) & (np.abs(beams.ends) < self._settings.radius)
        self._seen_past_body[degrees[beams.hit & ~inside]] = True
        if not inside.any():
            return inside
        core = inside & ~self._seen_past_body[degrees]
        return inside & np.isin(degrees, (degrees[core, None] + _MAST_EDGE) % 360)

    def _walls(self, beams: Beams, pose: Pose) -> NDArray[np.float64]:
        """How far the map's nearest wall is along each beam; infinity if beyond the lidar's reach."""
        stride = math.ceil(len(beams.directions) / _MAX_RAYS)
        rays = beams.directions[::stride] * cmath.rect(1, pose.yaw)
        walls = self._floor.cast(pose.to_parent(beams.origin), rays, beams.reach)
        return walls.repeat(stride)[: len(beams.directions)]

    def _still_hidden(self, remembered: Points, beams: Beams, hit: Mask, clear: Mask) -> Points:
        """Those of the points nearby of which the scan says nothing."""
        points = remembered[np.abs(remembered) < self._settings.radius + beams.range_min + _MEMORY_RANGE]
        beam, in_view = beams.towards(points)
        far_enough = np.abs(points - beams.origin) > beams.range_min + _BLIND_MARGIN
        points = points[~(in_view & (hit[beam] | (clear[beam] & far_enough)))]
        return points[np.unique((points / _MEMORY_CELL).round(), return_index=True)[1]]


def _is_blind(beams: Beams, speaking: Mask) -> bool:
    ahead = np.abs(beams.bearings) <= LOOKOUT
    edges = np.concatenate([[-LOOKOUT], np.sort(beams.bearings[ahead & speaking]), [LOOKOUT]])
    return bool(speaking[ahead].sum() < _MIN_SPEAKING * ahead.sum() or np.diff(edges).max() - beams.width > _MAX_GAP)
