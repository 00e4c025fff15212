"""The self-contained C libraries, as installed here or packaged for a TARGET."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from commands import HERE, MODEL, ROOT, run

PREFIX = Path(os.environ["INSTALLED_IN"])
LIBRARIES = PREFIX / os.environ.get("LIBDIR", "lib")
TARGET = os.environ.get("TARGET")
RUNNERS = {
    None: [],
    "armv7": ["qemu-arm", "-L", "/usr/arm-linux-gnueabihf"],
    "musl": [],
    "wasm": ["node", "--no-experimental-fetch"],
    "windows": [ROOT / "tools/cross/wine.sh"],
}
KEPT = sorted(
    path.with_suffix("")
    for path in (ROOT / "tests/layers/model/pinned/testdata").glob("*.smm")
)
HEADERS = {"c": ["c_api.h", "log.h"], "c_amps": ["c_api.h", "log.h", "c_import.h"]}
RUNTIMES = (
    r"lib(stdc\+\+|c\+\+|gcc_s|m|c)\.so.*|ld-.*"
    r"|(kernel32|msvcrt|advapi32|dbghelp|api-ms-win-[\w-]+)\.dll"
    r"|libsystem\.b\.dylib|corefoundation"
)

if os.environ.get("LINKS_ABSEIL") == "1":
    pytestmark = pytest.mark.skip(reason="this system's Abseil cannot be taken in")

is_elf = TARGET not in ("macos", "wasm", "windows")
runs = pytest.mark.skipif(TARGET not in RUNNERS, reason="nothing here can run it")


@pytest.fixture(name="name", params=HEADERS)
def _name(request):
    if not TARGET and not (LIBRARIES / f"libsparse_matmul_{request.param}.a").exists():
        pytest.skip("this build has no importers")
    return request.param


@pytest.fixture(name="shared")
def _shared(name):
    if TARGET in ("musl", "wasm"):
        pytest.skip("the target has no shared libraries")
    if TARGET == "windows":
        return PREFIX / f"bin/sparse_matmul_{name}.dll"
    return LIBRARIES / f"libsparse_matmul_{name}.{'so' if is_elf else 'dylib'}"


def declared(name):
    text = "".join((ROOT / "sparse_matmul" / h).read_text() for h in HEADERS[name])
    return set(re.findall(r"\b(smm_\w+)\(", text))


def exported(file):
    if TARGET == "windows":
        return set(
            re.findall(r"Name: (\S+)", run("llvm-readobj", "--coff-exports", file))
        )
    if TARGET == "macos":
        names = run("llvm-nm", "--arch=all", "--extern-only", "--defined-only", file)
        return set(re.findall(r"^\w+ \w _(\S+)$", names, re.MULTILINE))
    table = "--syms" if file.suffix == ".a" else "--dyn-syms"
    rows = [line.split() for line in run("readelf", "--wide", table, file).splitlines()]
    return {
        row[7]
        for row in rows
        if len(row) == 8
        and row[0][0].isdigit()
        and row[4] != "LOCAL"
        and row[6] != "UND"
    }


def needed(file):
    if is_elf:
        return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", file))
    lists = re.findall(r"\[(.*?)\]", run("llvm-readobj", "--needed-libs", file), re.S)
    names = [Path(word).name.lower() for word in " ".join(lists).split()]
    return [name for name in names if not name.startswith(file.stem)]


def test_a_shared_library_exports_its_headers_functions_alone(name, shared):
    assert exported(shared) == declared(name)


def test_a_shared_library_needs_only_the_c_and_cxx_runtimes(shared):
    libraries = needed(shared)
    assert libraries
    assert [name for name in libraries if not re.fullmatch(RUNTIMES, name)] == []


@pytest.mark.skipif(not is_elf, reason="only ELF's tools can hide an archive's names")
def test_a_static_library_defines_its_headers_functions_alone(name):
    assert exported(LIBRARIES / f"libsparse_matmul_{name}.a") == declared(name)


@pytest.mark.skipif(TARGET != "macos", reason="it is about Apple's systems")
def test_has_both_architectures_and_no_private_interface(shared):
    assert set(run("llvm-lipo-14", "-archs", shared).split()) == {"arm64", "x86_64"}
    imports = run("llvm-nm", "--arch=all", "--undefined-only", shared)
    assert "_semaphore_wait" in imports
    assert not re.search(r"ulock|\b_syscall|_fork\b|_os_sync", imports)


@pytest.mark.skipif(TARGET != "windows", reason="it is about MinGW")
def test_no_wide_vector_needs_an_aligned_stack():
    code = run("llvm-objdump", "--disassemble", PREFIX / "bin/sparse_matmul_c.dll")
    assert re.search(r"vpdpbusd.*%zmm", code)
    assert not re.search(r"vmov(aps|apd|dqa\d*)\s.*(%[yz]mm.*\(|\(.*%[yz]mm)", code)


def build_apps(folder, *options):
    if TARGET:
        options += ("--toolchain", ROOT / f"cmake/toolchains/{TARGET}.cmake")
    run(
        "cmake",
        *("-S", HERE / "replay", "-B", folder, "-G", "Ninja", *options),
        f"-Dsparse_matmul_DIR={LIBRARIES}/cmake/sparse_matmul",
        "-DCMAKE_DISABLE_FIND_PACKAGE_absl=ON",
        "-DCMAKE_DISABLE_FIND_PACKAGE_ZLIB=ON",
    )
    run("cmake", "--build", folder)
    return folder


@pytest.fixture(name="apps", scope="module")
def _apps(tmp_path_factory):
    return build_apps(tmp_path_factory.mktemp("apps"))


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_model(tmp_path, monkeypatch):
    shutil.copy(MODEL, tmp_path / "模型 é.smm")
    monkeypatch.chdir(tmp_path)


def expect_kept_bits(program, **variables):
    program = program.with_suffix({"wasm": ".js", "windows": ".exe"}.get(TARGET, ""))
    variables |= {"WINEPATH": PREFIX / "bin", "LC_ALL": "C.UTF-8"}
    output = run(*RUNNERS[TARGET], program, *KEPT, **variables)
    assert output.strip() == f"The same bits in {len(KEPT)} models"


@runs
@pytest.mark.parametrize("kind", ["", "_static"])
def test_an_app_gets_the_kept_bits(apps, name, kind):
    expect_kept_bits(apps / f"with_{name}{kind}")


@pytest.mark.skipif(TARGET != "armv7", reason="it is about 32-bit ARM")
def test_an_app_runs_without_neon(apps):
    expect_kept_bits(apps / "with_c", QEMU_CPU="cortex-a7,neon=off")


@pytest.mark.skipif(TARGET != "musl", reason="it is about musl")
def test_an_app_is_wholly_static(apps):
    assert not re.search(
        "INTERP|DYNAMIC", run("readelf", "--segments", apps / "with_c")
    )


@pytest.mark.skipif(TARGET != "macos", reason="other targets run their apps")
@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_an_app_links(tmp_path, arch):
    build_apps(tmp_path, f"-DSPARSE_MATMUL_ARCH={arch}")
    assert run("llvm-lipo-14", "-archs", tmp_path / "with_c_static").split() == [arch]


@pytest.mark.skipif(TARGET is not None, reason="it takes this machine's compiler")
@pytest.mark.parametrize("options", [[], ["--static"]])
def test_an_app_through_pkg_config(tmp_path, options):
    flags = run(
        *("pkg-config", *options, "--cflags", "--libs", "sparse_matmul_c"),
        PKG_CONFIG_LIBDIR=LIBRARIES / "pkgconfig",
    )
    run("cc", *options, HERE / "replay/main.c", "-o", "app", *shlex.split(flags))
    expect_kept_bits(tmp_path / "app", LD_LIBRARY_PATH=LIBRARIES)
