#!/usr/bin/env bash
# check.sh MODEL [-DMACRO...] searches every state of a model, and prints Spin's
# report. With an error, that includes its kind.
set -euo pipefail
model=$(realpath "$1")
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

spin "$@" -a "$model"
# A fault is found in less time than optimising takes.
[[ $* == *FAULT* ]] && level=0 || level=1
cc -O"$level" -w -DSAFETY -DNOFAIR -o pan pan.c
# -b makes it an error to reach the limit on depth.
./pan -b -n -m2000000 -w22
