"""Two launches at once, each in its own namespace."""

from contextlib import ExitStack, closing

import pytest

pytest.importorskip("rclpy")

from soak import Soak

from pearl_ros.nodes.serving.live_tree import fetch_knowledge


def test_each_trains_and_serves_its_own_tree(tmp_path):
    with ExitStack() as running:
        experiments = {}
        for sampling in ("midpoint", "uniform"):
            (tmp_path / sampling).mkdir()
            soak = Soak(tmp_path / sampling, f"{{learner: td, sampling: {sampling}}}")
            experiments[sampling] = running.enter_context(closing(soak))
        for sampling, experiment in experiments.items():
            experiment.wait_until_at_work()
            assert fetch_knowledge(experiment.namespace, timeout=180).sampling == sampling
