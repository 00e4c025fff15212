"""The installed library, the tarball and the .deb, used outside the checkout."""

import os
import re
import shlex
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from commands import HERE, MODEL, ROOT, run

BUILD = Path(os.environ["BUILD_DIR"])
PREFIX = Path(os.environ["INSTALLED_IN"])  # conda's pkg-config reads PREFIX.
LIBDIR = os.environ["LIBDIR"]
SHARED = os.environ["SHARED"] == "1"

on_system_packages = pytest.mark.skipif(
    not os.environ["ABSL_DIR"].startswith(("/usr/lib", "/lib")),
    reason="the library was not built on the system's packages",
)


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def links_shared_library(program):
    return "libsparse_matmul" in run("readelf", "--dynamic", program)


def pkg_config(prefix, *options):
    folder = prefix / LIBDIR / "pkgconfig"
    return shlex.split(
        run("pkg-config", *options, "sparse_matmul", PKG_CONFIG_PATH=folder)
    )


def build_and_check_c_app(folder, prefix, flags):
    source = shutil.copy(HERE / "c_app/main.c", folder)
    program = folder / "c_app"
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    run("cc", *strict, source, "-o", program, *flags)
    assert run(program, MODEL, LD_LIBRARY_PATH=prefix / LIBDIR) == "Right results\n"
    return program


def pack(generator, folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (package,) = folder.glob("sparse-matmul*")
    return package


def test_installs_the_public_headers_and_the_libraries():
    assert files_under(PREFIX / "include/sparse_matmul") == files_under(
        ROOT / "sparse_matmul"
    )
    assert (PREFIX / LIBDIR / "libsparse_matmul.a").is_file()
    assert (PREFIX / LIBDIR / "libsparse_matmul.so").is_file() == SHARED


def test_no_package_file_names_the_checkout_or_the_build():
    files = [*PREFIX.rglob("*.cmake"), *PREFIX.rglob("*.pc")]
    assert files
    for file in files:
        assert str(ROOT) not in file.read_text(), file
        assert str(BUILD) not in file.read_text(), file


def test_c_app_through_pkg_config(tmp_path):
    flags = pkg_config(PREFIX, "--cflags", "--libs")
    program = build_and_check_c_app(tmp_path, PREFIX, flags)
    assert links_shared_library(program) == SHARED


def test_c_app_with_the_archive_through_pkg_config(tmp_path):
    flags = pkg_config(PREFIX, "--static", "--cflags", "--libs")
    flags[flags.index("-lsparse_matmul")] = "-l:libsparse_matmul.a"
    assert not links_shared_library(build_and_check_c_app(tmp_path, PREFIX, flags))


@on_system_packages
def test_wholly_static_c_app_through_pkg_config(tmp_path):
    flags = pkg_config(PREFIX, "--static", "--cflags", "--libs")
    flags = ["-static", *flags, "-lstdc++", "-lm"]
    program = build_and_check_c_app(tmp_path, PREFIX, flags)
    assert "NEEDED" not in run("readelf", "--dynamic", program)


def test_c_app_through_find_package(tmp_path):
    source = shutil.copytree(HERE / "c_app", tmp_path / "source")
    run("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={PREFIX}")
    run("cmake", "--build", tmp_path)
    for program, shared in (
        ("with_default", SHARED),
        ("with_c", True),
        ("with_static", False),
    ):
        assert run(tmp_path / program, MODEL) == "Right results\n"
        assert links_shared_library(tmp_path / program) == shared


@pytest.mark.skipif("SPARSE_MATMUL_CLI" not in os.environ, reason="needs the tools")
def test_c_app_with_its_model_in_an_array(tmp_path):
    np.save(tmp_path / "w.npy", np.float32([[1, 2, 3], [0, -1, 0.5]]))
    source = tmp_path / "layer.c"
    convert = [PREFIX / "bin/sparse-matmul", "convert", tmp_path / "w.npy"]
    run(*convert, "--dtype", "float32", "--emit-c", "-o", source)
    flags = pkg_config(PREFIX, "--cflags", "--libs")
    run("cc", HERE / "c_app/in_memory.c", source, "-o", tmp_path / "app", *flags)
    assert run(tmp_path / "app", LD_LIBRARY_PATH=PREFIX / LIBDIR) == "6 -0.5\n"


def test_tarball_works_wherever_it_is_unpacked(tmp_path):
    # Unlike pkgconf, the original pkg-config does not escape a space in a path.
    is_original = run("pkg-config", "--version").startswith("0.")
    folder = tmp_path / ("folder" if is_original else "a folder")
    with tarfile.open(pack("TGZ", tmp_path)) as tarball:
        tarball.extractall(folder)
    (prefix,) = folder.iterdir()
    assert files_under(prefix) == files_under(PREFIX)
    build_and_check_c_app(tmp_path, prefix, pkg_config(prefix, "--cflags", "--libs"))


@on_system_packages
@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_deb_holds_the_same_files_and_names_its_dependencies(tmp_path):
    deb = pack("DEB", tmp_path)
    run("dpkg-deb", "--raw-extract", deb, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    assert files_under(prefix) == files_under(PREFIX)
    build_and_check_c_app(tmp_path, prefix, pkg_config(prefix, "--cflags", "--libs"))

    field = run("dpkg-deb", "--field", deb, "Depends")
    depends = {entry.split()[0] for entry in field.split(",")}
    assert depends >= {"libabsl-dev", "zlib1g-dev"}
    for binary in *prefix.glob("bin/*"), *prefix.glob(f"{LIBDIR}/*.so"):
        dynamic = run("readelf", "--dynamic", binary)
        for library in re.findall(r"\(NEEDED\).*\[(lib(?!sparse_).*)\]", dynamic):
            owners = run("dpkg-query", "--search", f"*/{library}").splitlines()
            assert depends & {owner.split(":")[0] for owner in owners}, library
    if SHARED:
        assert "ldconfig" in (tmp_path / "root/DEBIAN/postinst").read_text()
