"""An output holds the format that its name stands for, or is refused."""

import io

import numpy as np
import pytest
from driver import call, convert, fail, run, succeed, uniform

RUN = ["run", "m.smm", "--input", "x.npy", "--output"]


@pytest.fixture
def outputs():
    convert(uniform(3, 4))
    return run(uniform(2, 4))


@pytest.mark.parametrize("name", ["Y.NPZ", "y.Npz", "y.npy.npz", ".npz"])
def test_an_archive(outputs, name):
    succeed(*RUN, name)
    with np.load(name) as archive:
        np.testing.assert_array_equal(archive["output"], outputs)


@pytest.mark.parametrize("name", ["Y.NPY", "y.npz.npy", "y", "./y"])
def test_an_array(outputs, name):
    succeed(*RUN, name)
    np.testing.assert_array_equal(np.load(name), outputs)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_standard_output_gets_an_array(outputs, name):
    piped = call(*RUN, name).stdout
    np.testing.assert_array_equal(np.load(io.BytesIO(piped)), outputs)


@pytest.mark.usefixtures("outputs")
@pytest.mark.parametrize("name", ["y.csv", "Y.AU", "y.npy.gz", "y.raw", "y.xyz"])
def test_run_refuses_any_other_extension(name):
    message = fail(*RUN, name)
    assert f"{name}: " in message
    assert ".npy or .npz" in message
