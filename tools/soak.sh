#!/usr/bin/env bash
# Runs streams and sliced layers on several workers that are stalled at random,
# beside other load, and compares their outputs with one thread's.
#
#   tools/soak.sh [STEPS [release|tsan|asan]]
set -euo pipefail
cd "$(dirname "$0")/.."
preset=${2:-release}

cmake --preset "$preset"
cmake --build --preset "$preset" --parallel "$(nproc)" --target soak_test
SPARSE_MATMUL_SOAK_STEPS=${1:-10000000} "build/$preset/bin/soak_test"
