#!/usr/bin/env bash
# Builds a target's package and tests it. Where an emulator can, it also runs the
# runtime's tests there, and holds them to the bits that this machine gives.
#
#   tools/cross/test.sh TARGET [CMAKE_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/cross/toolchains.sh

target=${1-}
tools/cross/build.sh "$@"
export TARGET=$target INSTALLED_IN=$PWD/build/$target/package PYTHONDONTWRITEBYTECODE=1
pytest=(pytest-3 -q -rs -p no:cacheprovider)

programs=(
  audio_test c_api_test files_test layer_allocation_test layers_test model_builder_test
  model_file_test nm_test numerics_test packed_rows_test pinned_bits_test
  portability_test runtime_test
)
with_threads=(pooled_stream_test threading_test)

check_package() {
  "${pytest[@]}" tests/package/c_library_test.py
}

# run_programs ISAS
run_programs() {
  cmake --preset release
  cmake --build --preset release --parallel "$(nproc)" --target portability_test
  build/release/bin/portability_test --gtest_brief=1

  cmake "build/$target" -DBUILD_TESTING=ON
  cmake --build "build/$target" --parallel "$(nproc)" --target "${programs[@]}"
  SPARSE_MATMUL_EXPECTED_ISAS=$1 SPARSE_MATMUL_REPLAY=$PWD/build/release/recordings \
    ctest --test-dir "build/$target" --parallel "$(nproc)" --output-on-failure \
    --no-tests=error --timeout 1500 --label-regex "^($(IFS='|' && echo "${programs[*]}"))\$"
}

# What the kernel says of this CPU. AVX-512 may or may not lead.
x86_isas() {
  ! grep -qw avx512bw /proc/cpuinfo || printf 'avx512 '
  ! grep -qw avx2 /proc/cpuinfo || printf 'avx2 '
  echo scalar
}

case $target in
  wasm)
    tools/install_packages.sh chromium-headless-shell node-typescript
    check_package
    cmake --preset release
    cmake --build --preset release --parallel "$(nproc)" --target sparse_matmul_cli
    SPARSE_MATMUL_CLI=$PWD/build/release/bin/sparse-matmul node --test tests/tools/web/*_test.mjs
    run_programs simd128
    ;;
  windows)
    tools/install_packages.sh wine wine64
    trap 'wineserver --kill || true' EXIT
    mkdir -p "$WINEPREFIX"
    wineserver --persistent || true # It fails if one is running.
    tools/cross/wine.sh wineboot --init >/dev/null 2>&1
    check_package
    programs+=("${with_threads[@]}")
    run_programs "$(x86_isas)"
    ;;
  armv7)
    export QEMU_CPU=cortex-a7
    check_package
    programs+=("${with_threads[@]}")
    run_programs 'neon scalar'
    ;;
  musl)
    check_package
    programs+=("${with_threads[@]}" platform_test)
    run_programs "$(x86_isas)"
    ;;
  macos)
    check_package
    echo "It links. Nothing here can run it."
    ;;
  android) echo "It compiles. Nothing here can run it." ;;
  wheel) "${pytest[@]}" tests/package/wheel_test.py ;;
esac
