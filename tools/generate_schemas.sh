#!/usr/bin/env bash
# Writes the C++ header of each FlatBuffers schema into generated/ beside it. They
# are committed, so that a build needs no flatc. Run this after changing a schema.
#
#   tools/generate_schemas.sh [--check]
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for schema in layers/model/file/model.fbs tools/import/tflite/tflite.fbs; do
  name=$(basename "$schema" .fbs)_generated.h
  header=$(dirname "$schema")/generated/$name
  flatc --cpp --scoped-enums -o "$scratch" "$schema"
  # It would refuse every other release of FlatBuffers. .ci/full builds it with
  # the newest.
  sed '/^\/\/ Ensure the included flatbuffers.h/,/^$/d' "$scratch/$name" |
    clang-format --assume-filename="$header" >"$scratch/formatted"
  if [[ ${1-} != --check ]]; then
    install -D --mode=644 "$scratch/formatted" "$header"
  elif ! cmp --quiet "$scratch/formatted" "$header"; then
    echo "$header is out of date. Run $0" >&2
    exit 1
  fi
done
