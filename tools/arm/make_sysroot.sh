#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of the libraries' and the tests' dependencies
# into a sysroot for the arm64 preset. Does nothing if that is up to date.
#
#   tools/arm/make_sysroot.sh [FOLDER]      (default: build/sysroot-arm64)
#
# apt works on lists of its own here, so this needs no root and changes no setting.
set -euo pipefail

sysroot=$(realpath --canonicalize-missing \
  "${1:-$(dirname "$0")/../../build/sysroot-arm64}")
packages=(
  libabsl-dev libeigen3-dev libflatbuffers-dev libgmock-dev libgtest-dev
  libtbb-dev zlib1g-dev
)

stamp=$sysroot/packages.txt
[[ -f $stamp && $(<"$stamp") == "${packages[*]}" ]] && exit 0

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial "$sysroot"
touch "$state/status"
apt=(apt-get --quiet --quiet
  -o APT::Architecture=arm64 -o APT::Architectures=arm64
  -o APT::Sandbox::User="$(id --user --name)"
  -o Dir::State="$state" -o Dir::State::status="$state/status"
  -o Dir::Cache="$state")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends "${packages[@]}"
for archive in "$state"/archives/*.deb; do
  dpkg --extract "$archive" "$sysroot"
done

# An absolute link would lead out of the sysroot.
find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
  ln --symbolic --force --relative --no-dereference \
    "$sysroot$(readlink "$link")" "$link"
done
echo "${packages[*]}" >"$stamp"
