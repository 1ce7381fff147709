"""What the server and `pearl query` answer for a stream is what `policy()` does."""

import gymnasium as gym
import pytest

import pearl_sim  # noqa: F401
from pearl_ros import Chirp, PearlError
from pearl_ros.cli import option_views
from pearl_ros.nodes.serving import option_answers
from pearl_ros.nodes.serving.option_answers import ChainAnswers, knowledge_of

START = [0.1, 0.1, 0.0, 0.0]


@pytest.fixture(scope="module")
def agent():
    agent = Chirp()
    assert agent.solve(gym.make("pearl/Office-v0"), budget=60_000).solved
    return agent


@pytest.fixture
def answers(agent):
    answers = ChainAnswers()
    answers.serve(knowledge_of(agent))
    return answers


def client(agent, answers, seed):
    """Plays an episode as a client does, and yields after each step. It asks everything twice."""
    env, policy, draws, over = gym.make("pearl/Office-v0"), agent.policy(), 0, False
    state = env.reset(seed=seed)[0]
    while not over:
        (option, answer), action = answers.decide(state, draws), policy(state)
        assert (option, answer.action.label, answer.parameters) == (policy.option, action[0], action[1].tolist())
        assert answers.decide(state, draws)[1] == answer and not answer.unfamiliar
        state, _, won, truncated, _ = env.step(action)
        draws, over = answer.draws, won or truncated
        yield won


def test_several_clients_at_once_each_get_the_policys_actions(agent, answers, monkeypatch):
    monkeypatch.setattr(option_answers, "MAX_POSITIONS", 10)
    clients, wins = [client(agent, answers, seed) for seed in (0, 0, 1, 2)], 0
    while steps := [won for each in clients if (won := next(each, None)) is not None]:
        wins += sum(steps)
    assert wins == 4


def test_an_episode_keeps_its_chain_when_another_is_served(agent, answers):
    episode = client(agent, answers, 0)
    next(episode)
    answers.serve(knowledge_of(agent)._replace(chain=agent.chain[-1:]))
    assert answers.decide(START)[0] is agent.chain[-1] and list(episode)[-1]


def test_draws_that_are_unknown_or_too_old_are_refused(answers, monkeypatch):
    monkeypatch.setattr(option_answers, "MAX_POSITIONS", 3)
    oldest = draws = answers.decide(START)[1].draws
    for _ in range(3):
        draws = answers.decide(START, draws)[1].draws
    for draws in (oldest, 12345):
        with pytest.raises(PearlError, match="start the episode again with draws 0"):
            answers.decide(START, draws)


def test_a_guess_is_called_one(agent, answers):
    assert "is 50, far outside" in answers.decide([50.0, 0.1, 0, 0])[1].message
    answers.serve(knowledge_of(agent)._replace(chain=agent.chain[-1:], ways_back=()))
    answer = answers.decide(START)[1]
    assert answer.unfamiliar and "no option for this context" in answer.message


def test_query_gives_the_servers_answer(agent, answers):
    answer, printed = answers.decide(START)[1], option_views.decision(knowledge_of(agent), START).data
    assert {name: printed[name] for name in dict(answer)} == dict(answer)
