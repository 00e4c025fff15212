"""A rule for each kind of command in the manual's shell samples.

Those that are quick and local are run. For those that build, install or measure,
whatever they name must exist.
"""

import json
import os
import re
import shlex
import subprocess
import tomllib
from functools import cache
from itertools import pairwise

import pytest
from manual import ROOT

PRESETS = json.loads((ROOT / "CMakePresets.json").read_text())
# What a sample may ask for that this machine or build need not have.
MAY_LACK = {
    "cuda": "has no CUDA support|find a GPU|GPU is too old",
    "SPARSE_MATMUL_ISA": "the usable ISAs are",
}


@cache
def build_files():
    patterns = [
        "CMakeLists.txt",
        "cmake/*.cmake",
        "tools/**/CMakeLists.txt",
        "tests/**/CMakeLists.txt",
        "numerics/**/CMakeLists.txt",
    ]
    return "".join(path.read_text() for p in patterns for path in ROOT.glob(p))


def split(script):
    """Yields each command's words, without comments."""
    for line in script.replace("\\\n", "").splitlines():
        for command in line.split("&&"):
            if words := shlex.split(command, comments=True):
                yield words


def check(words):
    """Returns what the command printed, if it is one that runs."""
    settings = {}
    while re.match(r"\w+=", words[0]):
        name, _, settings[name] = words[0].partition("=")
        words = words[1:]
    for option in re.findall(r"(?:^| )-D(?!CMAKE_)(\w+)", " ".join(words)):
        assert re.search(rf"(option|set|find_path)\({option}\s", build_files()), option
    if words[0] in ("sparse-matmul", "flatc"):
        return run(words, settings)
    for pattern, rule in RULES.items():
        if re.match(pattern, " ".join(words)):
            return rule(words)
    pytest.fail(f"No rule in tests/docs/shell.py covers: {shlex.join(words)}")


def run(words, settings):
    program = {"sparse-matmul": os.environ["SPARSE_MATMUL_CLI"]}.get(words[0], words[0])
    result = subprocess.run(
        [program, *words[1:]],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    excuses = [MAY_LACK[word] for word in (*words, *settings) if word in MAY_LACK]
    excused = result.returncode == 1 and any(
        re.search(e, result.stderr) for e in excuses
    )
    assert result.returncode == 0 or excused, f"{shlex.join(words)}: {result.stderr}"
    return result.stdout


def has_preset(kind, name):
    return name in [preset["name"] for preset in PRESETS[f"{kind}Presets"]]


def cmake(words):
    kind = "build" if "--build" in words else "configure"
    if words[0] == "ctest":
        kind = "test"
    for flag, value in pairwise(words):
        if flag == "--preset":
            assert has_preset(kind, value)
        elif flag == "--target":
            assert re.search(rf"add_custom_target\({value}\b", build_files())
        elif flag == "-S":
            assert (ROOT / value / "CMakeLists.txt").exists()


def pip(words):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extra in re.findall(r"\.\[(\w+)\]", " ".join(words)):
        assert extra in project["optional-dependencies"]


def script(words):
    if words[0] == "python":
        words = words[1:]
    else:
        assert os.access(ROOT / words[0], os.X_OK)
    text = (ROOT / words[0]).read_text()
    for flag in re.findall(r" (--[\w-]+)", " ".join(words)):
        assert re.search(rf"{flag}(?![\w-])", text), flag
    if words[0] == "tools/test.sh" and words[1:] and not words[1].startswith("-"):
        assert has_preset("test", words[1])
    if words[0] == ".ci/full":
        assert all(f"\ncheck_{name}()" in text for name in words[1:])


def python_module(words):
    package = ROOT / "tools/python" / words[2].replace(".", "/")
    text = (package / "__main__.py").read_text()
    assert all(f'"{word}"' in text for word in words[3:] if word.startswith("-"))


def built_program(words):
    name = words[0].removeprefix("build/release/bin/")
    assert re.search(rf"add_executable\({name}\s", build_files())


def written_in(path, text):
    """For a command that `path` runs or makes."""

    def rule(_words):
        assert text in (ROOT / path).read_text()

    return rule


VENV = written_in("tests/package/pip_test.py", '"venv"')
RULES = {
    r"(cmake|ctest) ": cmake,
    r"cpack ": written_in("cmake/Packages.cmake", "include(CPack)"),
    r"pip install ": pip,
    r"(python )?(tools|examples|\.ci)/": script,
    r"python -m sparse_matmul\.": python_module,
    r"build/release/bin/": built_program,
    r"echo [\d ]+\| build/example-c/step_c ": written_in(
        "examples/c/CMakeLists.txt", "add_executable(step_c"
    ),
    r"denoise ": written_in(
        "examples/denoise/CMakeLists.txt", "add_executable(denoise"
    ),
    r"build/cuda-bundle/run\.sh ": written_in(".ci/full", "cuda-bundle/run.sh"),
    r"python3 -m venv \.venv$|\. \.venv/bin/activate$": VENV,
    r"cc app\.c \$\(pkg-config --cflags --libs sparse_matmul_c\)$": written_in(
        "tests/package/c_library_test.py", "def test_an_app_through_pkg_config("
    ),
}
