"""Audits the wheels in $INSTALLED_IN, and uses them in clean environments.

`tools/cross/test.sh wheel` builds them and runs this. micromamba brings each Python,
and the oldest glibc that the wheels claim.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import wave
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from commands import ROOT, run

PLATFORM = "manylinux_2_17_x86_64"
TAGS = ["cp311-cp311", "cp312-abi3"]
GLIBC = {"ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "librt", "libutil"}
# The name of each bundled library's file, and of its folder of licences.
BUNDLED = {
    "libFLAC": "libflac",
    "libmp3lame": "lame",
    "libmpg123": "mpg123",
    "libogg": "libogg",
    "libopus": "libopus",
    "libsndfile": "libsndfile",
    "libsoxr": "libsoxr",
    "libvorbis": "libvorbis",
    "libvorbisenc": "libvorbis",
}
COMPILED_IN = {
    *("absl", "cli11", "eigen", "flatbuffers", "gcc", "hdf5", "libpng", "libzip"),
    *("libzlib", "nanobind", "nlohmann_json", "onetbb"),
}
FORMATS = ROOT / "tests/tools/import/formats/testdata"

CONVERT_AND_RUN = """
import sys
import numpy as np
import sparse_matmul as sm

sm.convert(sys.argv[1], "python.smm", dtype="float32")
np.save("python.npy", sm.load("python.smm").stream(threads=2).run(np.load("x.npy")))
"""
CALIBRATE = """
import numpy as np
import sparse_matmul as sm

x = np.load("x.npy")
sm.convert(np.load("w.npy"), "python.smm", dtype="float32", sparsity=0.5, calibrate=x)
np.save("python.npy", sm.load("python.smm").stream().run(x))
"""
PROCESS = """
import numpy as np
import sparse_matmul as sm

np.save("python.npy", sm.load("m.smm").process(np.load("x.npy"), sample_rate=44100))
"""
REFUSE = """
import sparse_matmul as sm

try:
    sm.convert("cut.h5", "m.smm")
except ValueError as error:
    print(error)
"""
BESIDE_H5PY = """
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import h5py
import sparse_matmul as sm

shutil.copy("plain.h5", "packed.h5")
with h5py.File("packed.h5", "r+") as file:
    names = []
    file.visit(names.append)
    for name in names:
        if isinstance(file[name], h5py.Dataset):
            values = file[name][()]
            del file[name]
            file.create_dataset(name, data=values, compression="gzip")

def convert(index):
    source = "packed.h5" if index else "plain.h5"
    sm.convert(source, f"{index}.smm", dtype="float32", quiet=True)
    return Path(f"{index}.smm").read_bytes()

with ThreadPoolExecutor(4) as pool:
    assert len(set(pool.map(convert, range(64)))) == 1
"""
TYPED_USE = """
from typing import assert_type
import numpy as np
from numpy.typing import NDArray
import sparse_matmul as sm

stream = sm.load("m.smm").stream(threads=2)
assert_type(stream.step([0.0]), NDArray[np.float32])
assert_type(stream.run({"x": np.zeros((2, 3))}), dict[str, NDArray[np.float32]])
sm.convert(np.eye(4), "m.smm", dtype="int8", sparsity=0.5, block=(4, 4))
sm.convert(np.eye(4), "m.smm", sparsity="half")  # type: ignore[arg-type]
"""


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def wheel_for(tag):
    (wheel,) = Path(os.environ["INSTALLED_IN"]).glob(f"*-{tag}-*{PLATFORM}*.whl")
    return wheel


def conda(prefix, *packages):
    run(
        *("micromamba", "create", "--yes", "--prefix", prefix),
        *("--override-channels", "--channel", "conda-forge", *packages),
        CONDA_OVERRIDE_GLIBC="2.17",
    )


def install(folder, version, *requirements):
    """Returns a virtual environment with the wheel that its pip chooses."""
    conda(folder / "python", f"python={version}", "libstdcxx")  # NumPy links it.
    run(folder / "python/bin/python", "-m", "venv", folder / "venv")
    pip = (folder / "venv/bin/python", "-m", "pip", "install", "--only-binary=:all:")
    run(*pip, *requirements)
    run(*pip, "--no-index", "--find-links", os.environ["INSTALLED_IN"], "sparse-matmul")
    return folder / "venv"


def package_in(venv):
    (package,) = venv.glob("lib/python3.*/site-packages/sparse_matmul")
    return package


def stem(library):
    return re.sub(r"(-[0-9a-f]{8})?\.so.*", "", Path(library).name)


@dataclass
class OldSystem:
    """Runs an installed wheel on glibc 2.17, with none of this system's libraries."""

    glibc: Path
    patchelf: Path
    venv: Path

    def start(self, folders, program, *arguments):
        """Returns the output, and each library that was loaded, however late."""
        # Given a program as an argument, this loader gets its relocations wrong.
        copy = program.with_suffix(".old")
        if not copy.exists():
            shutil.copy(program, copy)
            loader = self.glibc / "ld-linux-x86-64.so.2"
            run(self.patchelf, "--set-interpreter", loader, copy)
        output = run(
            copy,
            *arguments,
            LD_LIBRARY_PATH=folders,
            LD_DEBUG="libs",
            LD_DEBUG_OUTPUT="loader",
            LC_ALL="C",
        )
        (log,) = Path().glob("loader.*")
        paths = re.findall(r"calling init: (.+)", log.read_text())
        log.unlink()
        libraries = {Path(path) for path in paths}
        assert "libsndfile" in map(stem, libraries)
        return output, libraries

    def foreign(self, libraries):
        return {
            path
            for path in libraries
            if not path.is_relative_to(self.venv)
            and not (path.is_relative_to(self.glibc) and stem(path) in GLIBC)
        }

    def command(self, *arguments):
        program = package_in(self.venv) / "sparse-matmul"
        output, libraries = self.start(self.glibc, program, *arguments)
        assert not self.foreign(libraries)
        return output

    def python(self, script, *arguments):
        program = self.venv / "bin/python"
        # Python and NumPy take some that came with Python, such as libz.
        folders = f"{self.glibc}:{self.venv.parent}/python/lib"
        output, libraries = self.start(folders, program, "-c", script, *arguments)
        for path in self.foreign(libraries):
            assert path.is_relative_to(self.venv.parent)
        return output


@pytest.fixture(name="glibc", scope="module")
def _glibc(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("glibc") / "prefix"
    conda(prefix, "sysroot_linux-64=2.17")
    return prefix / "x86_64-conda-linux-gnu/sysroot/lib64"


# NumPy 1.24 is the oldest that must work, and 2.2 the last for glibc 2.17.
@pytest.fixture(
    name="old",
    scope="module",
    params=[("3.11", "1.24"), ("3.12", "1.26"), ("3.13", "2.2")],
    ids="-".join,
)
def _old(request, auditors, glibc, tmp_path_factory):
    python, numpy = request.param
    folder = tmp_path_factory.mktemp("old")
    venv = install(folder, python, f"numpy=={numpy}.*")
    yield OldSystem(glibc, auditors / "patchelf", venv)
    shutil.rmtree(folder)


@pytest.fixture(name="new", scope="module")
def _new(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    yield install(
        folder, "3.14", "h5py", "ml_dtypes", "mypy", "numpy", "pytest", "scipy"
    )
    shutil.rmtree(folder)


@pytest.fixture(name="auditors", scope="module")
def _auditors(tmp_path_factory):
    venv = tmp_path_factory.mktemp("auditors")
    run(sys.executable, "-m", "venv", venv)
    tools = ("abi3audit==0.0.26", "auditwheel==6.8.2", "patchelf==0.17.2.4")
    run(venv / "bin/pip", "install", *tools)
    return venv / "bin"


@pytest.fixture(name="unpacked", params=TAGS)
def _unpacked(request, tmp_path):
    with zipfile.ZipFile(wheel_for(request.param)) as archive:
        archive.extractall(tmp_path / "unpacked")
    return tmp_path / "unpacked"


@pytest.mark.parametrize("tag", TAGS)
def test_passes_auditwheel(auditors, tag):
    verdict = run(auditors / "auditwheel", "show", wheel_for(tag))
    assert f'the following platform tag: "{PLATFORM}"' in " ".join(verdict.split())


def test_passes_abi3audit(auditors):
    wheel = wheel_for("cp312-abi3")
    report = json.loads(run(auditors / "abi3audit", "--strict", "--report", wheel))
    (contents,) = report["specs"].values()
    results = {file["name"]: file["result"] for file in contents["wheel"]}
    assert results["_core.abi3.so"]["is_abi3"]
    assert results["_core.abi3.so"]["is_abi3_baseline_compatible"]


def test_holds_only_what_runs_and_its_licences(unpacked):
    assert not [path for path in unpacked.rglob("*") if path.suffix in (".a", ".h")]
    assert {stem(path) for path in unpacked.glob("*.libs/*")} == BUNDLED.keys()
    licences = unpacked.glob("*.dist-info/licenses/bundled/*/*")
    names = {path.parent.name.split("-")[0] for path in licences if path.stat().st_size}
    assert names == {*BUNDLED.values(), *COMPILED_IN}


def test_links_only_glibc_and_its_own_libraries(unpacked):
    for binary in (*unpacked.rglob("*.so*"), unpacked / "sparse_matmul/sparse-matmul"):
        section = run("readelf", "--dynamic", binary)
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", section):
            assert (
                stem(name) in GLIBC or (unpacked / "sparse_matmul.libs" / name).exists()
            )
        for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", section):
            assert all(folder.startswith("$ORIGIN") for folder in folders.split(":"))


def test_exports_only_its_entry_point(unpacked):
    (extension,) = unpacked.glob("sparse_matmul/_core.*.so")
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", extension)
    assert symbols.split() == ["PyInit__core"]


def test_pip_installs_the_command(old):
    command = old.venv / "bin/sparse-matmul"
    version = wheel_for(TAGS[0]).name.split("-")[1]
    assert run(command, "--version") == f"sparse-matmul {version}\n"
    assert subprocess.call([command, "inspect", "absent.smm"]) == 1
    assert subprocess.call([command, "absent"]) == 2


def convert_and_run(old, source, x):
    """Returns the outputs, which Python and the command must agree on."""
    np.save("x.npy", x)
    np.savez_compressed("x.npz", x)
    old.python(CONVERT_AND_RUN, source)
    old.command("convert", source, "-o", "m.smm", "--dtype", "float32")
    old.command("run", "m.smm", "--input", "x.npz", "--output", "y.npy")
    assert Path("m.smm").read_bytes() == Path("python.smm").read_bytes()
    np.testing.assert_array_equal(np.load("y.npy"), np.load("python.npy"))
    return np.load("y.npy")


def test_a_matrix_matches_numpy(old):
    random = np.random.default_rng(0)
    w, x = random.normal(size=(2, 24, 16)).astype(np.float32)
    np.save("w.npy", w)
    np.testing.assert_allclose(convert_and_run(old, "w.npy", x), x @ w.T, atol=1e-5)
    old.command("inspect", "m.smm", "--html", "m.html")
    assert "data:image/png;base64,iVBOR" in Path("m.html").read_text()


@pytest.mark.parametrize("name", ["keras_2_chain", "keras_3_chain"])
def test_hdf5_and_zip_files_match_keras(old, name):
    case = np.load(FORMATS / f"{name}.npz")
    y = convert_and_run(old, FORMATS / str(case["model"]), case["input"])
    np.testing.assert_allclose(y, case["expected"], atol=1e-5)


def test_a_damaged_file_raises(old):
    Path("cut.h5").write_bytes((FORMATS / "keras_2_chain.h5").read_bytes()[:3000])
    assert "cut.h5" in old.python(REFUSE)


def test_calibration_makes_up_for_pruning(old):
    random = np.random.default_rng(0)
    w = random.normal(size=(64, 64)).astype(np.float32)
    # Inputs with few degrees of freedom let the weights that are left do it all.
    x = (random.normal(size=(512, 4)) @ random.normal(size=(4, 64))).astype(np.float32)
    np.save("w.npy", w)
    np.save("x.npy", x)
    old.python(CALIBRATE)
    error = np.load("python.npy") - x @ w.T
    assert np.linalg.norm(error) < 0.1 * np.linalg.norm(x @ w.T)


def test_a_recording_is_resampled_and_halved(old):
    x = 0.5 * np.sin(np.arange(22050) / 10) * np.hanning(22050)
    np.save("x.npy", x.astype(np.float32))
    with wave.open("x.wav", "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes(np.round(x * 32768).astype("<i2").tobytes())
    np.save("w.npy", np.eye(16, dtype=np.float32) / 2)
    old.command(
        *("convert", "w.npy", "-o", "m.smm", "--dtype", "float32"),
        *("--sample-rate", 16000, "--hop", 16, "--synthesis", "samples"),
    )
    old.python(PROCESS)
    np.testing.assert_allclose(np.load("python.npy"), x / 2, atol=1e-4)

    old.command("run", "m.smm", "--input", "x.wav", "--output", "half.flac")
    old.command("run", "m.smm", "--input", "half.flac", "--output", "quarter.wav")
    with wave.open("quarter.wav") as file:
        y = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
    np.testing.assert_allclose(y, x / 4, atol=1e-4)


def test_threads_read_compressed_hdf5_beside_h5py(new):
    shutil.copy(FORMATS / "keras_2_chain.h5", "plain.h5")
    run(new / "bin/python", "-c", BESIDE_H5PY)


def test_has_types(new):
    run(new / "bin/python", "-m", "mypy", "--strict", "-c", TYPED_USE)


def test_passes_the_packages_tests_under_the_stable_abi(new):
    run(
        *(new / "bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider"),
        ROOT / "tests/tools/python",
        OPENBLAS_NUM_THREADS=1,
        PYTHONDONTWRITEBYTECODE=1,
        PYTHONPATH=ROOT / "tests/tools/cli",
        SPARSE_MATMUL_CLI=package_in(new) / "sparse-matmul",
        SPARSE_MATMUL_SHARED_DIR=ROOT.parent / "shared",
    )
