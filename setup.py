"""Installs pearl_ros with pip or colcon, and compiles pearl_interfaces into the same prefix wherever there is ROS.

The metadata is here because ROS 2 Humble's setuptools cannot read it from pyproject.toml.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from setuptools import Distribution, find_packages, setup

MANIFEST = ElementTree.parse("package.xml")
RCLPY = find_spec("rclpy")
# pyproject.toml repeats this marker for the build's own requirements.
HAS_ROS_WHEELS = "sys_platform == 'linux' and platform_machine == 'x86_64' and python_version < '3.15'"
ROS_WHEELS = [
    "ros-rclpy[fastrtps]==9.1.2",
    "ros-diagnostic-msgs~=5.5.1",
    "ros-geometry-msgs~=5.5.1",
    "ros-nav-msgs~=5.5.1",
    "ros-sensor-msgs~=5.5.1",
    "ros-std-srvs~=5.5.1",
    "ros-visualization-msgs~=5.5.1",
]


class RosDistribution(Distribution):
    def has_data(self) -> bool:
        """Without this an editable install leaves the data files out."""
        return True

    def has_ext_modules(self) -> bool:
        return RCLPY is not None

    def run_command(self, command: str) -> None:
        super().run_command(command)
        # symlink_data is what `colcon build --symlink-install` runs in place of install_data.
        if RCLPY and command in ("install_data", "symlink_data"):
            prefix = Path(self.get_command_obj(command).install_dir).resolve()
            install_node_executables(prefix)
            packages = [Path("pearl_interfaces")]
            if not find_spec("tf2_msgs"):  # pip has no wheel of it
                packages.append(Path("pearl_interfaces/tf2_msgs"))
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda package: install_interfaces(package, prefix), packages))


def install_node_executables(prefix: Path) -> None:
    """`ros2 run` and `ros2 launch` look in lib/pearl_ros. A node is a module of pearl_ros.nodes with a `main`."""
    folder = prefix / "lib" / "pearl_ros"
    folder.mkdir(parents=True, exist_ok=True)
    for module in Path("pearl_ros/nodes").glob("*.py"):
        if "\ndef main(" in module.read_text(encoding="utf-8"):
            shutil.copyfile("resource/node.sh", folder / module.stem)
            (folder / module.stem).chmod(0o755)


def install_interfaces(package: Path, prefix: Path) -> None:
    environment = dict(os.environ)
    ros_prefix = str(Path(RCLPY.origin).parents[4])
    for name in ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"):
        environment[name] = os.pathsep.join(filter(None, [ros_prefix, environment.get(name)]))
    python_folder = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    jobs = environment.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count())
    with tempfile.TemporaryDirectory() as scratch:
        configure = [
            *("-S", str(package), "-B", scratch, "-Wno-dev"),
            *(("-G", "Ninja") if shutil.which("ninja") else ()),
            "-DBUILD_TESTING=OFF",
            f"-DQUICK_BUILD={find_spec('ros_wheels_bootstrapper') is not None}",
            f"-DCMAKE_INSTALL_PREFIX={prefix}",
            f"-DPython3_EXECUTABLE={sys.executable}",
            f"-DPYTHON_INSTALL_DIR={python_folder}",
        ]
        for arguments in (configure, ["--build", scratch, "--parallel", jobs], ["--install", scratch]):
            if subprocess.run(["cmake", *arguments], env=environment, check=False).returncode:
                sys.exit(f"{package.name} did not compile (see above). docs/install.md lists what the build needs.")
    # With this, installers would take the package for a distribution that nobody asked for, and remove it.
    for metadata in (prefix / python_folder).glob(f"{package.name}-*.egg-info"):
        shutil.rmtree(metadata)


def requirements(file: str) -> list[str]:
    return [line for line in Path(file).read_text(encoding="utf-8").splitlines() if line[:1].isalpha()]


def files_under(folder: str) -> list[Path]:
    return [path for path in sorted(Path(folder).rglob("*")) if path.is_file() and "__pycache__" not in path.parts]


def package_data(folder: str) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in files_under(folder) if path.suffix != ".py"]


setup(
    name="pearl_ros",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    distclass=RosDistribution,
    packages=find_packages(include=["pearl_ros", "pearl_ros.*", "pearl_bench", "pearl_bench.*"]) + find_packages("sim"),
    package_dir={"pearl_ros": "pearl_ros", "pearl_bench": "pearl_bench", "pearl_sim": "sim/pearl_sim"},
    package_data={"pearl_ros": package_data("pearl_ros"), "pearl_sim": package_data("sim/pearl_sim")},
    include_package_data=False,
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pearl_ros"]),
        ("share/pearl_ros", ["package.xml"]),
        *(
            (f"share/pearl_ros/{path.parent.as_posix()}", [path.as_posix()])
            for path in files_under("launch") + files_under("config")
        ),
    ],
    entry_points={"console_scripts": ["pearl = pearl_ros.cli.main:main"]},
    install_requires=requirements("requirements.txt") + [f"{wheel}; {HAS_ROS_WHEELS}" for wheel in ROS_WHEELS],
    extras_require={
        "bags": ["rosbags>=0.11"],
        "minari": ["minari[hdf5]>=0.5"],
        "outside": ["gymnasium[box2d]", "gymnasium-robotics>=1.3", "panda-gym>=3.0.7", "sb3-contrib>=2.7"],
        "ppo": ["stable-baselines3>=2.6"],
        "ray": ["ray>=2.40"],
        "tensorboard": ["tensorboardX>=2.6"],
        "test": requirements("requirements-test.txt"),
    },
    zip_safe=False,
)
