#!/usr/bin/env bash
# Configures, builds and tests one preset of CMakePresets.json.
#
#   tools/test.sh [release|runtime|tsan|asan|fuzz] [CMAKE_OPTION...]
#
# SPARSE_MATMUL_SKIP, a regular expression, leaves out the tests with such labels.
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

cmake --preset "$preset" "$@"
cmake --build --preset "$preset" --parallel "$(nproc)"
ctest --preset "$preset" --parallel "$(nproc)" \
  ${SPARSE_MATMUL_SKIP:+--label-exclude "$SPARSE_MATMUL_SKIP"}
