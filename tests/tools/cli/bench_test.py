"""What bench prints. The timer's arithmetic is in step_timer_test.cc."""

import json
import re

import numpy as np
import pytest
from checkpoints import convert_tensors, torch_layer
from driver import convert, fail, succeed, uniform


def test_json_gives_the_isa_and_threads_in_use():
    convert(uniform(4, 4))
    times = json.loads(
        succeed("bench", "m.smm", "--json", "--threads", 8, isa="scalar")
    )
    assert (times["isa"], times["threads"]) == ("scalar", 1)
    assert (
        0 < times["min_us"] <= times["median_us"] <= times["p99_us"] <= times["max_us"]
    )
    assert times["samples"] >= 1
    assert times["steps_per_sample"] >= 1


def test_exact_threads_and_the_share_of_each_layer():
    tensors = torch_layer("gru", 4, 8) | {"out.weight": uniform(2, 8)}
    convert_tensors(tensors, "gru,linear:out")
    flags = ["--json", "--threads", 2, "--exact-threads"]
    result = json.loads(succeed("bench", "m.smm", *flags))
    assert result["threads"] == 2
    assert sum(layer["share"] for layer in result["layers"]) == pytest.approx(1)
    last = result["layers"][-1]
    assert (last["name"], last["operation"]) == ("out", "linear")


def test_table():
    convert(uniform(4, 4))
    times, shares = succeed("bench", "m.smm").split("\n\n")
    assert re.match(r"median +p99 .*\n[\d.]+ us +[\d.]+ us ", times)
    assert shares == "layer   operation  share\nlinear  linear     100.0%\n"


def test_a_model_that_overflows_is_not_timed():
    np.save("b.npy", np.full(2, np.finfo(np.float32).max))
    convert(np.array([[3e38], [-3e38]]), "--bias", "b.npy")
    assert "m.smm: the output overflows" in fail("bench", "m.smm")
