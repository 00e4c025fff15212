# shellcheck shell=bash
# Sourced, from the repository's root, by the scripts in this folder.

# Everything worth keeping between runs lives outside the checkout.
export SPARSE_MATMUL_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/sparse_matmul

# Relative paths, and no working directory in the hash, let a clone in another
# folder hit the cache. The launcher also reaches the projects that tests build.
export CCACHE_BASEDIR=$PWD
export CCACHE_NOHASHDIR=1
export CMAKE_CXX_COMPILER_LAUNCHER=ccache

# Prints a heading, with the time of day.
step() {
  printf '\n=== [%(%T)T] %s\n' -1 "$*"
}
