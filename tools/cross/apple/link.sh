#!/usr/bin/env bash
# Runs Zig's command to link. Zig ignores a list of exports, so a library that has
# one is then linked again by LLVM's linker, from the files that Zig chose.
set -euo pipefail

[[ " $* " == *" -exported_symbols_list "* ]] || exec "$@"
line=$("$@" -v 2>&1 | grep '^zig ld') || exec "$@"

options=()
system=$(dirname "$1")/../ziglang/lib/libc/darwin/libSystem.tbd
while (($# > 0)); do
  case $1 in
    -target) options+=(-arch "$([[ $2 == aarch64* ]] && echo arm64 || echo x86_64)") ;;
    -o | -F | -install_name | -compatibility_version | -current_version) options+=("$1" "$2") ;;
    -exported_symbols_list) options+=("$1" "$3") ;;
    *.[ao]) options+=("$1") ;;
  esac
  shift
done
mapfile -t runtimes < <(grep -oP "\Q$ZIG_GLOBAL_CACHE_DIR\E/\S+\.a" <<<"$line")

# It does not know the newest architectures, nor that arm64e serves arm64.
known=$(mktemp --suffix=.tbd)
trap 'rm -f "$known"' EXIT
sed --null-data -E 's/,\s*arm64e\.[a-z0-9-]+//g; s/arm64e-/arm64-/g' "$system" >"$known"
ld64.lld-19 -dylib -dead_strip -platform_version macos 11.0 11.0 "${options[@]}" \
  "${runtimes[@]}" "$known" -framework CoreFoundation
