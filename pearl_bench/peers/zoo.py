"""RL Baselines3 Zoo's tuned settings (github.com/DLR-RM/rl-baselines3-zoo, `hyperparams/`, April 2026).

`n_envs`, `n_timesteps` and `normalize` are the Zoo's own keys, and `her` stands for its hindsight replay buffer.
`falling` names the settings that fall linearly to 0 over `n_timesteps`. The rest are the algorithm's keywords.
"""

from typing import Any

# Each peer's module and class.
PEERS = {
    "ppo": ("stable_baselines3", "PPO"),
    "dqn": ("stable_baselines3", "DQN"),
    "sac": ("stable_baselines3", "SAC"),
    "tqc": ("sb3_contrib", "TQC"),
}

_WIDE = {"net_arch": [256, 256]}
_GOALS = {"her": True, "buffer_size": 1_000_000, "gamma": 0.95, "learning_rate": 1e-3}

# fmt: off
SETTINGS: dict[tuple[str, str], dict[str, Any]] = {
    ("dqn", "CartPole-v1"): {
        "n_timesteps": 50_000, "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000,
        "learning_starts": 1000, "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128,
        "exploration_fraction": 0.16, "exploration_final_eps": 0.04, "policy_kwargs": _WIDE,
    },
    ("dqn", "LunarLander-v3"): {
        "n_timesteps": 100_000, "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000,
        "learning_starts": 0, "target_update_interval": 250, "train_freq": 4, "gradient_steps": -1,
        "exploration_fraction": 0.12, "exploration_final_eps": 0.1, "policy_kwargs": _WIDE,
    },
    ("ppo", "CartPole-v1"): {
        "n_envs": 8, "n_timesteps": 100_000, "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98,
        "n_epochs": 20, "learning_rate": 1e-3, "clip_range": 0.2, "falling": ["learning_rate", "clip_range"],
    },
    ("ppo", "Pendulum-v1"): {
        "n_envs": 4, "n_timesteps": 100_000, "n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3, "use_sde": True,
        "sde_sample_freq": 4,
    },
    ("ppo", "LunarLander-v3"): {
        "n_envs": 16, "n_timesteps": 1_000_000, "n_steps": 1024, "gae_lambda": 0.98, "gamma": 0.999, "n_epochs": 4,
        "ent_coef": 0.01,
    },
    ("sac", "Pendulum-v1"): {"n_timesteps": 20_000, "learning_rate": 1e-3},
    ("sac", "MountainCarContinuous-v0"): {
        "n_timesteps": 50_000, "buffer_size": 50_000, "batch_size": 512, "ent_coef": 0.1, "train_freq": 32,
        "gradient_steps": 32, "gamma": 0.9999, "tau": 0.01, "learning_starts": 0, "use_sde": True,
        "policy_kwargs": {"log_std_init": -3.67, "net_arch": [64, 64]},
    },
    # The Zoo has these two for version 1 of the tasks.
    ("tqc", "PandaReach-v3"): {
        **_GOALS, "n_timesteps": 20_000, "learning_starts": 1000, "normalize": True,
        "policy_kwargs": {"net_arch": [64, 64], "n_critics": 1},
    },
    ("tqc", "PandaPush-v3"): {
        **_GOALS, "n_timesteps": 1_000_000, "batch_size": 2048, "tau": 0.05,
        "policy_kwargs": {"net_arch": [512, 512, 512], "n_critics": 2},
    },
}
# fmt: on
