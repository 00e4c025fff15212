#!/usr/bin/env python3
"""Runs clang-tidy on source files in parallel, and remembers the clean ones.

A file is checked again only if it, something that it includes, its flags, the
configuration or clang-tidy has changed. Where the checkout is does not matter.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# It passes over system headers, and so takes half as long as earlier versions.
TIDY = "clang-tidy-22"
ONLY_GCC = {
    "-fno-gnu-unique",
    "-mstringop-strategy=libcall",
    "-Wno-maybe-uninitialized",
}


def read_flags(build: Path) -> dict[Path, list[str]]:
    """Returns the compiler flags of each source file in the build."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # CMake writes COMPILER FLAGS... -o OBJECT -c SOURCE.
        words = shlex.split(entry["command"])
        words = words[1 : words.index("-o")]
        # Without the precompiled header, an include that is missing shows.
        if "-Winvalid-pch" in words:
            start = words.index("-Winvalid-pch")
            del words[start : words.index("-include", start) + 2]
        flags[Path(entry["file"]).resolve()] = [
            word for word in words if word not in ONLY_GCC
        ]
    return flags


def flags_of_an_app(source: Path) -> list[str]:
    """Returns flags for a file that is built against the installed package."""
    return ["-std=c11" if source.suffix == ".c" else "-std=c++17", f"-I{ROOT}"]


def fingerprint(source: Path, flags: list[str]) -> str:
    """Hashes everything that clang-tidy's verdict depends on."""
    commands = (
        [TIDY, "--version"],
        [TIDY, "--dump-config", str(source), "--"],
        # Unlike plain -E, this keeps macros and NOLINT comments.
        ["clang", "-E", "-frewrite-includes", "-w", *flags, str(source)],
    )
    digest = hashlib.sha256(shlex.join(flags).replace(str(ROOT), "").encode())
    for command in commands:
        # If one fails, so will clang-tidy, with a better message.
        output = subprocess.run(command, capture_output=True, check=False).stdout
        digest.update(output.replace(os.fsencode(ROOT), b""))
    return digest.hexdigest()


def check(source: Path, flags: list[str], cache: Path) -> bool:
    """Returns whether the file is clean, having printed any findings."""
    stamp = cache / fingerprint(source, flags)
    if stamp.exists():
        return True
    start = time.monotonic()
    result = subprocess.run(
        [TIDY, "--quiet", str(source), "--", *flags],
        capture_output=True,
        text=True,
        check=False,
    )
    report = f"{time.monotonic() - start:5.1f} s  {os.path.relpath(source)}\n"
    if result.returncode == 0:
        stamp.touch()
    else:
        report += result.stdout + result.stderr
    print(report, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    """Returns the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help=".c and .cc files")
    parser.add_argument(
        "--build",
        type=Path,
        default=ROOT / "build/release",
        help="a finished build (default: build/release)",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path.home() / ".cache/sparse_matmul/tidy",
        help="where clean results are kept (default: %(default)s)",
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    args.cache.mkdir(parents=True, exist_ok=True)
    flags = read_flags(args.build)
    sources = [source.resolve() for source in args.sources]

    def is_clean(source: Path) -> bool:
        return check(source, flags.get(source) or flags_of_an_app(source), args.cache)

    with ThreadPoolExecutor(args.jobs) as pool:
        failures = list(pool.map(is_clean, sources)).count(False)
    print(f"clang-tidy has findings in {failures} of {len(sources)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
