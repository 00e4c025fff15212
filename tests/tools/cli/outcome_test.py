"""The lines on the whole model with which a conversion ends."""

import re

import numpy as np
import pytest
from calibrating import calibrate, model_snr
from driver import convert, run, snr_db, succeed, uniform


@pytest.mark.parametrize("flags", [("--sparsity", 0.1), ("--dtype", "int8")])
def test_the_snr_on_random_inputs(flags):
    weights, inputs = uniform(64, 96), uniform(200, 96)
    report = convert(weights, *flags)
    real = snr_db(inputs @ weights.T, run(inputs))
    typical = float(re.search(r"On plain noise it is (\S+) dB", report)[1])
    assert typical == pytest.approx(real, abs=0.5)
    assert model_snr(report) <= typical
    assert "Warning" not in report


def test_the_speed_up_is_the_ratio_of_the_times():
    line = re.search(r"Speed-up: .*", convert(uniform(512, 256)))[0]
    ratio, before, after = map(float, re.findall(r"\d+\.\d+", line))
    assert ratio == pytest.approx(before / after, rel=0.05, abs=0.01)


def test_ruinous_pruning_points_to_the_remedies():
    weights = uniform(32, 32)
    warning = re.search(r"Warning: pruning .*", convert(weights, "--sparsity", 0.9))[0]
    assert "--calibrate" in warning
    assert "distill" in warning
    report = calibrate(weights, uniform(99, 32), "--sparsity", 0.9)
    assert "distill" in report
    assert "--calibrate" not in report


def test_ruinous_rounding_is_not_blamed_on_pruning():
    # The model keeps only what tiny differences between its inputs make.
    weights, inputs = uniform(8, 8), uniform(40, 8) + 1000 * uniform(40, 1)
    weights -= weights.mean(1, keepdims=True)
    assert "Warning: rounding" in calibrate(weights, inputs, "--dtype", "int8")


def test_a_model_that_cannot_be_measured_is_still_written():
    np.save("w.npy", uniform(4, 4))
    report = succeed("convert", "w.npy", "-o", "m.smm", "--dtype", "int8", isa="none")
    assert "Model SNR: unknown" in report
    assert re.search(r"Speed-up: unknown: .*none", report)
