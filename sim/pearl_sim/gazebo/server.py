"""Running Gazebo without a screen, and talking to it through the relay."""

import json
import math
import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

PREFIX_VARIABLE = "PEARL_GAZEBO"


def find_gazebo() -> Path:
    """The conda environment that holds it. FileNotFoundError says what to do."""
    given = os.environ.get(PREFIX_VARIABLE)
    prefix = Path(given or "").expanduser().resolve()
    if not (given and (prefix / "bin" / "gz").is_file() and (prefix / "bin" / "python").is_file()):
        found = f"{prefix} has no bin/gz and bin/python" if given else "Gazebo was not found"
        raise FileNotFoundError(
            f"{found}; install it (docs/robot-reference.md), and set {PREFIX_VARIABLE} to its folder"
        )
    return prefix


class Gazebo(ExitStack):
    """A running simulation of `world`, which is SDF text. Closing it ends Gazebo and the relay."""

    def __init__(self, prefix: Path, world: str) -> None:
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (folder / "world.sdf").write_text(world, encoding="utf-8")
        # Nothing is inherited: ROS's libraries on its paths crash it, and GZ_RELAY would take it off this machine.
        self._environment = {
            "PATH": f"{prefix / 'bin'}:/usr/bin:/bin",
            "HOME": str(folder),
            "GZ_IP": "127.0.0.1",
            "GZ_PARTITION": uuid.uuid4().hex,  # so that no other simulation hears this one
            "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
            "LIBGL_ALWAYS_SOFTWARE": "1",
        }
        self._log, self._gz = folder / "log", prefix / "bin" / "gz"
        self._server = self._start(self._gz, "sim", "-s", "-r", "--headless-rendering", folder / "world.sdf")
        script = Path(__file__).with_name("relay.py")
        self._relay = self._start(
            prefix / "bin" / "python", "-I", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def events(self) -> Iterator[list[Any]]:
        """What the relay says, until it ends."""
        assert self._relay.stdout
        return (json.loads(line) for line in self._relay.stdout if line.startswith(b"[") and line.endswith(b"]\n"))

    def drive(self, speed: float, turn_rate: float) -> None:
        assert self._relay.stdin
        with suppress(BrokenPipeError):  # `trouble` tells of it
            os.write(self._relay.stdin.fileno(), f"{json.dumps([speed, turn_rate])}\n".encode())

    def put(self, x: float, y: float, yaw: float) -> None:
        """Lift the robot to a pose. In the relay, a request would hold Python's lock and so hold up every reading."""
        turn = f"z: {math.sin(yaw / 2)} w: {math.cos(yaw / 2)}"
        request = f'name: "robot" position {{x: {x} y: {y}}} orientation {{{turn}}}'
        options = "--reqtype gz.msgs.Pose --reptype gz.msgs.Boolean --timeout 10000 -s /world/pearl/set_pose --req"
        command = [str(self._gz), "service", *options.split(), request]
        subprocess.run(command, env=self._environment, stdout=subprocess.DEVNULL, check=False)

    def trouble(self) -> str:
        """Why it no longer runs; empty if it does."""
        for name, process in (("Gazebo", self._server), ("Gazebo's relay", self._relay)):
            if (code := process.poll()) is not None:
                last_lines = self._log.read_text(encoding="utf-8", errors="replace").splitlines()[-10:]
                return "\n".join([f"{name} exited with code {code}", *last_lines])
        return ""

    def _start(self, *command: str | Path, **pipes: Any) -> "subprocess.Popen[bytes]":
        with self._log.open("ab") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | pipes
            process = subprocess.Popen(command, env=self._environment, **streams)
        self.callback(process.wait)
        self.callback(process.kill)  # neither has anything to save
        return process
