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


def test_fetch_content_as_a_shared_library(app):
    assert build_and_check(
        app,
        f"-DLIBRARY_GIT_URL={ROOT.as_uri()}",
        f"-DLIBRARY_GIT_TAG={run('git', '-C', ROOT, 'rev-parse', 'HEAD').strip()}",
        f"-DFETCHCONTENT_BASE_DIR={app / 'deps'}",
        "-DBUILD_SHARED_LIBS=ON",
    )
