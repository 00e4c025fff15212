#!/usr/bin/env bash
# Debian 12 has no ml_dtypes, so this installs PyPI's into the user's cache, where
# the tests of bfloat16 look for it. Does nothing if it is there.
set -euo pipefail

version=0.5.4 # It works with Debian's NumPy, which it must not replace.
folder=${XDG_CACHE_HOME:-$HOME/.cache}/sparse_matmul/ml_dtypes

[[ ! -d $folder/ml_dtypes-$version.dist-info ]] || exit 0
echo "Installing ml_dtypes $version in $folder"
rm -rf "$folder"
PIP_ROOT_USER_ACTION=ignore /usr/bin/python3 -m pip install --quiet --retries 1 \
  --no-deps --target "$folder" "ml_dtypes==$version"
