def wins(agent, env, episodes=50):
    """Through the public policy, and judged by the environment."""
    count = 0
    for seed in range(episodes):
        (observation, _), policy, terminated, truncated = env.reset(seed=seed), agent.policy(), False, False
        while not (terminated or truncated):
            assert env.action_space.contains(action := policy(observation))
            observation, _, terminated, truncated, _ = env.step(action)
        count += terminated
    return count / episodes
