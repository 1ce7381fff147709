"""Small worlds of things that lie somewhere new in each episode. Each has a difficulty that the tabletop lacks."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats

Range = tuple[float, float]
NO_PARAMETERS: list[Range] = []


class SkillTask(gym.Env[Any, Any]):
    """`things` lie apart from each other in `area`, and are seen with `noise`. Success pays 1 and ends the episode."""

    area: list[Range]
    things: tuple[str, ...]
    gauges: dict[str, Range]
    skills: dict[str, list[Range]]
    noise: float
    horizon = 20

    def __init__(self) -> None:
        axes = "xyz"[: len(self.area)]
        self.variable_names = (*(f"{thing}.{axis}" for thing in self.things for axis in axes), *self.gauges)
        self.action_names = tuple(self.skills)
        self.observation_space = _box([*self.area * len(self.things), *self.gauges.values()])
        self.action_space = spaces.OneOf([_box(each) if each else spaces.Discrete(1) for each in self.skills.values()])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.at: dict[str, Floats] = {}
        low, high = np.array(self.area).T
        for thing in self.things:
            spot = self.np_random.uniform(low + (high - low) / 10, high - (high - low) / 10)
            while not self.is_clear(spot, (high - low).mean() / 6):
                spot = self.np_random.uniform(low + (high - low) / 10, high - (high - low) / 10)
            self.at[thing] = spot
        self.gauge, self._steps = dict.fromkeys(self.gauges, 0.0), 0
        self.begin()
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        won = bool(self.call(self.action_names[action[0]], np.atleast_1d(action[1]).astype(float)))
        self._steps += 1
        return self._observe(), float(won), won, self._steps >= self.horizon, {"is_success": won}

    def is_clear(self, spot: Floats, spacing: float) -> bool:
        return all(math.dist(spot, other) > spacing for other in self.at.values())

    def begin(self) -> None:
        """Set the gauges that do not start at zero."""

    def call(self, skill: str, parameters: Floats) -> bool:
        """Carry out a skill, and say whether the task is done."""
        raise NotImplementedError

    def near(self, thing: str, point: Any, reach: float) -> bool:
        return math.dist(self.at[thing], point) <= reach

    def _observe(self) -> Floats:
        places = np.concatenate([self.at[thing] for thing in self.things])
        return np.append(places + self.np_random.normal(0, self.noise, len(places)), list(self.gauge.values()))


def _box(ranges: list[Range]) -> spaces.Box:
    return spaces.Box(*np.array(ranges, float).T, dtype=np.float64)


class Courier(SkillTask):
    """A base fetches a parcel for a customer. It lands roughly, and two of its skills have no parameters."""

    area = [(0.0, 10.0), (0.0, 10.0)]
    things = ("robot", "parcel", "charger", "customer")
    gauges = {"carrying": (0.0, 1.0)}
    skills = {"go": area, "load": NO_PARAMETERS, "unload": NO_PARAMETERS}
    noise = 0.03

    def call(self, skill: str, parameters: Floats) -> bool:
        if skill == "go":
            self.at["robot"] = parameters + self.np_random.normal(0, 0.08, len(parameters))
        elif skill == "unload" or self.near("parcel", self.at["robot"], 0.5):
            self.gauge["carrying"] = float(skill == "load")
        if self.gauge["carrying"]:
            self.at["parcel"] = self.at["robot"]
        return not self.gauge["carrying"] and self.near("parcel", self.at["customer"], 0.5)


class Drone(Courier):
    """The courier in three dimensions."""

    area = [(0.0, 10.0), (0.0, 10.0), (0.0, 6.0)]
    skills = {"go": area, "load": NO_PARAMETERS, "unload": NO_PARAMETERS}


class Buttons(SkillTask):
    """Three buttons of four are to be pressed in order, and a wrong one puts the lamps out. Nothing ever moves."""

    area = [(-0.2, 0.2), (0.8, 1.2)]
    things = ("amber", "white", "black", "green")
    gauges = {"lamps": (0.0, 3.0)}
    skills = {"press": area}
    noise = 0.001

    def call(self, skill: str, parameters: Floats) -> bool:
        for button in self.things:
            if self.near(button, parameters, 0.012):
                is_next = button == ("black", "amber", "green")[int(self.gauge["lamps"])]
                self.gauge["lamps"] = (self.gauge["lamps"] + 1) * is_next
        return self.gauge["lamps"] == 3


class Sorter(SkillTask):
    """A part goes in the bin for its kind. The grasp has to match its yaw, and the hand's own place is observed."""

    area = [(0.2, 0.8), (-0.4, 0.4)]
    things = ("hand", "good_bin", "scrap_bin", "part")
    gauges = {"part.yaw": (-1.5, 1.5), "faulty": (0.0, 1.0), "gripping": (0.0, 1.0)}
    skills = {"grasp": [*area, (-1.5, 1.5)], "release": area}
    noise = 0.002

    def begin(self) -> None:
        self.gauge |= {"part.yaw": self.np_random.uniform(-1.4, 1.4), "faulty": float(self.np_random.integers(2))}

    def call(self, skill: str, parameters: Floats) -> bool:
        self.at["hand"] = parameters[:2]
        if self.gauge["gripping"]:
            self.at["part"], self.gauge["gripping"] = parameters[:2], float(skill == "grasp")
        elif skill == "grasp" and self.near("part", parameters[:2], 0.02):
            self.gauge["gripping"] = float(abs(parameters[2] - self.gauge["part.yaw"]) < 0.2)
        its_bin = "scrap_bin" if self.gauge["faulty"] else "good_bin"
        return not self.gauge["gripping"] and self.near("part", self.at[its_bin], 0.05)


class Vault(SkillTask):
    """A key opens a door, which frees the way to the gold. The base moves by steps, and not to points."""

    area = [(0.0, 4.0), (0.0, 4.0)]
    things = ("robot", "gold", "door", "key")
    gauges = {"has_key": (0.0, 1.0), "open": (0.0, 1.0)}
    skills = {"step": [(-1.0, 1.0)] * 2, "use": NO_PARAMETERS}
    noise = 0.01
    horizon = 40

    def call(self, skill: str, parameters: Floats) -> bool:
        if skill == "step":
            self.at["robot"] = np.clip(self.at["robot"] + 0.8 * parameters, *np.array(self.area).T)
            return False
        reached = {thing for thing in self.things if self.near(thing, self.at["robot"], 0.25)}
        self.gauge["open"] = float(self.gauge["open"] or ("door" in reached and self.gauge["has_key"]))
        self.gauge["has_key"] = float(self.gauge["has_key"] or "key" in reached)
        return "gold" in reached and bool(self.gauge["open"])


class Shelf(SkillTask):
    """A jar goes on a shelf whose place is fixed and not observed. Only a grip of middling force lifts it."""

    area = [(0.0, 0.6), (0.0, 0.6)]
    things = ("jar", "bowl")
    gauges = {"holding": (0.0, 1.0)}
    skills = {"lift": [*area, (0.0, 40.0)], "put": area}
    noise = 0.002
    shelf = np.array([0.48, 0.15])

    def is_clear(self, spot: Floats, spacing: float) -> bool:
        return super().is_clear(spot, spacing) and math.dist(spot, self.shelf) > 0.12

    def call(self, skill: str, parameters: Floats) -> bool:
        if skill == "put" and self.gauge["holding"]:
            self.at["jar"], self.gauge["holding"] = parameters, 0.0
        elif skill == "lift" and self.near("jar", parameters[:2], 0.02) and 12 < parameters[2] < 20:
            self.gauge["holding"] = 1.0
        return self.near("jar", self.shelf, 0.08)


class Shove(SkillTask):
    """A box too big to lift is pushed onto its mark, 5 cm at a time. The direction has to point at the mark."""

    area = [(0.0, 0.6), (0.0, 0.6)]
    things = ("crate", "box", "mark")
    gauges = {}
    skills = {"push": [*area, (0.0, 2 * math.pi)]}
    noise = 0.002

    def call(self, skill: str, parameters: Floats) -> bool:
        for thing in ("crate", "box"):
            if self.near(thing, parameters[:2], 0.02):
                way = 0.05 * np.array([math.cos(parameters[2]), math.sin(parameters[2])])
                self.at[thing] = np.clip(self.at[thing] + way, *np.array(self.area).T)
        return self.near("box", self.at["mark"], 0.035)


class Grader(SkillTask):
    """An egg goes in one of two cartons by its weight, and the limit is not told."""

    area = [(0.0, 0.5), (0.0, 0.8)]
    things = ("egg", "small", "large")
    gauges = {"grams": (0.0, 200.0), "holding": (0.0, 1.0)}
    skills = {"take": area, "put": area}
    noise = 0.002
    horizon = 10

    def begin(self) -> None:
        self.gauge["grams"] = self.np_random.uniform(45, 75)

    def call(self, skill: str, parameters: Floats) -> bool:
        if skill == "take" and self.near("egg", parameters, 0.02):
            self.gauge["holding"] = 1.0
        elif skill == "put" and self.gauge["holding"]:
            self.at["egg"], self.gauge["holding"] = parameters, 0.0
        return self.near("egg", self.at["large" if self.gauge["grams"] > 63 else "small"], 0.04)
