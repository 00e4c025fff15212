#!/usr/bin/env bash
# Configures, builds and tests one preset of CMakePresets.json.
#
#   tools/test.sh [release|runtime|tsan|asan|fuzz] [CMAKE_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."

preset=release
if (($# > 0)) && [[ $1 != -* ]]; then
  preset=$1
  shift
fi

if [[ $preset == release ]] && ! tools/python/install_nanobind.sh; then
  echo "WARNING: without nanobind, the Python tests are skipped" >&2
fi

if [[ $preset == release ]] && ! tools/python/install_ml_dtypes.sh; then
  echo "WARNING: without ml_dtypes, Python's bfloat16 tests are skipped" >&2
fi

options=()
if command -v ccache >/dev/null; then
  options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
fi

cmake --preset "$preset" "${options[@]}" "$@"
cmake --build --preset "$preset" --parallel "$(nproc)"
ctest --preset "$preset" --parallel "$(nproc)"
