"""sparse_matmul.distill, as a function and as a command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from calibrating import correlated, density, layers
from checkpoints import named, random_tensors, run_torch, torch_layer
from driver import snr_db, succeed, uniform

pytest.importorskip("torch", reason="PyTorch is not installed")

from sparse_matmul.distill import _course

import sparse_matmul as sm

pytestmark = [
    pytest.mark.usefixtures("seeded_torch", "counted_time"),
    pytest.mark.filterwarnings("ignore::sparse_matmul.AccuracyWarning"),
]

CELL = {name: t / 3 for name, t in torch_layer("lstm", 32, 32).items()}
HEAD = random_tensors(weight=(8, 32), bias=8)
WEIGHTS = named("rnn.{}_l0", CELL) | named("head.{}", HEAD)
LAYERS = "lstm:rnn,linear:head"
DATA = correlated(6000, 32)
UNSEEN = correlated(500, 32, seed=1)


@pytest.fixture
def counted_time(monkeypatch):
    """A course's clock goes by its readings, so that no result hangs on the CPU."""

    class Clock:
        now = 0.0

        def monotonic(self):
            self.now += 0.1
            return self.now

    clock, run = Clock(), _course.Course.run
    monkeypatch.setattr(_course, "time", clock)
    monkeypatch.setattr(
        _course.Course,
        "run",
        lambda self, deadline, interrupt: run(
            self, clock.now + 60 * round((deadline - time.monotonic()) / 60), interrupt
        ),
    )


def distill(data=DATA, minutes=0.01, **options):
    options = {"layers": LAYERS, "quiet": True, "minutes": minutes, **options}
    return sm.distill(WEIGHTS, "m.smm", data, **options)


def unseen_snr():
    exact = run_torch("lstm", CELL, UNSEEN.astype(np.float64))
    outputs = sm.load("m.smm").stream().run(UNSEEN)
    return snr_db(exact @ HEAD["weight"].T + HEAD["bias"], outputs)


def test_it_beats_pruning_without_training():
    sm.convert(
        WEIGHTS,
        "m.smm",
        layers=LAYERS,
        sparsity=0.75,
        block="8x4",
        calibrate=DATA,
        quiet=True,
    )
    pruned = unseen_snr()
    result = distill(minutes=2)
    assert unseen_snr() > pruned + 2
    assert result.snr == pytest.approx(unseen_snr(), abs=1.5)
    assert result.sparsity == pytest.approx(0.75, abs=0.005)
    assert density() == pytest.approx(0.25, abs=0.005)
    assert not result.interrupted


@pytest.mark.parametrize("block", ["4x4", "16x1", "1x4", "1x1", "2:4"])
def test_with_no_time_it_still_prunes_to_the_block(block):
    with pytest.warns(sm.AccuracyWarning, match="Give it more minutes"):
        distill(sparsity=0.5, block=block, dtype="int8")
    assert {(layer["block"], layer["type"][:4]) for layer in layers()[:2]} == {
        (block, "int8")
    }
    assert density() == pytest.approx(0.5, abs=0.03)
    assert unseen_snr() > 8


def test_nothing_is_lost_at_no_sparsity():
    distill(sparsity=0, minutes=1, dtype="float32")
    assert unseen_snr() > 60


def test_every_form_of_data():
    np.save("a.npy", DATA[:900])
    np.savez("b.npz", input=DATA[900:1800])
    for data in (
        "a.npy",
        [Path("a.npy"), "b.npz", DATA[:3]],
        {"input": DATA},
        DATA.astype(np.float64)[:, None],
        DATA.reshape(20, -1, 32),
        lambda random: correlated(random.integers(1, 300), 32, random.integers(9, 99)),
    ):
        assert distill(data, sparsity=0.3).snr > 10


def test_a_loss_decides_what_is_kept_and_a_metric_is_reported(capsys):
    def first_output_only(outputs, targets, inputs):
        assert inputs.shape == (*outputs.shape[:2], 32)
        return (outputs - targets)[..., 0].square().mean()

    sm.convert(WEIGHTS, "exact.smm", layers=LAYERS, dtype="float32", quiet=True)
    exact = sm.load("exact.smm").stream().run(UNSEEN)

    def metric(model):
        return -np.mean((model.stream().run(UNSEEN) - exact)[:, 0] ** 2)

    usual = distill(minutes=1, metric=metric)
    result = distill(minutes=1, metric=metric, loss=first_output_only, quiet=False)
    assert result.metric == metric(sm.load("m.smm"))
    assert result.original_metric == pytest.approx(0, abs=1e-10)
    assert result.metric > 0.8 * usual.metric
    printed = capsys.readouterr()
    assert "75% sparse" in printed.err
    assert "held-out steps: SNR" in printed.out


def test_a_mask_is_weighted_by_loudness(capsys):
    weights = named("w.{}", random_tensors(weight=(32, 32), bias=32))
    spectra = np.abs(uniform(2000, 32)) * np.geomspace(1, 1e-3, 32, dtype=np.float32)
    sm.distill(weights, "m.smm", spectra, minutes=0.01, layers="linear:w,sigmoid")
    assert "looks like a mask for 'input'" in capsys.readouterr().err


def test_ctrl_c_writes_the_best_model_so_far():
    calls = []

    def interrupting_loss(outputs, targets, _):
        calls.append(None)
        if len(calls) == 400:
            signal.raise_signal(signal.SIGINT)
        return (outputs - targets).square().mean()

    result = distill(minutes=5, loss=interrupting_loss)
    assert result.interrupted
    assert 0 < result.sparsity < 0.7
    assert density() == pytest.approx(1 - result.sparsity, abs=0.005)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_an_error_in_training_writes_the_best_model_so_far():
    calls = []

    def failing_data(_):
        calls.append(None)
        return DATA[:100] * (np.nan if len(calls) == 800 else 1)

    with pytest.raises(ValueError, match="NaN or infinite") as caught:
        distill(failing_data, minutes=5)
    assert f"{1 - density():.1%} sparse, was written" in caught.value.__notes__[0]


def test_a_ruined_model_is_warned_of():
    with pytest.warns(sm.AccuracyWarning, match="ruined"):
        distill(uniform(500, 32), sparsity=0.99)


@pytest.mark.parametrize("constant", [0, 300.3, 44100])
def test_inputs_that_barely_move(constant):
    data = DATA * np.float32(1e-3 if constant else 0)
    data[:, 0] = constant
    assert distill(data, held_out=lambda _: data[:50]).snr > 10


def test_batches_without_a_finite_gradient_are_passed_over():
    calls = []

    def flaky_loss(outputs, targets, _):
        calls.append(None)
        broken = outputs.requires_grad and 100 < len(calls) < 130
        return (outputs - targets).square().mean() * (np.nan if broken else 1)

    assert distill(minutes=1, loss=flaky_loss).snr > 8


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"data": DATA[:40]}, ValueError, "data has 40 steps"),
        ({"data": DATA[:, :31]}, ValueError, "data: the shape .* gives 31 values"),
        (
            {"data": [DATA, DATA * np.nan]},
            ValueError,
            r"data\[1\] has a value that is NaN",
        ),
        ({"data": []}, ValueError, "data has no clips"),
        ({"data": "missing.npy"}, OSError, "missing.npy"),
        ({"sparsity": 75}, ValueError, "For 90%, write 0.9"),
        ({"block": "3x3"}, ValueError, "block '3x3' is not one of"),
        ({"block": "2:4", "sparsity": 0.9}, ValueError, "2:4 removes half"),
        ({"minutes": 0}, ValueError, "minutes=0"),
        ({"dtype": "int4"}, ValueError, "int4"),
        ({"loss": "mse"}, TypeError, "loss must be a function"),
        ({"loss": lambda y, t, x: 1.0}, ValueError, "the loss must be a tensor"),
        ({"shapes": {}}, TypeError, "shapes"),
    ],
)
def test_bad_arguments_write_nothing(options, error, words):
    with pytest.raises(error, match=words):
        distill(**options)
    assert not list(Path().iterdir())


def start_command(*flags):
    np.savez("w.npz", **WEIGHTS)
    np.save("x.npy", DATA)
    words = "w.npz", "--layers", LAYERS, "--data", "x.npy", *map(str, flags)
    return subprocess.Popen(
        [sys.executable, "-m", "sparse_matmul.distill", *words],
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_the_command_survives_being_told_to_stop():
    Path("mine.py").write_text("def size(model): return model.output_size\n")
    with start_command(
        "-o", "m.smm", "--metric", "mine.py:size", "--dtype", "fixed16"
    ) as job:
        next(line for line in job.stderr if "% sparse" in line)
        job.terminate()
        output, _ = job.communicate(timeout=300)
    assert job.returncode == 0
    assert "Interrupted" in output
    assert "Metric: 8, from 8." in output
    assert len(json.loads(succeed("inspect", "m.smm", "--json"))["layers"]) == 3


@pytest.mark.parametrize("output", ["w.npz", "x.npy", "missing/m.smm"])
def test_the_command_refuses_a_bad_output_at_once(output):
    with start_command("-o", output) as job:
        _, errors = job.communicate(timeout=300)
    assert job.returncode == 1
    assert errors.startswith("error: ") and output in errors
    assert np.array_equal(np.load("x.npy"), DATA)
