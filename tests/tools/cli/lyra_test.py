"""Lyra's layer files: generated ones, and its trained ones when present."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from driver import fail, run, snr_db, succeed, uniform, usable_isas

TRAINED = Path(os.environ["SPARSE_MATMUL_SHARED_DIR"]) / "data/lyra"
PREFIXES = [
    str(path).removesuffix("bias.raw.gz")
    for path in sorted(TRAINED.rglob("*bias.raw.gz"))
]
CONVERT = ["convert", "a_", "-o", "m.smm"]


def write_layer(zipped=()):
    """Returns the masked weights and the bias."""
    arrays = {
        "weights": uniform(6, 10),
        "mask": uniform(10, 6).T > 0,
        "bias": uniform(6),
    }
    for part, array in arrays.items():
        data = array.astype("<f4").tobytes()
        if part in zipped:
            Path(f"a_{part}.raw.gz").write_bytes(gzip.compress(data))
        else:
            Path(f"a_{part}.raw").write_bytes(data)
    return arrays["weights"] * arrays["mask"], arrays["bias"]


@pytest.mark.parametrize("zipped", [(), ("mask",), ("weights", "mask", "bias")])
def test_each_file_may_be_zipped(zipped):
    weights, bias = write_layer(zipped)
    succeed(*CONVERT, "--dtype", "float32")
    inputs = uniform(4, 10)
    assert snr_db(inputs.astype(np.float64) @ weights.T + bias, run(inputs)) > 100


def test_a_wrong_prefix_says_what_was_looked_for():
    write_layer()
    assert "aweights.raw nor aweights.raw.gz" in fail("convert", "a", "-o", "m.smm")
    assert "give the prefix" in fail("convert", "a_weights.raw", "-o", "m.smm")
    Path("a_mask.raw").unlink()
    assert "a_mask.raw nor a_mask.raw.gz" in fail(*CONVERT)


def test_a_truncated_file():
    write_layer(zipped=["weights"])
    os.truncate("a_weights.raw.gz", 100)
    assert "a_weights.raw.gz: truncated" in fail(*CONVERT)


def test_a_second_bias_is_refused():
    np.save("b.npy", write_layer()[1])
    assert "has its own bias" in fail(*CONVERT, "--bias", "b.npy")


def test_its_files_are_never_overwritten():
    write_layer()
    assert "would overwrite" in fail("convert", "a_", "-o", "a_mask.raw")


@pytest.mark.skipif(not TRAINED.exists(), reason=f"No trained models at {TRAINED}")
@pytest.mark.parametrize("prefix", PREFIXES, ids=lambda prefix: Path(prefix).name)
def test_a_trained_layer_is_accurate_and_reproducible(prefix):
    weights, mask, bias = (
        np.frombuffer(
            gzip.decompress(Path(f"{prefix}{part}.raw.gz").read_bytes()), "<f4"
        )
        for part in ("weights", "mask", "bias")
    )
    weights = (weights * mask).reshape(len(bias), -1).astype(np.float64)
    inputs = uniform(8, weights.shape[1])
    expected = inputs @ weights.T + bias

    succeed("convert", prefix, "-o", "m.smm", "--dtype", "float32")
    assert snr_db(expected, run(inputs)) >= 100

    succeed("convert", prefix, "-o", "m.smm")
    assert snr_db(expected, run(inputs)) >= 55

    succeed("convert", prefix, "-o", "m.smm", "--dtype", "fixed16")
    outputs = run(inputs)
    assert snr_db(expected, outputs) >= 50
    for isa in usable_isas():
        for threads in (1, 5):
            other = run(inputs, "--threads", threads, isa=isa)
            assert other.tobytes() == outputs.tobytes(), (isa, threads)
