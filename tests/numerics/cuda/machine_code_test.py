"""What the compiler made of the kernels. This needs cuobjdump, but no GPU."""

import os
import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(
    not (shutil.which("cuobjdump") and shutil.which("nvdisasm")),
    reason="cuobjdump or nvdisasm is not on PATH",
)

SPARSE_MMA = ["HMMA.SP.16832.F32 ", "HMMA.SP.16832.F32.BF16 ", "IMMA.SP.16864.S8.S8 "]


def dump(option):
    """What cuobjdump says of each kernel, by architecture and name."""
    command = ["cuobjdump", option, os.environ["LIBRARY"]]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    kernels = {}
    for section in text.split("Fatbin elf code")[1:]:
        architecture = int(re.search(r"arch = sm_(\d+)", section)[1])
        pieces = re.split(r"Function (?:: )?(\w+)", section)
        for name, body in zip(pieces[1::2], pieces[2::2], strict=True):
            kernels[architecture, name] = body
    assert kernels
    return kernels


@pytest.fixture(scope="module")
def code():
    return dump("--dump-sass")


@pytest.fixture(scope="module")
def ours(code):
    kernels = {key: body for key, body in code.items() if "ProductKernel" in key[1]}
    assert kernels
    return kernels


def test_each_type_has_a_third_of_the_kernels_and_all_use_sparse_mma(ours):
    for instruction in SPARSE_MMA:
        assert sum(instruction in body for body in ours.values()) * 3 == len(ours)
    for key, body in ours.items():
        assert not re.search(r"\b[HI]MMA\.(?!SP)", body), key


def test_operands_arrive_16_bytes_at_a_time(ours):
    for key, body in ours.items():
        assert re.search(r"LDGSTS\.E\.BYPASS\S*\.128", body), key
        assert "LDS.128" in body, key
        assert "LDSM" in body, key


def test_sm90_code_waits_for_its_cluster_and_for_the_previous_kernel(ours):
    for key, body in ours.items():
        assert ("UCGABAR_WAIT" in body) == (key[0] >= 90), key
        assert ("ACQBULK" in body) == (key[0] >= 90), key


def test_no_float_operations_are_fused(ours):
    assert [key for key, body in ours.items() if re.search(r"\bFFMA\b", body)] == []


def test_no_kernel_spills(code):
    assert [
        key for key, body in code.items() if re.search(r"\b(LDL|STL)\b", body)
    ] == []
    for key, usage in dump("--dump-resource-usage").items():
        assert re.search(r"STACK:0 .*LOCAL:0 ", usage), key


@pytest.mark.skipif(os.environ["HAS_CUTLASS"] != "1", reason="built without CUTLASS")
def test_cutlass_uses_sparse_wgmma(code):
    kernels = [body for (_, name), body in code.items() if "device_kernel" in name]
    assert len(kernels) == 5
    assert all(re.search(r"\b[HI]GMMA\.SP\b", body) for body in kernels)
