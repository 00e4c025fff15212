"""Apps that build the last commit as part of themselves, outside the checkout.

Each compiles the library again, so .ci/full runs these and CTest does not.
"""

import os
import shutil

import pytest
from commands import HERE, MODEL, ROOT, run

# Where FetchContent clones to. With both ways at one path, the second finds the
# first one's objects in the compiler cache.
CLONE = "deps/sparse_matmul-src"


@pytest.fixture(name="app")
def _app(tmp_path):
    return shutil.copytree(HERE / "app", tmp_path / "app")


def build_and_check(app, *options):
    """Returns whether the app links the shared library."""
    build = app / "build"
    run("cmake", "-S", app, "-B", build, "-G", "Ninja", *options)
    jobs = len(os.sched_getaffinity(0))
    run("cmake", "--build", build, "--parallel", jobs, CCACHE_BASEDIR=app)
    assert run(build / "app", MODEL).startswith("Right results")
    return "libsparse_matmul" in run("readelf", "--dynamic", build / "app")


def test_add_subdirectory(app):
    run("git", "clone", "--quiet", ROOT, app / CLONE)
    assert not build_and_check(app, f"-DLIBRARY_SOURCE_DIR={app / CLONE}")


def test_a_c_library_from_downloads_alone_under_other_flags(tmp_path):
    """The parent's declarations stand in for the pinned ones, with local archives."""
    script = 'source tools/cross/toolchains.sh && take_sources && echo "${sources[@]}"'
    options = run("bash", "-c", f'cd "$0" && {script}', ROOT).splitlines()[-1].split()
    folders = dict(option.rpartition("_DIR_")[2].split("=") for option in options)
    lines = ["cmake_minimum_required(VERSION 3.22)", "project(parent C CXX)"]
    lines += ["include(FetchContent)", "set(CMAKE_CXX_STANDARD 14)"]
    lines += ["add_compile_options(-flto -fno-exceptions)"]
    for name in "absl", "FlatBuffers":
        archive = shutil.make_archive(tmp_path / name, "tar", folders[name.upper()])
        lines += [f'FetchContent_Declare({name} URL "{archive}" SOURCE_SUBDIR none)']
        lines += [f"set(CMAKE_DISABLE_FIND_PACKAGE_{name} ON)"]
    lines += [f'add_subdirectory("{ROOT}" library)']
    lines += [f'add_executable(app "{HERE}/c_app/main.c")']
    lines += ["target_link_libraries(app PRIVATE sparse_matmul::c)"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    build = tmp_path / "build"
    run("cmake", "-S", tmp_path, "-B", build, "-G", "Ninja")
    run("cmake", "--build", build, "--target", "app")
    assert run(build / "app", MODEL) == "Right results\n"


def test_fetch_content_as_a_shared_library(app):
    assert build_and_check(
        app,
        f"-DLIBRARY_GIT_URL={ROOT.as_uri()}",
        f"-DLIBRARY_GIT_TAG={run('git', '-C', ROOT, 'rev-parse', 'HEAD').strip()}",
        f"-DFETCHCONTENT_BASE_DIR={app / 'deps'}",
        "-DBUILD_SHARED_LIBS=ON",
    )
