"""Installs the last commit with pip, each way, into a clean virtual environment.

Each way compiles the library again, so .ci/full runs these and CTest does not.
wheel_test.py has the wheels.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from commands import ROOT, run

ONNX_MODEL = ROOT / "tests/tools/import/frameworks/testdata/torch_gru/dynamo.onnx"
USE = """
import sys
import numpy as np
import sparse_matmul as sm

folder = sys.argv[1]
sm.convert(f"{folder}/dynamo.onnx", "m.smm", dtype="float32")
y = sm.load("m.smm").stream(threads=2).run(np.load(f"{folder}/input.npy"))
np.testing.assert_allclose(y, np.load(f"{folder}/expected.npy"), atol=1e-5)

# Calibration has a library of its own, for threads.
x = np.random.default_rng(0).normal(size=(64, 16))
sm.convert(x[:16], "pruned.smm", sparsity=0.5, calibrate=x, quiet=True)
"""


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # The release preset's compiler, flags and relative paths, so that the compiler
    # cache has the objects already. pip clones into TMPDIR.
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("SKBUILD_BUILD_DIR", "build/pip")
    monkeypatch.setenv("CXX", os.environ.get("CXX", "c++"))
    monkeypatch.setenv("CMAKE_ARGS", "-DSPARSE_MATMUL_WERROR=ON")


@pytest.fixture(name="venv")
def _venv(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    return tmp_path / "venv"


@pytest.fixture(name="clone")
def _clone(tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


def install_and_use(venv, requirement):
    python, command = venv / "bin/python", venv / "bin/sparse-matmul"
    run(python, "-m", "pip", "install", requirement)
    versions = dict(line.split("==") for line in installed(python))
    assert versions.keys() - {"pip", "setuptools"} == {"numpy", "sparse-matmul"}

    assert "Wrote m.smm" in run(python, "-c", USE, ONNX_MODEL.parent)
    assert run(command, "--version") == f"sparse-matmul {versions['sparse-matmul']}\n"
    run(command, "convert", ONNX_MODEL, "-o", "again.smm", "--dtype", "float32")
    assert Path("again.smm").read_bytes() == Path("m.smm").read_bytes()
    assert subprocess.call([command, "inspect", "absent.smm"]) == 1
    assert subprocess.call([command, "absent"]) == 2


def installed(python):
    listing = run(python, "-m", "pip", "list", "--format=freeze")
    return listing.replace("_", "-").split()


def test_from_a_checkout(venv, clone):
    install_and_use(venv, clone)
    programs = {path.name for path in (clone / "build/pip/bin").iterdir()}
    assert programs == {"sparse-matmul"}
    # Where the folder of C++ headers has the same name.
    os.chdir(clone)
    run(venv / "bin/python", "-c", USE, ONNX_MODEL.parent)


def test_from_a_git_url(venv):
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    install_and_use(venv, f"git+{ROOT.as_uri()}@{commit}")
