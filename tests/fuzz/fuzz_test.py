"""Runs a fuzzer from its seeds: briefly and repeatably, or for a given time.

SPARSE_MATMUL_FUZZ_SECONDS sets that time. An input that fails is saved beside
the fuzzer's program, which takes it as an argument to fail again.
"""

import os
import subprocess

import pytest
from seeds import SEEDS

SHORT_RUNS = {
    "amp": 2000,
    "array": 5000,
    "checkpoint": 3000,
    "keras": 500,
    "model": 1000,
    "onnx": 1000,
    "tflite": 1500,
}


@pytest.mark.parametrize("name", SEEDS)
def test_fuzzer(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for i, seed in enumerate(SEEDS[name]()):
        (corpus / str(i)).write_bytes(seed)
    fuzzer = os.environ["SPARSE_MATMUL_FUZZER"]
    if seconds := os.environ.get("SPARSE_MATMUL_FUZZ_SECONDS"):
        length = [f"-max_total_time={seconds}"]
    else:
        length = [f"-runs={SHORT_RUNS[name]}", "-seed=1"]
    flags = [
        f"-artifact_prefix={fuzzer}-",
        "-entropic=0",  # With this many features, it takes half the time.
        "-max_len=65536",
        "-print_final_stats=1",
        "-rss_limit_mb=4096",
        "-timeout=300",
        "-verbosity=0",
    ]
    with capfd.disabled():
        assert subprocess.call([fuzzer, corpus, *length, *flags]) == 0
