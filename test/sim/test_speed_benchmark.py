import gymnasium as gym

from pearl_bench.measurements import simulator_speed


def test_every_analytic_domain_has_a_target():
    ids = {name for name in gym.registry if name.startswith("pearl/") and "Bullet" not in name}
    assert set(simulator_speed.TARGETS) == ids - {"pearl/Tabletop-v0", "pearl/Ros-v0"}  # neither has kernels


def test_a_simulator_is_measured_beside_cartpole(monkeypatch):
    monkeypatch.setattr(simulator_speed, "TARGETS", {"pearl/MultiCity-v0": 100})
    [speed] = simulator_speed.measure_simulator_speeds(rounds=1)
    assert (speed.env_id, speed.target) == ("pearl/MultiCity-v0", 100)
    assert speed.times_cartpole == speed.steps_per_second / speed.cartpole_steps_per_second > 0
