"""Random chains of layers, against ONNX Runtime on the whole sequence.

SPARSE_MATMUL_RANDOM_GRAPHS may name a folder that random_graphs.py has written.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from driver import run, snr_db
from onnx_fixtures import TESTDATA, convert, inspect

FOLDER = Path(os.environ.get("SPARSE_MATMUL_RANDOM_GRAPHS", TESTDATA))


def graphs(kind):
    paths = sorted(FOLDER.glob(f"{kind}_[0-9]*.onnx"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@graphs("step")
def test_within_a_step(path):
    arrays = np.load(path.with_suffix(".npz"))
    convert(path, "--time-axis", "x=none")
    assert snr_db(arrays["y"].reshape(1, -1), run(arrays["x"].reshape(1, -1))) > 100


@graphs("time")
def test_along_time(path):
    arrays = np.load(path.with_suffix(".npz"))
    (x,), (y,) = arrays["x"], arrays["y"]
    convert(path, "--time-axis", "x=2")
    facts = inspect()
    hop = facts["inputs"][0]["size"] // x[:, 0].size
    steps = np.stack(np.split(x, x.shape[1] // hop, axis=1))
    outputs = run(steps.reshape(len(steps), -1))
    outputs = outputs.reshape(len(steps), y.shape[0], -1, y.shape[2])
    late = facts["latency"] * outputs.shape[2]
    assert late == pytest.approx(round(late))
    streamed = np.concatenate(list(outputs), axis=1)[:, round(late) :]
    assert streamed.shape[1] > 0
    assert snr_db(y[:, : streamed.shape[1]], streamed) > 100
