# shellcheck shell=bash
# Sourced, from the repository's root, by the scripts in this folder. It installs
# what each target takes, from Debian, PyPI and conda-forge.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/sparse_matmul
PATH=$cache/zig/bin:$PATH
export ZIG_GLOBAL_CACHE_DIR=$cache/zig/cache
export NODE_PATH=/usr/share/nodejs # Debian's Emscripten has its modules there.
export WINEPREFIX=$cache/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml='

# Each is an option for CMake.
sources=()

# take_source NAME PATH_IN_DEBIANS_POOL SHA256
take_source() {
  local folder=$cache/sources/${3:0:16} mirror
  sources+=("-DFETCHCONTENT_SOURCE_DIR_$1=$folder")
  [[ ! -d $folder ]] || return 0
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' |
    grep --max-count=1 '/debian/$')
  rm -rf "$folder.part"
  mkdir -p "$folder.part/files"
  /usr/lib/apt/apt-helper -o APT::Sandbox::User="$(id --user --name)" download-file \
    "${mirror}pool/main/$2" "$folder.part/archive" "SHA256:$3"
  tar --extract --file "$folder.part/archive" --strip-components=1 \
    --directory "$folder.part/files"
  mv "$folder.part/files" "$folder"
  rm -rf "$folder.part"
}

# Debian's copies of the releases that the build pins.
take_sources() {
  take_source ABSL a/abseil/abseil_20240722.0.orig.tar.gz \
    df6d1f5ef540725f3851201176a60486aab332410788465c9877910bb471c34a
  take_source FLATBUFFERS f/flatbuffers/flatbuffers_23.5.26+dfsg.orig.tar.xz \
    0d309fd2c47bbbebd450e68d1419c336d53d1b8f5ce47e1f1f7f28f452fc6f3b
  take_source NLOHMANN_JSON n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz \
    0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406
  take_source GTEST g/googletest/googletest_1.12.1.orig.tar.gz \
    81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2
}

install_zig() {
  local version=0.17.1 folder=$cache/zig command
  tools/install_packages.sh lld-19 llvm
  [[ ! -d $folder/ziglang-$version.dist-info ]] || return 0
  rm -rf "$folder"
  PIP_ROOT_USER_ACTION=ignore /usr/bin/python3 -m pip install --quiet \
    --target "$folder" "ziglang==$version"
  mkdir -p "$folder/bin"
  for command in cc c++ clang; do
    # shellcheck disable=SC2016 # The new script expands them.
    printf '#!/bin/sh\n# Zig %s\nexec "$(dirname "$0")/../ziglang/zig" %s "$@"\n' \
      "$version" "$command" >"$folder/bin/zig-$command"
    chmod +x "$folder/bin/zig-$command"
  done
}

install_toolchain() {
  case $1 in
    wasm) tools/install_packages.sh emscripten llvm ;;
    windows) tools/install_packages.sh g++-mingw-w64-x86-64-posix llvm ;;
    armv7)
      tools/install_packages.sh binutils-arm-linux-gnueabihf clang \
        libstdc++-12-dev-armhf-cross llvm
      ;;
    musl | macos | android) install_zig ;;
    wheel) tools/install_packages.sh ;;
    *)
      echo "The target is one of wasm, windows, armv7, musl, macos, android and" \
        "wheel, not '$1'" >&2
      exit 2
      ;;
  esac
  take_sources
}
