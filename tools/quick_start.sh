#!/usr/bin/env bash
# From a fresh Debian machine to a running model: installs the packages, builds
# the sparse-matmul command, and converts, runs and times a generated layer.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install_packages.sh

build=build/release
cmake --preset release
cmake --build --preset release --parallel "$(nproc)" --target sparse_matmul_cli

PATH=$PWD/$build/bin:$PATH
mkdir -p "$build/demo"
cd "$build/demo"

# Debian's Python is the one that has the NumPy installed above.
/usr/bin/python3 - <<'PYTHON'
import numpy as np

random = np.random.default_rng(0)
kept = np.kron(random.random((128, 256)) < 0.1, np.ones((4, 4)))
np.save("weights.npy", (kept * random.normal(0, 0.1, kept.shape)).astype("float32"))
np.save("x.npy", random.uniform(-1, 1, (100, 1024)).astype("float32"))
PYTHON

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
show sparse-matmul convert weights.npy -o layer.smm
show sparse-matmul run layer.smm --input x.npy --output y.npy
show sparse-matmul bench layer.smm

printf '\nThe command is %s, and these files are in %s.\n' \
  "$build/bin/sparse-matmul" "$build/demo"
