#!/usr/bin/env bash
# Installs the Debian packages that building and testing need, and any others
# named as arguments. Does nothing if they are all present.
set -euo pipefail

packages=(
  # Building.
  ccache cmake g++ make ninja-build pkg-config
  # Making a .deb.
  dpkg-dev file
  # The library.
  libabsl-dev libflatbuffers-dev zlib1g-dev
  # The import library.
  nlohmann-json3-dev
  # The sparse-matmul command.
  libcli11-dev libeigen3-dev libhdf5-dev libpng-dev libsndfile1-dev libsoxr-dev
  libtbb-dev libzip-dev
  # The Python package.
  python3-dev python3-pip python3-venv
  # The examples.
  libkissfft-dev lv2-dev
  # Tests and benchmarks.
  flatbuffers-compiler libbenchmark-dev libgmock-dev libgoogle-glog-dev libgtest-dev
  libprotozero-dev python3-numpy python3-pil python3-pytest python3-scipy qemu-user spin
  "$@"
)

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" \
    2>/dev/null) || true
  grep -qx installed <<<"$status" || missing+=("$package")
done

if ((${#missing[@]} > 0)); then
  apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing ${missing[*]}"
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
fi
