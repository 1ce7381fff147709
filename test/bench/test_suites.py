import math
from importlib.util import find_spec

import pytest
import yaml

from pearl_bench.figures import Outcome
from pearl_bench.measurements.tables import MEASUREMENTS
from pearl_bench.suites.suite import load_suite, shipped_suites
from pearl_bench.suites.trials import plan_trials
from pearl_bench.table import spread, summary_table
from pearl_ros.errors import PearlError


@pytest.fixture
def plan(tmp_path):
    def plan(text, **options):
        path = tmp_path / "suite.yaml"
        path.write_bytes(text.encode())
        return plan_trials(load_suite(path), path, **options)

    return plan


def config_of(trial):
    return yaml.safe_load(trial.files["config.yaml"])


@pytest.mark.parametrize("name", shipped_suites())
def test_every_shipped_suite_can_be_planned(name):
    path = shipped_suites()[name]
    suite = load_suite(path)
    if name in ("ppo", "outside") and not find_spec("stable_baselines3"):
        with pytest.raises(PearlError, match="pip install stable-baselines3"):
            plan_trials(suite, path)
    else:
        trials = plan_trials(suite, path, seeds=1)
        cells = sum(len(method.only or suite.domains) for method in suite.methods.values())
        assert len({trial.key for trial in trials}) == cells
    assert suite.description and (suite.domains or suite.measurement in MEASUREMENTS)


def test_a_method_is_laid_over_its_domain_and_that_over_the_suite(plan):
    trials = plan("""
        seeds: 2
        steps: 10
        env: {horizon: 7}
        domains: {office: {steps: 20, agent: {gamma: 0.5}}}
        methods:
          paper: {config: "{domain}_uniform", agent: {k_cap: 1}, times: 3, seeds: 1}
          other: {agent: {learner: td, gamma: 0.25}}
    """)
    assert [(trial.method, trial.seed) for trial in trials] == [("paper", 0), ("other", 0), ("other", 1)]
    paper, other = config_of(trials[0]), config_of(trials[1])
    assert (paper["steps"], paper["env"]["horizon"], other["steps"]) == (60, 7, 20)
    assert [paper["agent"][key] for key in ("refinement", "k_cap", "gamma")] == ["uniform", 1, 0.5]
    assert [other["agent"][key] for key in ("learner", "gamma")] == ["td", 0.25]


def test_a_trial_is_new_when_its_settings_or_map_change_and_not_when_its_name_does(plan, tmp_path):
    def key(name="a", steps="1000", wall=0.5):
        (tmp_path / "my.cfg").write_text(f"polygon {wall} 0 0.6 0 0.6 0.8\n")
        return plan(f"\ufeffdomains:\r\n  {name}: {{config: office, env: {{map: my.cfg}}, steps: {steps}}}\r\n")[0].key

    assert key() == key(name="b") == key(steps="1e3")
    assert len({key(), key(steps="999"), key(wall=0.4)}) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at least 'domains"),
        ("seeds: 3", "either 'domains'"),
        ("domain: [office]", "Did you mean 'domains'"),
        ("domains: [ofice]", "Did you mean 'office'"),
        ("domains: [office]\nseeds: 0", "seeds"),
        ("domains: [office]\nfigures: [leafs]", "Did you mean 'leaves'"),
        ("domains: {office: {variation: unit}}", "Did you mean 'units'"),
        ("domains: [office]\nmethods: {a: {agent: {gama: 1}}}", "office, a: unknown key 'gama'"),
        ("domains: [taxi]\nvariation: units", "single tasks"),
    ],
)
def test_mistakes_are_named_before_anything_runs(plan, text, message):
    with pytest.raises(PearlError, match=message):
        plan(text)


def test_instances_replace_maps_and_tasks(plan, instances):
    office, taxi, cart = plan(
        "seeds: 1\ndomains: {office: , taxi: {tasks: 3}, cart: {env: {id: CartPole-v1}}}", instances=instances
    )
    assert office.files[config_of(office)["env"]["map"]] == (instances / "office.cfg").read_bytes()
    theirs = yaml.safe_load((instances / "streams" / "taxi.yaml").read_text())
    stream = config_of(taxi)["stream"]
    assert (stream["tasks"], stream["budget"]) == (theirs["tasks"][:3], theirs["budget_per_task"])
    assert (office.on_instance, taxi.on_instance, cart.on_instance) == (True, True, False)


def test_a_folder_without_instances_is_refused(plan, tmp_path):
    with pytest.raises(PearlError, match="has no tasks.yaml"):
        plan("domains: [office]", instances=tmp_path)


@pytest.mark.parametrize(("count", "ranks"), [(1, (1, 1)), (8, (1, 8)), (9, (2, 8)), (10, (2, 9)), (100, (40, 61))])
def test_the_interval_is_the_sign_test_s(count, ranks):
    assert spread(range(count, 0, -1)) == ((count + 1) / 2, *ranks)


def test_a_seed_that_never_solves_counts_against_the_median():
    steps = [1000, math.inf, 3000]
    cell = {seed: Outcome(figures={"steps_to_solve": each}, curve={}) for seed, each in enumerate(steps)} | {3: None}
    row = summary_table({("office", "td"): cell}, ["steps_to_solve"])[1]
    assert row == ["office", "td", "3 of 4", "3,000 (1,000 to never)", "2", "never"]


def test_the_seeds_count_up_from_the_first(plan):
    early, late = plan("domains: [office]", seeds=2), plan("domains: [office]", seeds=2, first_seed=100)
    assert [trial.seed for trial in early + late] == [0, 1, 100, 101]
    assert len({trial.key for trial in early + late}) == 4
