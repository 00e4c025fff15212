"""Checkpoints as training leaves them: wrapped, normed, pickled or in JSON."""

import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from checkpoints import (
    assert_computes,
    convert_file,
    convert_tensors,
    named,
    random_tensors,
    refuse_file,
    refuse_tensors,
)

DENSE = random_tensors(weight=(3, 5), bias=3)


def dense(x):
    return x @ DENSE["weight"].T + DENSE["bias"]


@pytest.mark.parametrize(
    "stored", ["module.fc", "_orig_mod.module.fc", "state_dict.model.fc", "fc.module"]
)
def test_wrappers_may_be_left_out_or_given(stored):
    for prefix in "fc", stored:
        convert_tensors(named(stored + ".{}", DENSE), f"linear:{prefix}")
        assert_computes(dense, 5)


def test_a_prefix_that_fits_two_wrappers_is_refused():
    both = named("module.fc.{}", DENSE) | named("model.fc.{}", DENSE)
    assert 'may mean "model.fc" or "module.fc"' in refuse_tensors(both, "linear:fc")
    convert_tensors(both | named("fc.{}", {"weight": -DENSE["weight"]}), "linear:fc")
    assert_computes(lambda x: -x @ DENSE["weight"].T, 5)


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        (random_tensors(weight_v=(3, 5)), 'no tensor "weight_g"'),
        (random_tensors(weight_v=(3, 5), weight_g=(5, 1)), "no weight norm"),
        ({"weight_v": np.zeros((3, 5)), "weight_g": np.ones((3, 1))}, "norm of zero"),
    ],
)
def test_a_weight_norm_that_is_not_whole(tensors, cause):
    assert cause in refuse_tensors(tensors, "linear")


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_lists_in_json(start):
    state = {f"fc.{name}": x.tolist() for name, x in DENSE.items()}
    text = json.dumps({"about": {"size": 3, "tags": ["a"]}, "state_dict": state})
    Path("c.json").write_text(start + text, encoding="utf-8")
    convert_file("c.json", "linear:fc")
    assert_computes(dense, 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"weight": [[1, 2], [3]]}', "equally many numbers"),
        ('{"weight": [[1, 2], [3, 1e300]]}', "infinite"),
        ('{"weight": [[1, 2]', "not valid JSON"),
        ('{"weight": ' + "[" * 100000, "past the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_json_that_is_no_checkpoint(text, cause):
    Path("c.json").write_text(text)
    assert cause in refuse_file("c.json", "linear")


def write_archive(contents):
    with zipfile.ZipFile("c.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("c/data.pkl", contents)


def test_nothing_in_a_pickle_is_executed():
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("executed",)

    write_archive(pickle.dumps({"weight": Trap()}, protocol=2))
    assert "holds no tensors" in refuse_file("c.pt", "linear")
    Path("c.pt").write_bytes(pickle.dumps(Trap()))
    assert "not one from torch.save" in refuse_file("c.pt", "linear")
    assert not Path("executed").exists()


def doubled(times):
    shared = []
    for _ in range(times):
        shared = [shared, shared]
    return pickle.dumps(shared, protocol=2)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"\x80\x02" + b"N" * 2**22, "past the limit"),
        (b"\x80\x02N" + b"\x85" * 10000 + b".", "nested too deeply"),
        (doubled(50), "too large once it is expanded"),
        (b"\x80\x02h\x07.", "refers to a value that it lacks"),
        (b"\x80\x02X\xff\xff\xff\xff", "ends too soon"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pickle_past_the_limits(contents, cause):
    write_archive(contents)
    assert cause in refuse_file("c.pt", "linear")
