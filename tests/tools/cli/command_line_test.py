"""Help, usage errors, and what all commands share."""

import json
import os
import re
import resource
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from driver import call, convert, fail, run, succeed, uniform

CONVERT = ["convert", "w.npy", "-o", "out"]
RUN = ["run", "m.smm", "--input", "x.npy", "--output", "out"]
MODEL_READERS = [RUN, ["inspect", "m.smm"], ["bench", "m.smm"]]


@pytest.fixture(autouse=True)
def _working_files(_in_empty_folder):
    convert(uniform(16, 16))
    np.save("x.npy", uniform(8, 16))
    Path("out").write_text("precious")


def test_version():
    assert re.fullmatch(r"sparse-matmul \d+\.\d+\.\d+\n", succeed("--version"))


@pytest.mark.parametrize("command", ["convert", "run", "inspect", "bench"])
def test_each_command_has_help_with_examples(command):
    examples = succeed(command, "--help").split("Examples:")[1]
    assert f"sparse-matmul {command} " in examples


def test_the_examples_in_the_main_help_work():
    examples = re.findall(r"^  sparse-matmul (.*)", succeed("--help"), re.MULTILINE)
    assert len(examples) == 4
    for example in examples:
        succeed(*shlex.split(example))


def test_no_command_prints_help_as_an_error():
    result = call()
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"sparse-matmul [OPTIONS]" in result.stderr


@pytest.mark.parametrize(
    ("args", "culprit"),
    [
        (["compile"], "compile"),
        (["convert", "w.npy"], "--output"),
        (["inspect"], "MODEL"),
        (["inspect", "m.smm", "--yaml"], "--yaml"),
        ([*CONVERT, "--dtype", "int4"], "fixed16"),
        ([*CONVERT, "--block", "3x3"], "16x1"),
        *[([*CONVERT, "--state", value], "INPUT=OUTPUT") for value in ("a", "=b", "=")],
        *[
            ([*CONVERT, "--shape", f"a={value}"], "1x576")
            for value in ("0", "1x", "1,2")
        ],
        *[([*CONVERT, "--set", f"a={value}"], "16000") for value in ("b", "1,", "nan")],
        ([*CONVERT, "--set", "a=1", "--set", "a=2"], "twice"),
        *[
            ([*CONVERT, f"--sparsity={value}"], "--sparsity")
            for value in ("1", "90", "-0.1", "nan", "most")
        ],
        *[
            ([*RUN, f"--threads={value}"], "--threads")
            for value in ("0", "-1", "1025", "1.5", "99999999999")
        ],
    ],
)
def test_bad_usage(args, culprit):
    assert culprit in fail(*args, code=2)


@pytest.mark.parametrize("command", MODEL_READERS)
def test_damaged_models(command):
    model = Path("m.smm")
    sound = model.read_bytes()
    for contents, cause in [
        (sound[:-9], "truncated"),
        (sound[:300] + bytes([sound[300] ^ 1]) + sound[301:], "corrupt"),
        (Path("w.npy").read_bytes(), "not a model"),
    ]:
        model.write_bytes(contents)
        assert f"m.smm: {cause}" in fail(*command)
    model.unlink()
    assert "m.smm: No such file" in fail(*command)
    model.mkdir()
    assert "m.smm: Is a directory" in fail(*command)


@pytest.mark.parametrize("command", [RUN, ["bench", "m.smm"]])
def test_an_unknown_isa_lists_the_usable_ones(command):
    message = fail(*command, isa="mmx")
    assert "mmx" in message
    assert "scalar" in message


@pytest.mark.parametrize("command", [CONVERT, RUN])
def test_a_write_that_fails_midway_leaves_the_old_output(command):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    assert "out: cannot write" in fail(*command, preexec_fn=limit_file_size)


def test_a_kill_as_writing_starts_leaves_a_whole_output():
    def folder():
        return sorted(os.listdir()), Path("out").stat().st_mtime_ns

    convert(uniform(1024, 1024))
    before = folder()
    command = [os.environ["SPARSE_MATMUL_CLI"], *CONVERT]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while folder() == before:
            assert process.poll() in (None, 0)
        process.kill()
    # The kill may come too late. write_file_test.cc has one that cannot.
    assert Path("out").read_bytes() in (b"precious", Path("m.smm").read_bytes())


@pytest.mark.parametrize(
    "args",
    [
        ["convert", "w.npy", "-o", "./w.npy"],
        ["convert", "w.npy", "--bias", "b.npy", "-o", "b.npy"],
        ["run", "m.smm", "--input", "x.npy", "--output", "x.npy"],
        ["run", "m.smm", "--input", "x.npy", "--output", "m.smm"],
    ],
)
def test_an_input_is_never_overwritten(args):
    np.save("b.npy", uniform(16))
    assert "would overwrite" in fail(*args)


@pytest.mark.parametrize("args", [["--help"], ["inspect", "m.smm", "--json"]])
def test_an_unwritable_standard_output_is_an_error(args):
    with Path("out").open("rb") as read_only:
        assert "standard output" in fail(*args, stdout=read_only)


def test_files_can_be_pipes():
    weights = Path("w.npy").read_bytes()
    model = call("convert", "/dev/stdin", "-o", "/dev/stdout", input=weights)
    assert model.stdout == Path("m.smm").read_bytes()
    assert b"density" in model.stderr

    run(np.load("x.npy"))
    output = call("run", "/dev/stdin", *RUN[2:-1], "/dev/stdout", input=model.stdout)
    assert output.stdout == Path("y.npy").read_bytes()


def test_json_survives_any_file_name():
    name = os.fsdecode(b'"\\\n\xff\xc3\xa9.smm')
    Path("m.smm").rename(name)
    assert json.loads(succeed("inspect", name, "--json"))["model"] == '"\\\n\ufffdé.smm'


@pytest.mark.parametrize(
    "arguments",
    [
        "convert w.npy -o m.onnx",
        "convert w.npy -o m.c",
        "convert w.npy -o other.smm --emit-c",
        "inspect m.smm --html page.json",
        "bench m.smm --trace trace.html",
    ],
)
def test_an_output_is_never_named_as_another_format(arguments):
    convert(uniform(4, 4))
    words = arguments.split()
    assert f"{words[3]}: " in fail(*words)
