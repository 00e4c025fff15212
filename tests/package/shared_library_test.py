"""What the shared library exports and needs, on any architecture."""

import os
import re

import pytest
from commands import ROOT, run

SHARED = os.environ["SHARED_LIBRARY"]
READELF = os.environ["READELF"]

# What the public templates and inline functions call.
ENTRY_POINTS = {
    "ActiveGruKernel",
    "AddVectors",
    "BlockCsr::bytes",
    "BlockCsr::density",
    "Counter::SpinThenSleep",
    "Counter::WakeSleepers",
    "DetectBlockShape",
    "Fail",
    "LinearEngine",
    "LoadEngine",
    "ReadElements",
    "RecordLine",
    "SampleSoftmax",
    "ToBlockCsr",
    "Uniform",
}
INTERNAL = "sparse_matmul::internal::"


def defined_names(file, table, bindings):
    """The demangled names in a symbol table, without their parameters."""
    names = set()
    for line in run(READELF, table, "--wide", "--demangle", file).splitlines():
        fields = line.split(maxsplit=7)
        if len(fields) == 8 and fields[4] in bindings and fields[6] != "UND":
            names.add(re.split(r"[(\[]", fields[7])[0])
    return names


@pytest.fixture(scope="module")
def exported():
    return defined_names(SHARED, "--dyn-syms", ("GLOBAL", "WEAK", "UNIQUE"))


def test_exports_what_the_sources_define_outside_the_internal_namespace(exported):
    defined = defined_names(os.environ["STATIC_LIBRARY"], "--syms", ("GLOBAL",))
    public = {name for name in defined if not name.startswith(INTERNAL)}
    assert "sparse_matmul::Model::Load" in public
    assert {name for name in exported if not name.startswith(INTERNAL)} == public


def test_exports_the_c_functions_of_the_header(exported):
    header = "".join(
        (ROOT / "sparse_matmul" / name).read_text() for name in ("c_api.h", "log.h")
    )
    declared = set(re.findall(r"\b(smm_\w+)\(", header))
    assert {name for name in exported if "::" not in name} == declared


def test_exports_no_internals_but_the_entry_points(exported):
    internals = {
        re.sub(r"(?<=^LinearEngine)::[^:]+$", "", name.removeprefix(INTERNAL))
        for name in exported
        if name.startswith(INTERNAL)
    }
    assert internals == ENTRY_POINTS


def test_needs_none_of_the_tools_libraries():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run(READELF, "--dynamic", SHARED))
    allowed = r"lib(absl_\w+|z|stdc\+\+|c\+\+\w*|gcc_s|atomic|m|c)\.so|ld-"
    assert needed
    assert [name for name in needed if not re.match(allowed, name)] == []
