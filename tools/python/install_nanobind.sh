#!/usr/bin/env bash
# Debian 12 has no nanobind, so this installs PyPI's into the user's cache, where
# CMakeLists.txt in this folder looks for it. Does nothing if it is there.
set -euo pipefail

version=3.1.0
folder=${XDG_CACHE_HOME:-$HOME/.cache}/sparse_matmul/nanobind

[[ ! -d $folder/nanobind-$version.dist-info ]] || exit 0
echo "Installing nanobind $version in $folder"
rm -rf "$folder"
PIP_ROOT_USER_ACTION=ignore /usr/bin/python3 -m pip install --quiet --retries 1 \
  --target "$folder" "nanobind==$version"
