#!/usr/bin/env bash
# On x86-64 Debian, installs a target's toolchain, and leaves its package in
# build/TARGET/package.
#
#   tools/cross/build.sh TARGET [CMAKE_OPTION...]
#
# TARGET is wasm, windows, armv7, musl, macos, android or wheel.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/cross/toolchains.sh

target=${1-}
install_toolchain "$target"
shift
options=("$@")
install_options=()
package=$PWD/build/$target/package

# build FOLDER PREFIX [CMAKE_OPTION...]
build() {
  cmake --preset "$target" -B "$1" --no-warn-unused-cli "${sources[@]}" "${@:3}" \
    "${options[@]}"
  cmake --build "$1" --parallel "$(nproc)" --target installed_parts
  cmake --install "$1" --prefix "$2" "${install_options[@]}" >/dev/null
}

# Each library holds both architectures.
build_macos() {
  local arch library
  for arch in arm64 x86_64; do
    build "build/macos/$arch" "$PWD/build/macos/$arch/package" \
      -DSPARSE_MATMUL_ARCH="$arch"
  done
  cp --archive build/macos/arm64/package "$package"
  for library in "$package"/lib/lib*; do
    [[ -L $library ]] || llvm-lipo-14 -create -output "$library" \
      build/macos/{arm64,x86_64}/package/lib/"${library##*/}"
  done
}

build_android() {
  local abi
  for abi in arm64-v8a armeabi-v7a x86_64; do
    build "build/android/$abi" "$package/$abi" -DANDROID_ABI="$abi"
  done
}

# No package has an NDK. The sources are compiled, and left for an app's own NDK.
compile_for_android() {
  local abi
  for abi in arm64-v8a armeabi-v7a; do
    cmake --preset android -B "build/android/stand-in-$abi" --no-warn-unused-cli \
      --toolchain "$PWD/tools/cross/android/stand_in.cmake" -DANDROID_ABI="$abi" \
      "${sources[@]}" "${options[@]}"
    cmake --build "build/android/stand-in-$abi" --parallel "$(nproc)" \
      --target sparse_matmul sparse_matmul_import_front sparse_matmul_import_amps
  done
  mkdir -p "$package"
  cp --recursive --parents CMakeLists.txt LICENSE cmake layers numerics sparse_matmul \
    threading tools/import "$package"
  echo "ANDROID_NDK_HOME is not set, so the package has sources and no libraries"
}

rm -rf "$package"
case $target in
  macos) build_macos ;;
  android) if [[ -v ANDROID_NDK_HOME ]]; then build_android; else compile_for_android; fi ;;
  wheel) tools/python/build_wheel.sh "$package" ;;
  windows | armv7) install_options=(--strip) && build "build/$target" "$package" ;;
  *) build "build/$target" "$package" ;;
esac
echo "The package is in build/$target/package"
