"""Files written by NumPy itself."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from driver import convert, fail, run, stored_weights, succeed, uniform


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8"])
def test_every_layout_gives_the_same_model(version, order, dtype):
    weights = uniform(5, 7).astype(dtype, order=order)
    convert(weights.astype("<f4", order="C"), "--dtype", "float32")
    with Path("other.npy").open("wb") as file:
        np.lib.format.write_array(file, weights, version)
    succeed("convert", "other.npy", "-o", "other.smm", "--dtype", "float32")
    assert Path("other.smm").read_bytes() == Path("m.smm").read_bytes()


@pytest.mark.parametrize(
    "descr",
    ["=f4", "f4", "|f4", "f", ">f", "<d", "=f8", "e", "float32", "half", "double"],
)
def test_any_spelling_of_a_float_type(descr):
    weights = uniform(3, 4).astype(descr)
    with Path("w.npy").open("wb") as file:
        header = {"descr": descr, "fortran_order": False, "shape": weights.shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(weights.tobytes())
    succeed("convert", "w.npy", "-o", "m.smm", "--dtype", "float32")
    np.testing.assert_array_equal(stored_weights(), np.load("w.npy"))


def test_output_is_what_numpy_would_write():
    convert(uniform(3, 4))
    expected = io.BytesIO()
    np.save(expected, run(uniform(2, 4)))
    assert Path("y.npy").read_bytes() == expected.getvalue()


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        ("<i4", '"<i4"'),
        ("bool", '"|b1"'),
        ("<c8", '"<c8"'),
        ("object", "pickled objects"),
        ([("a", "f4"), ("b", "f4")], "structured"),
    ],
)
def test_other_dtypes_get_the_fix(dtype, cause):
    np.save("w.npy", np.zeros((2, 2), dtype))
    message = fail("convert", "w.npy", "-o", "m.smm")
    assert "w.npy: " in message
    assert cause in message
    assert "astype(np.float32)" in message


def test_other_containers_get_the_fix():
    np.savez("w.npz", uniform(2, 2))
    Path("w.pkl").write_bytes(pickle.dumps(uniform(2, 2)))
    np.savetxt("w.txt", uniform(2, 2))
    convert(uniform(2, 2))
    for name, cause in [("w.npz", "zip"), ("w.pkl", "pickle"), ("w.txt", "")]:
        message = fail("convert", "w.npy", "--bias", name, "-o", "m.smm")
        assert f"{name}: not a .npy file" in message
        assert cause in message
        assert "np.save(" in message
    assert "w.txt: not a .onnx, " in fail("convert", "w.txt", "-o", "m.smm")


@pytest.mark.parametrize(
    ("shape", "cause"), [((4, 4), "truncated"), ((10**9, 10**9), "too large")]
)
def test_a_header_without_its_data(shape, cause):
    with Path("w.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    message = fail("convert", "w.npy", "-o", "m.smm")
    assert "w.npy: " in message
    assert cause in message
