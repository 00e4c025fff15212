#!/usr/bin/env bash
# Builds build/cuda-bundle, a folder that tests and times the GPU code on a
# machine with no packages: copy it there, and start its run.sh. This machine
# needs nvcc and micromamba, but no GPU.
#
#   tools/cuda/make_bundle.sh [CMAKE_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/common.sh

build=build/cuda-full
bundle=build/cuda-bundle
limit=50000000

cutlass=$SPARSE_MATMUL_CACHE/cutlass-4.3.5
[[ -d $cutlass/include/cutlass ]] ||
  micromamba create --yes --quiet --prefix "$cutlass" --channel conda-forge cutlass=4.3.5

# Only for its header, which conda-forge's package lacks.
cusparselt=$SPARSE_MATMUL_CACHE/cusparselt-0.8.1
[[ -d $cusparselt/nvidia ]] || /usr/bin/python3 -m pip install --quiet --no-deps \
  --target "$cusparselt" nvidia-cusparselt-cu13==0.8.1

# Unlike the newer RUNPATH, an RPATH also serves the libraries' own needs.
# shellcheck disable=SC2016
cmake --preset cuda -B $build \
  -DSPARSE_MATMUL_CUTLASS_DIR="$cutlass/include" \
  -DSPARSE_MATMUL_CUSPARSELT_DIR="$cusparselt/nvidia/cusparselt/include" \
  -DCMAKE_BUILD_RPATH='$ORIGIN/../lib' \
  -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags "$@"
cmake --build $build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
  --target cuda_test offload_test cuda_benchmark sparse_matmul_cli

rm -rf $bundle
mkdir -p $bundle/{bin,lib}
cp tools/cuda/run_bundle.sh $bundle/run.sh
for program in cuda_test offload_test cuda_benchmark sparse-matmul; do
  strip -o $bundle/bin/$program $build/bin/$program
done

# Prints the libraries that the bundle takes from outside, other than cuBLASLt
# and the C and C++ runtimes.
outside_libraries() {
  ldd $bundle/bin/* | awk '$2 == "=>" && $3 !~ /\/bin\/\.\.\/lib\// &&
    $1 !~ /^lib(cublasLt|c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so/ { print $3 }' | sort -u
}
outside_libraries | xargs cp --dereference --target-directory $bundle/lib
if [[ -n $(outside_libraries) ]]; then
  echo "The bundle still needs: $(outside_libraries)" >&2
  exit 1
fi

bytes=$(du --summarize --bytes $bundle | cut -f1)
echo "$bundle has $bytes bytes"
if ((bytes >= limit)); then
  echo "That is over its limit of $limit" >&2
  exit 1
fi
