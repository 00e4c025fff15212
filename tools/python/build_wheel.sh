#!/usr/bin/env bash
# Builds a wheel that carries the libraries it links, so that it needs only NumPy.
#
#   tools/python/build_wheel.sh [FOLDER]
#
# FOLDER is dist by default. The wheel is for the version of `python3`, or of
# $PYTHON.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${PYTHON:-python3}" -m venv "$scratch/venv"
PATH=$scratch/venv/bin:$PATH
pip install --quiet auditwheel==6.8.2 patchelf==0.17.2.4
pip wheel --no-deps --wheel-dir "$scratch" "$root"
auditwheel repair --wheel-dir "${1:-dist}" "$scratch"/*.whl
