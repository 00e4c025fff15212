"""Loading and running models."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from driver import FORMAT_1_MODEL, run, snr_db, uniform
from numpy.testing import assert_array_equal
from samples import LAYERS, STATE_DICT, model_of, oracle

import sparse_matmul as sm

# Multiples of 1/64, which float16 holds exactly. They outlast a piece of a run.
INPUTS = np.round(64 * uniform(150, 5)) / 64


@pytest.fixture
def model():
    """In a type that gives the same bits on any threads and in a batch."""
    return model_of(STATE_DICT, layers=LAYERS, dtype="fixed16")


@pytest.fixture
def expected(model):
    return run(INPUTS)


def misaligned(array):
    memory = np.zeros(array.nbytes + 1, np.uint8)
    shifted = memory[1:].view(np.float32).reshape(array.shape)
    shifted[...] = array
    return shifted


def read_only(array):
    return np.frombuffer(array.tobytes(), np.float32).reshape(array.shape)


def test_a_model_describes_itself():
    model = sm.load(FORMAT_1_MODEL)
    assert model.inputs == (sm.Port("audio", 5, 0), sm.Port("gain", 2, 5))
    assert [port.name for port in model.outputs] == ["mask", "level"]
    assert model.input_size == 7
    assert model.output_size == run(uniform(1, 7), model=FORMAT_1_MODEL).shape[1]
    assert "{'audio': 5, 'gain': 2} -> {'mask': 2, " in repr(model)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_loading_from_memory(expected, kind):
    stream = sm.load(kind(Path("m.smm").read_bytes())).stream()
    assert_array_equal(stream.run(INPUTS), expected)


def test_what_cannot_be_loaded(model):
    Path("cut.smm").write_bytes(Path("m.smm").read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"^cut\.smm: "):
        sm.load("cut.smm")
    with pytest.raises(ValueError, match="model"):
        sm.load(b"")
    with pytest.raises(FileNotFoundError, match=r"absent\.smm"):
        sm.load("absent.smm")
    with pytest.raises(IsADirectoryError):
        sm.load(".")
    with pytest.raises(TypeError, match="source must be a path, not int"):
        sm.load(0)


@pytest.mark.parametrize("threads", [1, 3])
def test_run_and_step_agree_with_numpy_and_the_command(model, expected, threads):
    stream = model.stream(threads, exact_threads=True)
    assert stream.threads == threads
    outputs = stream.run(INPUTS)
    assert outputs.dtype == np.float32
    assert snr_db(oracle(INPUTS), outputs) > 60
    assert_array_equal(outputs, expected)
    stream.reset()
    assert_array_equal([stream.step(x) for x in INPUTS], expected)


def test_state_is_carried_between_calls(model, expected):
    stream = model.stream()
    parts = [stream.run(part) for part in np.split(INPUTS, [0, 1, 9, 9, 80])]
    assert_array_equal(np.concatenate(parts), expected)


@pytest.mark.parametrize("start", [sm.Model.stream, sm.Model.batch])
def test_cuda_never_falls_back_to_the_cpu(model, start, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(ValueError, match="block='2:4' and dtype="):
        start(model, 1, device="cuda")
    with pytest.raises(ValueError, match="not 'gpu'"):
        start(model, 1, device="gpu")
    two_four = model_of(uniform(32, 32), block="2:4", dtype="bfloat16")
    with pytest.raises(RuntimeError, match="CUDA"):
        start(two_four, 1, device="cuda")


@pytest.mark.parametrize("threads", [0, -1, 5000])
def test_a_bad_number_of_threads(model, threads):
    with pytest.raises(ValueError, match=f"threads, not {threads}"):
        model.stream(threads)


@pytest.mark.parametrize(
    "inputs",
    [
        INPUTS.astype(np.float16),
        INPUTS.astype(np.float64),
        INPUTS.astype(np.longdouble),
        INPUTS.astype(">f4"),
        np.asfortranarray(INPUTS),
        np.asfortranarray(INPUTS, ">f8"),
        INPUTS[::-1, ::-1].copy()[::-1, ::-1],
        np.repeat(INPUTS, 2, axis=1)[:, ::2],
        INPUTS.reshape(-1, 1, 5),
        misaligned(INPUTS),
        read_only(INPUTS),
        INPUTS.view(np.recarray),
        INPUTS.tolist(),
    ],
)
def test_inputs_in_any_form(model, expected, inputs):
    assert_array_equal(model.stream().run(inputs), expected)
    stream = model.stream()
    assert_array_equal([stream.step(x) for x in inputs], expected)


def test_a_step_with_two_axes_is_read_in_c_order():
    stream = model_of(np.eye(6), dtype="float32").stream()
    x = np.asfortranarray(uniform(2, 3))
    assert_array_equal(stream.step(x), x.ravel())
    assert_array_equal(stream.run(x.ravel()), x.reshape(1, 6))


def test_a_model_of_one_input_takes_numbers():
    stream = model_of([[2.0], [3.0]], dtype="float32").stream()
    assert_array_equal(stream.step(0.5), [1, 1.5])
    assert_array_equal(stream.run([1, 2, 4]), [[2, 3], [4, 6], [8, 12]])


@pytest.mark.parametrize(
    "out",
    [
        np.zeros((150, 3), np.float32),
        np.zeros((150, 3), np.float32, order="F"),
        np.zeros((150, 3), np.float64),
        np.zeros((150, 3), ">f4"),
        misaligned(np.zeros((150, 3), np.float32)),
    ],
)
def test_outputs_in_any_form(model, expected, out):
    assert model.stream().run(INPUTS, out=out) is out
    assert_array_equal(out, expected)
    out[...] = 0
    stream = model.stream()
    for x, row in zip(INPUTS, out, strict=True):
        assert stream.step(x, out=row) is row
    assert_array_equal(out, expected)


def test_the_output_may_overlap_the_input():
    stream = model_of(np.eye(4)[::-1], dtype="float32").stream()
    values = uniform(100, 4)
    memory = values.copy()
    stream.run(memory[:-1], out=memory[1:])
    assert_array_equal(memory[1:], values[:-1, ::-1])
    stream.step(memory[0], out=memory[0])
    assert_array_equal(memory[0], values[0, ::-1])


@pytest.mark.parametrize(
    ("method", "x", "out", "error", "message"),
    [
        ("step", uniform(4), None, ValueError, "gives 4 values, but a step takes 5"),
        ("step", uniform(2, 5), None, ValueError, "gives 10 values"),
        ("step", None, None, TypeError, "real numbers, not NoneType"),
        ("step", ["1"] * 5, None, TypeError, "real numbers, not list"),
        ("step", uniform(5) * 1j, None, TypeError, "real numbers, not complex64"),
        ("step", uniform(5), uniform(4), ValueError, r"\(4,\) instead of \(3,\)"),
        ("step", uniform(5), uniform(3, 1), ValueError, r"instead of \(3,\)"),
        ("step", uniform(5), read_only(uniform(3)), ValueError, "out is read-only"),
        ("step", uniform(5), np.zeros(3, np.int32), TypeError, "array of floats"),
        ("step", uniform(5), [0, 0, 0], TypeError, "array of floats"),
        ("run", uniform(5, 2), None, ValueError, "2 values a row, but the model takes"),
        ("run", uniform(10), None, ValueError, "10 values a row"),
        ("run", 1.0, None, ValueError, "1 values a row"),
        ("run", uniform(2, 5), uniform(3, 2), ValueError, r"instead of \(2, 3\)"),
    ],
)
def test_a_refused_call_leaves_the_state_alone(model, method, x, out, error, message):
    stream = model.stream()
    with pytest.raises(error, match=message):
        getattr(stream, method)(x, out=out)
    assert not stream.save_state().any()


def test_named_inputs_give_named_outputs():
    model = sm.load(FORMAT_1_MODEL)
    audio, gain = uniform(6, 5), uniform(6, 2)
    expected = run(np.hstack([audio, gain]), model=FORMAT_1_MODEL)
    named = {"gain": np.asfortranarray(gain), "audio": np.asfortranarray(audio, float)}
    outputs = model.stream().run(named)
    assert list(outputs) == ["mask", "level"]
    assert_array_equal(outputs["mask"], expected[:, :2])
    assert_array_equal(outputs["level"], expected[:, 2:])
    first = model.stream().step({"gain": gain[0], "audio": audio[:1]})
    assert_array_equal(first["level"], expected[0, 2:])
    assert_array_equal(model.batch(6).step(named)["mask"][0], expected[0, :2])


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ({}, r"keys \['audio'\], but the model takes \['audio', 'gain'\]"),
        ({"gain": uniform(3, 2), "more": 0}, "but the model takes"),
        ({"gain": uniform(2, 2)}, r"x\['gain'\] has 2 rows, but x\['audio'\] has 3"),
        ({"gain": uniform(3, 3)}, r"x\['gain'\]: the shape \(3, 3\)"),
    ],
)
def test_bad_named_inputs(others, message):
    with pytest.raises(ValueError, match=message):
        sm.load(FORMAT_1_MODEL).stream().run({"audio": uniform(3, 5)} | others)


def test_another_stream_carries_on_from_a_saved_state(model, expected):
    first, second = model.stream(), model.stream(2, exact_threads=True)
    first.run(INPUTS[:20])
    state = first.save_state()
    assert state.shape == (model.state_size,) == (12,)
    first.step(INPUTS[0])
    second.restore_state(state.astype(np.float64))
    assert_array_equal(second.run(INPUTS[20:]), expected[20:])
    with pytest.raises(ValueError, match=r"\(11,\) instead of \(12,\)"):
        second.restore_state(state[1:])
    with pytest.raises(ValueError, match="state holds NaN"):
        second.restore_state(state * np.nan)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_is_reported_and_reset_recovers(model, expected, bad):
    inputs = INPUTS.copy()
    inputs[70, 2] = bad
    stream = model.stream()
    with pytest.raises(sm.NotFiniteError, match=r"^step 70: the input") as caught:
        stream.run(inputs)
    # As it would arrive from another process.
    error = pickle.loads(pickle.dumps(caught.value))
    assert_array_equal(error.outputs[:70], expected[:70])
    for x in (inputs[70], inputs[70].tolist()):
        stream.reset()
        with pytest.raises(ValueError, match="NaN or infinity"):
            stream.step(x)
    stream.reset()
    assert_array_equal(stream.run(INPUTS), expected)


def test_an_output_that_overflows():
    stream = model_of([[1e30]], dtype="float32").stream()
    with pytest.raises(sm.NotFiniteError, match=r"^step 1: the output"):
        stream.run([1, 1e30])


def test_a_batch_is_so_many_streams(model):
    inputs = uniform(6, 11, 5)
    batch = model.batch(11)
    assert (len(batch), batch.threads) == (11, 1)
    outputs = np.array([batch.step(x) for x in inputs])
    for i in range(11):
        assert_array_equal(outputs[:, i], model.stream().run(inputs[:, i]))

    batch.restore_state(0, batch.save_state(-1))
    batch.reset(1)
    after = batch.step(inputs[0, [1] * 11])
    assert_array_equal(after[0], after[10])
    assert_array_equal(after[1], outputs[0, 1])
    batch.reset()
    assert_array_equal(batch.step(inputs[0]), outputs[0])


def test_one_bad_stream_does_not_cost_a_batch_the_others(model):
    inputs = uniform(3, 5)
    expected = model.batch(3).step(inputs)
    inputs[1, 0] = np.nan
    with pytest.raises(sm.NotFiniteError, match=r"streams \[1\]") as caught:
        model.batch(3).step(inputs)
    assert caught.value.streams == (1,)
    assert_array_equal(caught.value.outputs[::2], expected[::2])


def test_a_batch_checks_its_sizes(model):
    with pytest.raises(ValueError, match="streams, not 0"):
        model.batch(0)
    with pytest.raises(ValueError, match="2 rows for 3 streams"):
        model.batch(3).step(uniform(2, 5))
    with pytest.raises(IndexError, match="has no stream 3"):
        model.batch(3).reset(3)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_stream_cannot_be_copied(model, duplicate):
    for runner in model.stream(), model.batch(2):
        with pytest.raises(TypeError, match=r"cannot be copied.*save_state"):
            duplicate(runner)
