"""Several inputs and outputs, which travel in .npz files."""

import numpy as np
import pytest
from driver import FORMAT_1_MODEL, convert, fail, run, succeed, uniform

RUN = ["run", FORMAT_1_MODEL, "--input", "x.npz", "--output", "y.npz"]
AUDIO, GAIN = uniform(3, 5), uniform(3, 2)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_go_by_name_not_by_order(save):
    expected = run(np.hstack([AUDIO, GAIN]), model=FORMAT_1_MODEL)
    save("x.npz", gain=GAIN.astype(float, order="F"), audio=AUDIO.reshape(3, 1, 5))
    succeed(*RUN)
    with np.load("y.npz") as outputs:
        assert list(outputs) == ["mask", "level"]
        np.testing.assert_array_equal(outputs["mask"], expected[:, :2])
        np.testing.assert_array_equal(outputs["level"], expected[:, 2:])


@pytest.mark.parametrize("steps", [0, 2])
def test_a_lone_port_may_be_named_too(steps):
    convert(uniform(3, 4))
    np.savez("x.npz", input=uniform(steps, 4))
    succeed("run", "m.smm", *RUN[2:])
    with np.load("y.npz") as outputs:
        np.testing.assert_array_equal(outputs["output"], run(uniform(steps, 4)))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({}, 'no array "gain". The model takes input "audio", input "gain"'),
        ({"gain": GAIN, "memory": GAIN}, 'array "memory" is not an input'),
        ({"gain": GAIN[:2]}, 'array "gain" has 2 steps, but array "audio" has 3'),
        ({"gain": AUDIO}, 'array "gain": the shape [3, 5] gives 5 values'),
        ({"gain": GAIN.astype("<c8")}, 'array "gain": it has dtype "<c8"'),
        ({"gain": GAIN * [[1], [np.nan], [1]]}, 'array "gain": step 1: value 0 is NaN'),
    ],
)
def test_bad_arrays(arrays, cause):
    np.savez("x.npz", audio=AUDIO, **arrays)
    message = fail(*RUN)
    assert "x.npz: " in message
    assert cause in message
