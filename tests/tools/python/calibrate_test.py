"""convert with calibration data, against the bytes that the command writes."""

import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from driver import call, snr_db, uniform
from samples import LAYERS, STATE_DICT, finish, model_of, oracle, start_python

import sparse_matmul as sm

# Random weights do not survive pruning.
pytestmark = pytest.mark.filterwarnings("ignore::sparse_matmul.AccuracyWarning")

# x, state0 -> y, next0
CELL = Path(__file__).parents[1] / "import/frameworks/testdata/torch_gru_cell"
INPUTS = uniform(400, 5)


@pytest.fixture(autouse=True)
def _files(_in_empty_folder):
    np.savez("c.npz", **STATE_DICT)
    np.save("x.npy", INPUTS)


def commands_bytes(*arguments):
    result = call("convert", *arguments, "-o", "cli.smm")
    assert result.returncode == 0, result.stderr
    return Path("cli.smm").read_bytes()


def convert(**options):
    sm.convert(STATE_DICT, "m.smm", layers=LAYERS, **options)
    return Path("m.smm").read_bytes()


@pytest.mark.parametrize(
    "data",
    [
        INPUTS,
        np.asfortranarray(INPUTS, ">f8"),
        INPUTS.reshape(-1, 1, 5),
        {"input": INPUTS.tolist()},
        Path("x.npy"),
    ],
)
def test_the_data_in_any_form(data):
    flags = ["c.npz", "--layers", LAYERS, "--sparsity", 0.5]
    pruned = convert(sparsity=0.5, calibrate=data)
    assert pruned == commands_bytes(*flags, "--calibrate", "x.npy")
    assert pruned != commands_bytes(*flags)


def test_several_inputs_go_by_name():
    data = {"state0": uniform(64, 9), "x": uniform(64, 6)}
    np.savez("x.npz", **data)
    source = CELL / "torchscript.onnx"
    model_of(source, state={"state0": None}, sparsity=0.5, calibrate=data)
    flags = ["--state", "state0=", "--sparsity", 0.5, "--calibrate", "x.npz"]
    assert Path("m.smm").read_bytes() == commands_bytes(source, *flags)


@pytest.mark.parametrize("decibels", [20, 90])
def test_a_minimum_snr_is_met(decibels):
    flags = ["--layers", LAYERS, "--calibrate", "x.npy", "--min-snr", decibels]
    assert convert(calibrate=INPUTS, min_snr=decibels) == commands_bytes(
        "c.npz", *flags
    )
    assert snr_db(oracle(INPUTS), sm.load("m.smm").stream().run(INPUTS)) > decibels - 2


def test_progress_goes_to_pythons_own_stderr(capsys):
    convert(sparsity=0.5, calibrate=INPUTS)
    report, progress = capsys.readouterr()
    assert "Model SNR" in report
    assert progress.endswith("100%\n")
    assert all(": 0%" in line for line in progress.splitlines())


def test_quiet_shows_no_progress(capfd):
    convert(sparsity=0.5, calibrate=INPUTS, quiet=True)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"calibrate": INPUTS.T}, ValueError, r"^calibrate: the shape \[5, 400\]"),
        ({"calibrate": INPUTS * np.nan}, ValueError, "^calibrate: step 0: .* NaN"),
        ({"calibrate": INPUTS[:3]}, ValueError, "^source with calibrate: "),
        ({"calibrate": {"x": INPUTS}}, ValueError, '^calibrate: array "x" is not an'),
        ({"calibrate": "absent.npy"}, FileNotFoundError, "absent.npy"),
        ({"calibrate": object()}, TypeError, "^calibrate must be an array"),
        ({"min_snr": 30}, ValueError, "needs calibrate="),
        ({"min_snr": 30, "calibrate": INPUTS, "sparsity": 0}, ValueError, "sparsity="),
        ({"min_snr": np.nan, "calibrate": INPUTS}, ValueError, "min_snr=nan is not"),
        ({"min_snr": 90, "calibrate": INPUTS, "dtype": "int8"}, ValueError, " dtype="),
    ],
)
def test_an_error_writes_nothing(options, error, message):
    with pytest.raises(error, match=message):
        convert(**options)
    assert not Path("m.smm").exists()


@pytest.mark.parametrize("pieces", [1, 2, 15])
def test_ctrl_c_stops_it_and_writes_nothing(monkeypatch, pieces):
    class Terminal(list):
        def write(self, text):
            if text:
                self.append(text)
                if len(self) == pieces:
                    signal.raise_signal(signal.SIGINT)

        def flush(self):
            pass

    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            convert(sparsity=0.5, calibrate=INPUTS)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert "".join(terminal).endswith("\n")
    assert not Path("m.smm").exists()


def test_a_forked_child_can_calibrate_after_its_parent_has():
    code = """
        import os, warnings

        warnings.simplefilter("ignore", DeprecationWarning)  # About threads.
        warnings.simplefilter("ignore", sm.AccuracyWarning)
        x = np.random.default_rng(0).normal(size=(256, 64))
        sm.convert(x[:64], "before.smm", sparsity=0.5, calibrate=x, quiet=True)
        if os.fork() == 0:
            sm.convert(x[:64], "child.smm", sparsity=0.5, calibrate=x, quiet=True)
        else:
            print(os.wait()[1])
    """
    assert finish(start_python(code)) == (0, "0\n", "")
    assert Path("child.smm").read_bytes() == Path("before.smm").read_bytes()
