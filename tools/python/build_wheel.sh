#!/usr/bin/env bash
# Builds wheels that need only NumPy and glibc 2.17: one for Python 3.11, and one
# with the stable ABI for 3.12 and later. It takes x86-64 Debian and micromamba.
#
#   tools/python/build_wheel.sh [FOLDER]
#
# FOLDER is dist by default.
set -euo pipefail
output=$(realpath --canonicalize-missing "${1:-dist}")
cd "$(dirname "$0")/../.."
source tools/cross/toolchains.sh

if ! command -v micromamba >/dev/null; then
  echo "The wheels' compiler comes from conda-forge, so micromamba must be on PATH" >&2
  exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# create PREFIX PACKAGE...
create() {
  CONDA_OVERRIDE_GLIBC=2.17 micromamba create --yes --quiet --prefix "$1" \
    --override-channels --channel conda-forge "${@:2}"
}

# once STAMP COMMAND... runs a command unless it has succeeded before.
once() {
  [[ ! -e $1 ]] || return 0
  "${@:2}"
  touch "$1"
}

install_compiler() {
  rm -rf "$prefix"
  create "$prefix" gxx_linux-64=13 sysroot_linux-64=2.17 cmake=3.31 ninja pkg-config \
    cli11=2 eigen=3.4 libpng=1.6 libsndfile=1.2 zlib=1
  local name record
  for name in cli11 eigen lame libflac libogg libopus libpng libsndfile libvorbis \
    libzlib mpg123; do
    record=$(echo "$prefix/conda-meta/$name"-[0-9]*.json)
    keep_licences "$(basename "${record%-*}")" \
      "$(grep -oP '"extracted_package_dir": *"\K[^"]+' "$record")"/info/licenses/*
  done
  keep_licences gcc-13 "$prefix/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"
}

# keep_licences NAME-VERSION FILE...
keep_licences() {
  install -D --mode=644 --target-directory="$prefix/licences/$1" "${@:2}"
}

# build_library PATH_IN_DEBIANS_POOL SHA256 LICENCE_FILES [CMAKE_OPTION...]
build_library() {
  local sources=() name=${1##*/} folder licences
  name=${name%%[+]*} name=${name%.orig*} name=${name/_/-}
  take_source LIBRARY "$1" "$2"
  folder=${sources[0]#*=}
  echo "Building $name"
  CFLAGS='-w -ffunction-sections -fdata-sections' CXXFLAGS=-w \
    cmake -S "$folder" -B "$scratch/$name" -Wno-dev -Wno-deprecated --log-level=ERROR \
    --no-warn-unused-cli --install-prefix "$prefix" "${search[@]}" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON "${@:4}" >/dev/null
  cmake --build "$scratch/$name" -- --quiet
  cmake --install "$scratch/$name" >/dev/null
  read -ra licences <<<"$3"
  keep_licences "$name" "${licences[@]/#/$folder/}"
}

# conda-forge's builds of these need curl, OpenSSL, OpenMP or a recent libstdc++.
build_libraries() {
  # It is thread-safe, as Debian's is.
  build_library h/hdf5/hdf5_1.14.5+repack.orig.tar.gz \
    71cdb04c151ef4e8a7f88907adfc4f3b75afd44e96fbd55775e1c9d7c4e7c112 \
    'COPYING COPYING_LBNL_HDF5' -DHDF5_ENABLE_THREADSAFE=ON -DBUILD_TESTING=OFF \
    -DHDF5_BUILD_{EXAMPLES,HL_LIB,TOOLS,UTILS}=OFF -DHDF5_USE_ZLIB_STATIC=ON \
    -DHDF5_ENABLE_{EMBEDDED_LIBINFO,SZIP_SUPPORT}=OFF -DCMAKE_BUILD_TYPE=MinSizeRel
  build_library libz/libzip/libzip_1.11.3.orig.tar.xz \
    9509d878ba788271c8b5abca9cfde1720f075335686237b7e9a9e7210fe67c1b LICENSE \
    -DENABLE_{BZIP2,GNUTLS,LZMA,MBEDTLS,OPENSSL,ZSTD}=OFF \
    -DBUILD_{DOC,EXAMPLES,OSSFUZZ,REGRESS,TOOLS}=OFF
  build_library o/onetbb/onetbb_2021.8.0.orig.tar.xz \
    7e9111b8bb59c8800bf6d0b06afe7b0891937443d2dae1ee1101c8e2ede6a7ef \
    'LICENSE.txt third-party-programs.txt' -DTBB{_STRICT,_TEST,MALLOC_BUILD}=OFF
  # It is under the LGPL, as libsndfile is, so users must be able to replace it.
  build_library libs/libsoxr/libsoxr_0.1.3.orig.tar.xz \
    b111c15fdc8c029989330ff559184198c161100a59312f5dc19ddeb9b5a15889 \
    'COPYING.LGPL LICENCE' -DBUILD_SHARED_LIBS=ON -DBUILD_TESTS=OFF \
    -DWITH_{LSR_BINDINGS,OPENMP}=OFF
}

# Both Pythons use one copy of scikit-build-core, or it would start each build afresh.
install_pythons() {
  local version
  rm -rf "$pythons"
  for version in 3.11 3.12; do
    create "$pythons/$version" "python=$version" pip
  done
  "$pythons/3.11/bin/python" -m pip install --quiet numpy==2.4.6
  "$pythons/3.12/bin/python" -m pip install --quiet numpy==2.4.6 \
    auditwheel==6.8.2 patchelf==0.17.2.4
  "$pythons/3.11/bin/python" -m pip install --quiet --target "$pythons/common" \
    nanobind==3.1.0 scikit-build-core==1.2.1
}

# Those of the sources that are compiled with ours, and of everything in the prefix.
gather_licences() {
  local option name
  cp --recursive "$prefix/licences" "$scratch/licences"
  for option in "${sources[@]}"; do
    name=${option%%=*} name=${name#*_DIR_}
    [[ $name == GTEST ]] ||
      find "${option#*=}" -maxdepth 1 -type f -name 'LICENSE*' \
        -exec install -D --mode=644 --target-directory="$scratch/licences/${name,,}" {} +
  done
  install -D --mode=644 --target-directory="$scratch/licences/nanobind" \
    "$pythons"/common/nanobind-*.dist-info/licenses/LICENSE
  # nanobind's hash table has its licence only in its headers.
  sed '\|\*/|q' "$pythons/common/nanobind/ext/robin_map/include/tsl/robin_map.h" \
    >"$scratch/licences/nanobind/LICENSE.robin_map"
}

# build_wheel PYTHON_VERSION [PIP_OPTION...]
build_wheel() {
  local build=$PWD/build/wheel/cmake
  local options=(
    "${search[@]}" "${sources[@]}"
    "-Dnanobind_ROOT=$pythons/common/nanobind/cmake"
    "-DPNG_LIBRARY=$prefix/lib/libpng.a"
    "-DCMAKE_CXX_STANDARD_LIBRARIES=$prefix/lib/libz.a -ldl -lrt" # For HDF5 and libzip.
    "-DSPARSE_MATMUL_WHEEL_LICENCES=$scratch/licences"
  )
  # It names the other Python. The objects stay, so only the extension is compiled.
  rm -f "$build/CMakeCache.txt"
  LDFLAGS='-pthread -static-libgcc -static-libstdc++ -Wl,--gc-sections' \
    PYTHONPATH=$pythons/common "$pythons/$1/bin/python" -m pip wheel --verbose \
    --no-deps --no-build-isolation --check-build-dependencies \
    --wheel-dir "$scratch/wheels" -Cbuild-dir="$build" \
    -Cbuild.targets=sparse_matmul_python "${options[@]/#-D/-Ccmake.define.}" "${@:2}" .
}

# Each folder is named for the functions that fill it, so an edit starts it afresh.
digest() { declare -f "$@" | sha256sum | cut -c -16; }
prefix=$cache/wheel/$(digest create install_compiler build_library build_libraries)
pythons=$cache/wheel/$(digest create install_pythons)

# Nothing of this system's may reach the wheels.
unset CFLAGS CMAKE_ARGS CPATH CXXFLAGS LDFLAGS LD_LIBRARY_PATH LIBRARY_PATH \
  PKG_CONFIG_PATH PYTHONPATH
search=(
  "-DCMAKE_PREFIX_PATH=$prefix" -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF
  -DZLIB_USE_STATIC_LIBS=ON
)
PATH=$prefix/bin:$PATH
export CC=$prefix/bin/x86_64-conda-linux-gnu-gcc CXX=$prefix/bin/x86_64-conda-linux-gnu-g++
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export PIP_ROOT_USER_ACTION=ignore PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig PYTHONNOUSERSITE=1

once "$prefix/has_compiler" install_compiler
once "$prefix/has_libraries" build_libraries
once "$pythons/is_complete" install_pythons
take_sources
gather_licences

build_wheel 3.11
build_wheel 3.12 -Cwheel.py-api=cp312
# This bundles the shared libraries, and removes the compiler's RPATH.
PATH=$pythons/3.12/bin:$PATH auditwheel repair --plat manylinux_2_17_x86_64 \
  --only-plat --wheel-dir "$output" "$scratch"/wheels/*.whl
