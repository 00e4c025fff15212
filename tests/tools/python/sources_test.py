"""Weights that convert takes from memory."""

from pathlib import Path

import numpy as np
import pytest
from driver import convert, snr_db, succeed, uniform
from samples import LAYERS, STATE_DICT, finish, model_of, oracle, start_python

import sparse_matmul as sm

# Multiples of 1/64, which even bfloat16 holds exactly, half of them zero.
WEIGHTS = np.maximum(np.round(64 * uniform(24, 20)), 0) / 64
INPUTS = uniform(10, 5)


@pytest.fixture
def sparse():
    return pytest.importorskip("scipy.sparse")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def bytes_of(source, **options):
    sm.convert(source, "python.smm", quiet=True, **options)
    return Path("python.smm").read_bytes()


def commands_bytes(weights):
    convert(weights)
    return Path("m.smm").read_bytes()


@pytest.mark.parametrize(
    "weights",
    [
        WEIGHTS,
        WEIGHTS.astype(np.float16),
        WEIGHTS.astype(">f8"),
        WEIGHTS.astype(np.longdouble),
        np.asfortranarray(WEIGHTS),
        WEIGHTS[::-1].copy()[::-1],
        np.repeat(WEIGHTS, 3, axis=1)[:, ::3],
        np.ma.masked_invalid(WEIGHTS),
        WEIGHTS.tolist(),
    ],
)
def test_a_matrix_in_any_form(weights):
    assert bytes_of(weights) == commands_bytes(WEIGHTS)


def test_a_matrix_and_its_bias_against_numpy():
    bias, inputs = uniform(24), uniform(7, 20)
    outputs = model_of(WEIGHTS, bias=bias, dtype="float32").stream().run(inputs)
    assert snr_db(inputs.astype(float) @ WEIGHTS.T + bias, outputs) > 120


@pytest.mark.parametrize("kind", ["matrix", "array"])
@pytest.mark.parametrize("form", ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"])
def test_a_sparse_matrix(sparse, form, kind):
    weights = getattr(sparse, f"{form}_{kind}")(WEIGHTS)
    assert bytes_of(weights) == commands_bytes(WEIGHTS)
    expected = bytes_of({"weight": WEIGHTS}, layers="linear")
    assert bytes_of({"weight": weights}, layers="linear") == expected


def test_repeated_entries_of_a_sparse_matrix_add_up(sparse):
    weights = sparse.coo_matrix(([1.0, 2, 4], ([0, 0, 1], [1, 1, 0])), shape=(2, 3))
    assert bytes_of(weights) == commands_bytes(np.array([[0.0, 3, 0], [4, 0, 0]]))


def test_a_huge_sparse_matrix_is_never_made_dense(sparse):
    with pytest.raises(ValueError, match=r"^source: the shape is \[1000000, 1000000\]"):
        bytes_of(sparse.coo_matrix((10**6, 10**6)))
    with pytest.raises(ValueError, match=r"^source\['weight'\]: the shape is"):
        bytes_of({"weight": sparse.coo_matrix((10**6, 10**6))}, layers="linear")


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (uniform(4), ValueError, "^source: weights must be 2-D"),
        (uniform(0, 4), ValueError, "^source: the shape is"),
        (np.broadcast_to(1.0, (10**6, 10**6)), ValueError, "^source: the shape is"),
        ([[1, 2], [3]], ValueError, "^source: "),
        ([[1, np.nan]], ValueError, r"^source: the value at \[0, 1\] is NaN"),
        ([[1, 1e300]], ValueError, "^source: a value is too large for float32"),
        (np.ma.masked_equal(WEIGHTS, 0), ValueError, "^source has masked values"),
        (WEIGHTS * 1j, TypeError, "real numbers, not complex64"),
        (None, TypeError, "a path, a matrix or a state dict, not NoneType"),
        ({}, ValueError, "^source: it holds no tensors"),
        ({"a.b": WEIGHTS, "a": {"b": WEIGHTS}}, ValueError, "two entries are named"),
    ],
)
def test_a_bad_source(source, error, message):
    with pytest.raises(error, match=message):
        bytes_of(source)


def test_a_state_dict_against_numpy_and_the_command():
    outputs = model_of(STATE_DICT, layers=LAYERS, dtype="float32").stream().run(INPUTS)
    assert snr_db(oracle(INPUTS), outputs) > 100
    np.savez("c.npz", **STATE_DICT)
    succeed("convert", "c.npz", "-o", "m.smm", "--layers", LAYERS)
    with np.load("c.npz") as lazy:
        for tensors in (STATE_DICT, lazy):
            assert bytes_of(tensors, layers=LAYERS) == Path("m.smm").read_bytes()


def test_a_training_checkpoint_with_other_things_in_it(capsys):
    others = {"epoch": 3, "name": "run", "steps": np.int64(9), "groups": [{}], 0: None}
    others |= {"best": np.finfo(np.float64).max, "log": np.zeros(2, "i4,f4")}
    sm.convert({"model": {"weight": WEIGHTS}} | others, "m.smm", layers="linear:model")
    report = capsys.readouterr().out
    for name in others:
        assert f'Not used: tensor "{name}".' in report


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int64])
def test_integer_weights_are_refused_in_every_form(sparse, dtype):
    weights = np.eye(4, dtype=dtype)
    np.save("w.npy", weights)
    for source, options in (
        (weights, {}),
        (sparse.csr_matrix(weights), {}),
        ("w.npy", {}),
        ({"weight": weights}, {"layers": "linear"}),
        (np.eye(4), {"bias": weights[0]}),
    ):
        with pytest.raises(ValueError, match="dtype"):
            bytes_of(source, **options)


def test_a_list_of_whole_numbers_is_read_as_floats():
    assert bytes_of([[1, 0], [0, 1]]) == commands_bytes(np.eye(2))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_pruned_weights_are_multiplied_by_their_mask(dtype):
    mask = uniform(24, 20)[::-1] > 0
    pruned = {"weight_orig": WEIGHTS, "weight_mask": mask.astype(dtype)}
    expected = bytes_of({"weight": WEIGHTS * mask}, layers="linear")
    assert bytes_of(pruned, layers="linear") == expected


def test_neither_scipy_nor_torch_is_imported():
    code = """
        import sys
        sm.convert({"weight": np.eye(4)}, "m.smm", layers="linear", quiet=True)
        sm.convert(np.eye(4), "m.smm", quiet=True)
        sm.load("m.smm").stream().step([1, 2, 3, 4])
        print({"scipy", "torch"} & sys.modules.keys())
    """
    assert finish(start_python(code)) == (0, "set()\n", "")


def test_a_tensor_in_any_form(torch):
    expected = commands_bytes(WEIGHTS)
    tensor = torch.tensor(WEIGHTS)
    for weights in (
        torch.nn.Parameter(tensor),
        tensor.bfloat16(),
        tensor.double().T.contiguous().T,
        tensor.to_sparse(),
    ):
        assert bytes_of(weights) == expected


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_pruned_module_against_torch(torch, dtype):
    from torch.nn.utils import prune

    torch.manual_seed(0)
    nn = torch.nn
    net = nn.Sequential(
        nn.Linear(5, 16), nn.BatchNorm1d(16), nn.ELU(), nn.Linear(16, 3)
    )
    net(torch.randn(30, 5))  # Moves the running statistics.
    prune.l1_unstructured(net[0], "weight", 0.5)
    tensors = net.to(getattr(torch, dtype)).state_dict(keep_vars=True)
    layers = "linear:0,batch_norm:1,elu,linear:3"
    stream = model_of(tensors, layers=layers, dtype=torch.float32).stream()
    inputs = torch.tensor(INPUTS, dtype=torch.float64, requires_grad=True)
    expected = net.double().eval()(inputs).detach().numpy()
    assert snr_db(expected, stream.run(inputs)) > 100


def test_a_module_is_not_a_state_dict(torch):
    with pytest.raises(TypeError, match=r"Pass its state_dict\(\)"):
        bytes_of(torch.nn.Linear(2, 2))


def test_a_saved_state_dict_opens_by_its_path_or_once_loaded(torch):
    torch.save({"weight": torch.tensor(WEIGHTS)}, "m.pt")
    expected = bytes_of({"weight": WEIGHTS}, layers="linear")
    assert bytes_of("m.pt", layers="linear") == expected
    assert bytes_of(torch.load("m.pt"), layers="linear") == expected
