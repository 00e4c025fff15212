#!/usr/bin/env bash
# The run.sh of the folder that make_bundle.sh builds. It tests and times the GPU
# code. The limits of its steps add up to under eight minutes.
#
#   run.sh [--rehearse] [LOG_FOLDER]
#
# Having no GPU is a failure, unless --rehearse is given. Then it checks that
# each program starts, and says that there is none.
set -uo pipefail
bin=$(cd "$(dirname "$0")" && pwd)/bin

rehearse=false
if [[ ${1-} == --rehearse ]]; then
  rehearse=true
  shift
fi
logs=${1:-$(mktemp -d)}
mkdir -p "$logs" || exit
failures=0

# step NAME SECONDS COMMAND... goes on after a failure, since time on a GPU is
# too scarce to learn only one thing from.
step() {
  local name=$1 limit=$2 start=$SECONDS
  shift 2
  if timeout --kill-after 2 "$limit" "$@" >"$logs/$name.log" 2>&1; then
    echo "passed  $name, in $((SECONDS - start)) s"
  else
    echo "FAILED  $name, with status $? after $((SECONDS - start)) of $limit s"
    tail -n 25 "$logs/$name.log"
    failures=$((failures + 1))
  fi
}

# PyTorch's wheels bring both cuBLASLt and cuSPARSELt.
wheels=$(timeout 5 python3 -c 'import glob, nvidia
print(":".join(f for p in nvidia.__path__ for f in glob.glob(p + "/*/lib")))' 2>/dev/null)
benchmark=(env "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${wheels:-$bin/../lib}"
  "$bin/cuda_benchmark")

step command 5 "$bin/sparse-matmul" --version
step tests 130 "$bin/cuda_test" --gtest_filter='Hardware*'
step models 20 "$bin/offload_test" --gtest_filter='Hardware*'

if grep -q SKIPPED "$logs/tests.log"; then
  grep -m 1 -A 1 Skipped "$logs/tests.log" | tail -n 1
  if ! $rehearse; then
    echo "FAILED  there is no GPU to test. Logs are in $logs"
    exit 1
  fi
  step emulation 150 "$bin/cuda_test" --gtest_filter='-Hardware*'
  "${benchmark[@]}" >"$logs/refusal.log" 2>&1
  step benchmark_refuses 5 grep '^cuda_benchmark: .*GPU' "$logs/refusal.log"
else
  step benchmark 130 "${benchmark[@]}"
fi

if $rehearse || ! command -v compute-sanitizer >/dev/null; then
  echo "skipped compute-sanitizer, which needs a GPU and to be on PATH"
else
  # Small products, which still reach every kernel and every size of cluster.
  small='Hardware*EveryShape*:Hardware*EveryOutputType*'
  sanitize() {
    step "$1" 55 compute-sanitizer --tool "$1" --error-exitcode 1 "$bin/cuda_test" \
      --gtest_filter="$2"
  }
  sanitize memcheck "$small:Hardware*AChainOfProducts*"
  sanitize racecheck "$small"
  sanitize synccheck "$small"
fi

[[ ! -f $logs/benchmark.log ]] || cat "$logs/benchmark.log"
echo "$failures steps failed, in $SECONDS s. Logs are in $logs"
((failures == 0))
