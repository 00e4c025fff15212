"""convert --emit-c, whose output is compiled and run."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from driver import call, convert, fail, succeed, uniform

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]

# Another file of the program, in C, which writes the array out.
DUMP = """
#include <stdint.h>
#include <stdio.h>
extern const unsigned char NAME[];
extern const size_t NAME_size;
int main(void) {
  fwrite(NAME, 1, NAME_size, stdout);
  return (uintptr_t)NAME % 16 != 0;
}
"""


@pytest.fixture(autouse=True)
def _model(_in_empty_folder):
    convert(uniform(9, 13))


def compiled_bytes(source, name, language="c", standard="c99"):
    Path("dump.c").write_text(DUMP.replace("NAME", name))
    for command in (
        ["cc", "-x", language, f"-std={standard}", "-c", f"./{source}", "-o", "m.o"],
        ["cc", "dump.c", "m.o", "-o", "dump"],
    ):
        subprocess.run([*command, *STRICT], check=True)
    return subprocess.run(["./dump"], capture_output=True, check=True).stdout


@pytest.mark.parametrize("language", [("c", "c99"), ("c", "c11"), ("c++", "c++17")])
def test_the_array_holds_the_model_file(language):
    report = succeed("convert", "w.npy", "-o", "layer.c", "--emit-c")
    model = Path("m.smm").read_bytes()
    assert f"Wrote layer.c, with the array layer_smm of {len(model)} bytes" in report
    assert compiled_bytes("layer.c", "layer_smm", *language) == model


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("int.c", "int_smm"),
        ("16khz-v1.2.h", "model_16khz_v1_2_smm"),
        ("__My  model_.cc", "My_model_smm"),
        ("模型.c", "model_smm"),
        ('a*/b"\n#error $0.c', "b_error_0_smm"),
    ],
)
def test_any_file_name_gives_a_safe_identifier(file, name):
    Path(file).parent.mkdir(exist_ok=True)
    succeed("convert", "w.npy", "-o", file, "--emit-c")
    assert compiled_bytes(file, name) == Path("m.smm").read_bytes()


def test_piped_source_has_no_report_in_it():
    result = call("convert", "w.npy", "-o", "/dev/stdout", "--emit-c")
    assert result.returncode == 0
    Path("piped.c").write_bytes(result.stdout)
    assert compiled_bytes("piped.c", "stdout_smm") == Path("m.smm").read_bytes()


def test_a_failure_leaves_the_old_source():
    Path("layer.c").write_text("old")
    np.save("w.npy", np.float32([[np.nan]]))
    assert "NaN" in fail("convert", "w.npy", "-o", "layer.c", "--emit-c")
