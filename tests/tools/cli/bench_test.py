"""What bench prints. The timer's arithmetic is in step_timer_test.cc."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from checkpoints import convert_tensors, torch_layer
from driver import call, convert, fail, succeed, uniform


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


def spans_by_worker(trace):
    events = trace["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    spans = [event for event in events if event["ph"] == "X"]
    return {names[tid]: [s for s in spans if s["tid"] == tid] for tid in names}


def test_a_trace_has_each_workers_compute_and_wait_spans():
    odd = 'a"\\\n<é>'
    tensors = {f"{odd}.weight": uniform(128, 64), "out.weight": uniform(128, 128)}
    convert_tensors(tensors, f"linear:{odd},linear:out")
    flags = ["--threads", 2, "--exact-threads", "--trace", "t.json", "--json"]
    assert json.loads(succeed("bench", "m.smm", *flags))["threads"] == 2
    workers = spans_by_worker(json.loads(Path("t.json").read_text()))
    assert sorted(workers) == ["worker 0", "worker 1"]

    steps = [span for span in workers["worker 0"] if span["cat"] == "step"]
    assert [span["name"] for span in steps[:2]] == ["step 0", "step 1"]
    middle = [
        ("compute", odd),
        ("announce", "announce"),
        ("wait", "wait for rows"),
        ("compute", "out"),
    ]
    for worker, step in [
        ("worker 0", [*middle, ("wait", "wait for the end")]),
        ("worker 1", [("wait", "wait for the step"), *middle]),
    ]:
        spans = [span for span in workers[worker] if span["cat"] != "step"]
        assert [(span["cat"], span["name"]) for span in spans] == step * len(steps)
        edges = [t for s in spans for t in (s["ts"], s["ts"] + s["dur"])]
        assert np.diff([0, *edges]).min() > -1e-6
        assert {s["args"]["operation"] for s in spans if "args" in s} == {"linear"}


def test_a_trace_on_standard_output_is_alone_there():
    convert(uniform(4, 4))
    result = call("bench", "m.smm", "--trace", "/dev/stdout")
    (spans,) = spans_by_worker(json.loads(result.stdout)).values()
    assert {span["cat"] for span in spans} == {"step", "compute"}
    assert result.stderr.startswith(b"median")


@pytest.mark.parametrize("path", ["m.smm", "missing/t.json", "."])
def test_a_trace_that_cannot_be_written(path):
    convert(uniform(4, 4))
    assert f"sparse-matmul: {path}: " in fail("bench", "m.smm", "--trace", path)
