"""`python -m sparse_matmul`, which is also the package's sparse-matmul command."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from driver import FORMAT_1_MODEL, call

import sparse_matmul as sm

COMMAND = [sys.executable, "-m", "sparse_matmul"]
ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["inspect", FORMAT_1_MODEL, "--json"], 0),
        (["inspect", os.fsdecode(b"absent \xff")], 1),
        (["inspect", "--absent"], 2),
        ([], 2),
    ],
)
def test_it_is_the_native_command(arguments, code):
    result = subprocess.run([*COMMAND, *arguments], capture_output=True, check=False)
    native = call(*arguments)
    assert result.returncode == code
    assert (result.stdout, result.stderr) == (native.stdout, native.stderr)


def test_the_header_folder_of_a_checkout_does_not_hide_the_package():
    assert (ROOT / "sparse_matmul").is_dir()
    version = subprocess.check_output([*COMMAND, "--version"], cwd=ROOT, text=True)
    assert version == f"sparse-matmul {sm.__version__}\n"


def test_ctrl_c_ends_it_without_a_traceback():
    os.mkfifo("pipe")
    process = subprocess.Popen(
        [*COMMAND, "inspect", "pipe"],
        stderr=subprocess.PIPE,
        # A shell's background jobs, as this test may be, start with it ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    )
    with process, open("pipe", "wb"):  # Which waits for the command to open it.
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == -signal.SIGINT


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        result = subprocess.run(
            [*COMMAND, "--help"], stdout=pipe, stderr=subprocess.PIPE, check=False
        )
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")
