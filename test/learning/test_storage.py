import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete, Tuple
from toy_envs import Corridor, Quiz, box, contents, short_office

from pearl_ros import Pearl
from pearl_ros.errors import PearlError
from pearl_ros.learning.storage import FORMAT_VERSION


@pytest.fixture
def saved(learner, tmp_path):
    path = tmp_path / "mon agent é.pearl"
    Pearl(Corridor(), learner=learner).learn(300).save(path)
    return path


def rewrite(path, header=None, **changed):
    with np.load(path) as stored:
        arrays = dict(stored)
    text = json.dumps(json.loads(arrays["header"].tobytes()) | (header or {}))
    with path.open("wb") as file:
        np.savez(file, **arrays | changed | {"header": np.frombuffer(text.encode(), np.uint8)})


@pytest.mark.parametrize("refinement", ["flexible", "uniform"])
@pytest.mark.parametrize("make", [short_office, Corridor])
def test_a_save_and_a_load_between_two_calls_change_nothing(learner, refinement, make, tmp_path):
    straight = Pearl(make(), 4, learner=learner, refinement=refinement).learn(4321)
    straight.save(tmp_path / "half")
    resumed = Pearl.load(tmp_path / "half", env=make())
    assert contents(resumed) == contents(straight) and resumed.settings == straight.settings
    assert contents(resumed.learn(4321)) == contents(straight.learn(4321))


def test_an_untrained_agent_with_infinite_bounds_and_slots_comes_back(learner, tmp_path):
    env = Quiz(box(-np.inf, np.inf), action_space=Tuple([Discrete(2), box(0, 1, (3,))]))
    agent = Pearl(env, learner=learner, action_slots={"kick": [2, 0], "wait": []})
    agent.save(tmp_path / "new")
    assert Pearl.load(tmp_path / "new").signature == agent.signature
    assert repr(Pearl.load(tmp_path / "new", env).policy()([0.5])) == repr(agent.policy()([0.5]))


def test_without_an_environment_an_agent_answers_but_does_not_train(saved):
    agent = Pearl.load(saved)
    assert agent.policy()([0.5, 0])[0] == Pearl.load(saved, Corridor()).policy()([0.5, 0])[0]
    with pytest.raises(PearlError, match="loaded without an environment"):
        agent.learn(1)


def test_another_environment_is_refused_with_the_difference(saved):
    with pytest.raises(PearlError, match=r"2 variables \(state_0, state_1\) against 4 \(x, y"):
        Pearl.load(saved, short_office())


def test_a_truncated_file_is_refused_by_name(saved):
    whole = saved.read_bytes()
    for length in np.linspace(0, len(whole) - 1, 30).astype(int):
        saved.write_bytes(whole[:length])
        with pytest.raises(PearlError, match=r"mon agent é\.pearl: it is truncated"):
            Pearl.load(saved)


def test_a_flipped_bit_is_refused_by_name_unless_it_changes_nothing(saved):
    whole, expected, rng, refused = saved.read_bytes(), contents(Pearl.load(saved)), np.random.default_rng(0), 0
    for position in rng.integers(len(whole), size=150).tolist():
        damaged = bytearray(whole)
        damaged[position] ^= 1 << rng.integers(8)
        saved.write_bytes(damaged)
        try:
            assert contents(Pearl.load(saved)) == expected
        except PearlError as error:
            assert saved.name in str(error)
            refused += 1
    assert refused > 75


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format_version": FORMAT_VERSION + 1}, "newer than .* Upgrade"),
        ({"kind": "CHiRP"}, "holds a CHiRP agent, not a PEARL agent"),
        ({"steps": "many"}, "corrupt"),
        ({"signature": {"variables": [], "labels": []}}, ""),
        ({"settings": {"learner": "os.system"}}, "unknown learner"),
    ],
)
def test_an_unfit_header_is_refused_by_name(saved, header, message):
    rewrite(saved, header)
    with pytest.raises(PearlError, match=rf"é\.pearl: .*{message}"):
        Pearl.load(saved)


def test_sound_files_with_unsound_arrays_never_reach_a_kernel(saved):
    """Kernels check no index, so each of these must be refused, or harmless to learn on from."""
    whole = saved.read_bytes()
    with np.load(saved) as stored:
        arrays = {name: stored[name] for name in stored.files if name != "header"}
    for name, array in arrays.items():
        wrong = [
            np.zeros(0),
            array[None, None],
            *(np.full_like(array, value) for value in (-(10**9), 10**9) if array.dtype == np.int64),
        ]
        for replacement in wrong:
            saved.write_bytes(whole)
            rewrite(saved, **{name: replacement})
            try:
                agent = Pearl.load(saved, Corridor())
            except PearlError as error:
                assert saved.name in str(error)
            else:
                assert agent.learn(100).steps == 400


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("inside", [False, True], ids=["a pickle", "a pickle in the archive"])
def test_a_pickle_is_refused_and_never_run(saved, tmp_path, inside):
    trap = Trap(tmp_path / "sprung")
    if inside:
        rewrite(saved, extra=np.array([trap]))
    else:
        saved.write_bytes(pickle.dumps(trap))
    with pytest.raises(PearlError, match=r"é\.pearl: .*not a saved agent"):
        Pearl.load(saved)
    assert not trap.path.exists()


def test_an_array_that_claims_to_be_enormous_is_refused(saved):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (2**50,)})
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("extra.npy", claim.getvalue())
    with pytest.raises(PearlError, match="corrupt"):
        Pearl.load(saved)


@pytest.mark.parametrize(("name", "message"), [("absent", "No such file"), (".", "Is a directory")])
def test_a_wrong_path_is_named(tmp_path, name, message):
    with pytest.raises(PearlError, match=f"{tmp_path.name}.*{message}"):
        Pearl.load(tmp_path / name)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    before, agent = saved.read_bytes(), Pearl.load(saved, Corridor()).learn(10)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        agent.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]
