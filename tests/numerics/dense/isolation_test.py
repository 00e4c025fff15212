"""That code compiled for one ISA cannot be reached on a CPU that lacks it."""

import os
import shutil
import subprocess

import pytest

ISAS = [name[len("OBJECT_") :] for name in os.environ if name.startswith("OBJECT_")]


@pytest.mark.parametrize("isa", ISAS)
def test_an_object_defines_nothing_that_another_could(isa):
    listing = subprocess.check_output(
        [os.environ["NM"], "--defined-only", os.environ[f"OBJECT_{isa}"]], text=True
    )
    symbols = [line.split()[1:] for line in listing.splitlines()]
    visible = {name for kind, name in symbols if kind.isupper() or kind == "u"}
    own = {
        name
        for name in visible
        if f"sparse_matmul_eigen_{isa}" in name or f"5dense{len(isa)}{isa}" in name
    }
    assert any("kKernels" in name or "MultiplyRows" in name for name in own)
    # The compiler's support for exceptions has no vector instructions.
    assert visible - own <= {"DW.ref.__gxx_personality_v0", "__clang_call_terminate"}
    # A static initialiser would run on every CPU.
    assert [name for _, name in symbols if "_GLOBAL__sub_I" in name] == []


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64")
@pytest.mark.skipif(
    "-march" in os.environ["CXX_FLAGS"] or "-mavx" in os.environ["CXX_FLAGS"],
    reason="CMAKE_CXX_FLAGS asks for a newer CPU",
)
@pytest.mark.parametrize("cpu", [os.environ["OLDEST_CPU"], "Haswell"])
def test_products_are_right_on_an_older_cpu(cpu):
    tests = "--gtest_filter=MatMulTest.EveryKernel"
    command = ["qemu-x86_64", "-cpu", cpu, os.environ["DENSE_TEST"], tests]
    assert "PASSED  ] 1 test" in subprocess.check_output(command, text=True)
