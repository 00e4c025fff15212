# shellcheck shell=bash
# Sourced, from the repository's root, by the scripts in this folder.

# Everything worth keeping between runs lives outside the checkout.
export SPARSE_MATMUL_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/sparse_matmul

# Relative paths, and no working directory in the hash, let a clone in another
# folder hit the cache. The launcher also reaches the projects that tests build.
export CCACHE_BASEDIR=$PWD
export CCACHE_NOHASHDIR=1
export CMAKE_CXX_COMPILER_LAUNCHER=ccache
export CMAKE_CUDA_COMPILER_LAUNCHER=ccache

# Prints a heading, with the time of day.
step() {
  printf '\n=== [%(%T)T] %s\n' -1 "$*"
}

# if_changed NAME PATHSPEC... -- COMMAND... runs a check, unless it has passed on
# this machine with the same contents of those files and of the build's rules.
if_changed() {
  local name=$1 paths=(.ci cmake CMakePresets.json ':(glob)CMakeLists.txt') stamp
  while shift && [[ $1 != -- ]]; do paths+=("$1"); done
  shift
  stamp=$SPARSE_MATMUL_CACHE/passed/$name-$(
    git ls-files -z --cached --others --exclude-standard -- "${paths[@]}" |
      sort -z | xargs -0 sha256sum 2>&1 | sha256sum | cut -c -32 || true
  )
  if [[ -e $stamp ]]; then
    step "Skipped $name: it has passed since its files last changed"
    return
  fi
  step "Checking $name"
  "$@"
  mkdir -p "${stamp%/*}"
  touch "$stamp"
}

# Debian's SIMDe is too old to emulate the AVX-512 kernels.
export SIMDE_ROOT=$SPARSE_MATMUL_CACHE/simde
install_simde() {
  [[ ! -d $SIMDE_ROOT/include/simde ]] || return 0
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$SIMDE_ROOT" --channel conda-forge simde=0.8.2
  else
    echo "WARNING: without micromamba, only a CPU with AVX-512 tests those kernels" >&2
  fi
}

# Puts cuobjdump and nvdisasm on PATH. Not every CUDA toolkit has them.
install_cuda_disassembler() {
  local prefix=$SPARSE_MATMUL_CACHE/cuda-disassembler
  PATH+=:$prefix/bin
  command -v cuobjdump nvdisasm | wc -l | grep -qx 2 ||
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
      cuda-cuobjdump=13.0 cuda-nvdisasm=13.0
}
